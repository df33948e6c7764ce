import pytest
import torch

from qrher_ros.learn.quantiles import (
    MAX_PAIRED,
    quantile_huber_estimate,
    quantile_huber_loss,
    quantile_huber_surrogate,
    select_return,
    wasserstein,
)


def test_loss_and_gradient_by_hand():
    predicted = torch.tensor([[0.0, 1.0]], requires_grad=True)
    loss = quantile_huber_loss(predicted, torch.tensor([[0.5, 3.0]]), kappa=1.0)
    # tau 0.25: errors 0.5 and 3 give 0.25 * 0.125 and 0.25 * 2.5.
    # tau 0.75: errors -0.5 and 2 give 0.25 * 0.125 and 0.75 * 1.5.
    assert loss.item() == pytest.approx((0.03125 + 0.625 + 0.03125 + 1.125) / 4)
    loss.backward()
    by_hand = [-(0.25 * 0.5 + 0.25) / 4, -(0.25 * -0.5 + 0.75) / 4]
    assert predicted.grad[0].tolist() == pytest.approx(by_hand)


def _distributions(count):
    """Returns near the worst, where float32 is coarsest, with the ties that clipping makes."""
    torch.manual_seed(0)
    predicted, target = 3 * torch.randn(2, 8, count) - 47
    return predicted.requires_grad_(), target.sort().values.clamp(min=-50)


@pytest.mark.parametrize("count", [1, 5, MAX_PAIRED + 1, 500])
@pytest.mark.parametrize("kappa", [0.01, 0.3, 1.0, 10.0])
def test_the_surrogate_has_the_gradient_of_the_loss(count, kappa):
    predicted, target = _distributions(count)
    exact, cheap = (
        torch.autograd.grad(loss(predicted, target, kappa), predicted)[0] * predicted.numel()
        for loss in (quantile_huber_loss, quantile_huber_surrogate)
    )
    torch.testing.assert_close(cheap, exact, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("count", "tolerance"), [(MAX_PAIRED, 0), (200, 0.03), (1000, 0.1)])
def test_the_logged_loss_is_near_the_loss(count, tolerance):
    arguments = *_distributions(count), 1.0
    loss = quantile_huber_loss(*arguments).item()
    assert quantile_huber_estimate(*arguments).item() == pytest.approx(loss, rel=tolerance)


def test_a_small_kappa_finds_the_quantiles_at_the_midpoints():
    samples = torch.linspace(0, 1, 401)[None]
    predicted = torch.zeros(1, 4, requires_grad=True)
    optimiser = torch.optim.SGD([predicted], lr=1.0)
    for _ in range(100):
        optimiser.zero_grad()
        quantile_huber_loss(predicted, samples, kappa=1e-3).backward()
        optimiser.step()
    assert predicted[0].tolist() == pytest.approx([0.125, 0.375, 0.625, 0.875], abs=0.01)


def test_wasserstein_by_hand():
    first, second = torch.tensor([0.0, 1.0]), torch.tensor([3.0, 5.0])
    assert wasserstein(first, second, 1).item() == pytest.approx(3.5)
    assert wasserstein(first, second, 2).item() == pytest.approx(12.5**0.5)


# The row's own distribution has size 3. The others are at distances 0.5 (once sorted), 1 and 0.25.
RETURNS = torch.tensor([[[-4.0, -2.0], [-2.5, -4.5], [-5.0, -3.0], [-4.0, -1.5]]])


def test_selection_accepts_within_epsilon_and_draws_the_highest_lot():
    lots = torch.tensor([[0.1, 0.8, 0.9, 0.2]])
    selected, accepted = select_return(RETURNS, lots, epsilon=0.2, order=1)
    assert accepted.tolist() == [[True, False, True]]
    assert selected.tolist() == [[-4.5, -2.5]]


def test_selection_is_uniform_over_the_accepted():
    torch.manual_seed(0)
    selected, _ = select_return(RETURNS.expand(6000, -1, -1), torch.rand(6000, 4), 0.2, 1)
    values, counts = selected[:, 1].unique(return_counts=True)
    assert values.tolist() == [-2.5, -2.0, -1.5]
    assert (counts / 6000).tolist() == pytest.approx([1 / 3] * 3, abs=0.02)


@pytest.mark.parametrize("returns", [RETURNS, RETURNS * 0, RETURNS[:, :1]])
def test_the_rows_own_goal_is_always_accepted(returns):
    lots = torch.tensor([[0.0, 0.8, 0.9, 0.2]])[:, : returns.shape[1]]
    selected, _ = select_return(returns, lots, epsilon=0.0, order=1)
    assert selected.tolist() == returns[:, 0].tolist()
