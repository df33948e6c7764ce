"""The paper's equations 4, 7 and 8. The last axis of every distribution holds its quantiles."""

import torch
from torch import Tensor


def quantile_huber_loss(predicted: Tensor, target: Tensor, kappa: float) -> Tensor:
    """Equation 7, averaged over the batch and over every pair of quantile and target."""
    count = predicted.shape[-1]
    midpoints = (torch.arange(count, device=predicted.device)[:, None] + 0.5) / count
    # [target, quantile, batch]: with the batch innermost, every pass is vectorised.
    error = target.T.contiguous()[:, None] - predicted.T.contiguous()
    # Huber(u) / kappa is c (u - kappa c / 2) at c = clip(u / kappa), and c is also its
    # derivative. Holding c constant gives the same loss and gradient in half the passes.
    slope = (error.detach() / kappa).clamp(-1, 1)
    weighted = torch.addcmul(slope, slope.abs(), 2 * midpoints - 1)  # 2 |tau - [u < 0]| c
    return (weighted * error.sub(slope, alpha=kappa / 2)).sum() / (2 * error.numel())


def wasserstein(first: Tensor, second: Tensor, order: float) -> Tensor:
    """Equation 4, between distributions whose quantiles are sorted."""
    return (first - second).abs().pow(order).mean(-1).pow(1 / order)


def select_return(
    returns: Tensor, lots: Tensor, epsilon: float, order: float
) -> tuple[Tensor, Tensor]:
    """Equation 8: one of the accepted distributions for each row, and which were accepted.

    `returns` [batch, 1 + K, N] has the row's own initial goal first, which is always
    accepted. The accepted candidate with the highest of the uniform `lots` [batch, 1 + K]
    is drawn, so a loss on it is an unbiased estimate of the loss on their uniform mixture.
    """
    returns = returns.sort(-1).values
    own = returns[:, :1]
    size = wasserstein(own, torch.zeros_like(own), order)
    accepted = wasserstein(own, returns[:, 1:], order) < epsilon * size
    drawn = torch.cat([lots[:, :1], torch.where(accepted, lots[:, 1:], -1.0)], 1).argmax(1)
    return returns.take_along_dim(drawn[:, None, None], 1)[:, 0], accepted
