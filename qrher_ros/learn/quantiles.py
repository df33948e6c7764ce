"""The paper's equations 4, 7 and 8. The last axis of every distribution holds its quantiles."""

import math

import numpy as np
import torch
from torch import Tensor

MAX_PAIRED = 64  # quantiles; with more, a search is faster than a pass over every pair


def quantile_huber_loss(predicted: Tensor, target: Tensor, kappa: float) -> Tensor:
    """Equation 7, averaged over the batch and over every pair of quantile and target."""
    error = target[:, None] - predicted[..., None]
    huber = torch.nn.functional.huber_loss(error, torch.zeros_like(error), "none", kappa)
    return ((_midpoints(predicted) - (error < 0).float()).abs() * huber).mean() / kappa


def quantile_huber_estimate(predicted: Tensor, target: Tensor, kappa: float) -> Tensor:
    """That loss for the log. Of more than `MAX_PAIRED` sorted targets, it takes an even spread."""
    stride = math.ceil((target.shape[1] / MAX_PAIRED) ** 2)
    return quantile_huber_loss(predicted, target[:, stride // 2 :: stride], kappa)


def quantile_huber_surrogate(predicted: Tensor, target: Tensor, kappa: float) -> Tensor:
    """A number with that loss's gradient, at far less cost. Each row of `target` is sorted."""
    pull = _pull_by_pairs if target.shape[1] <= MAX_PAIRED else _pull_by_search
    gradient = pull(predicted.detach() / kappa, target / kappa)
    return (predicted * (gradient / (-predicted.numel() * target.shape[1]))).sum()


def _pull_by_pairs(predicted: Tensor, target: Tensor) -> Tensor:
    """For each quantile, the sum over targets of |tau - [c < 0]| c, for errors c clipped to 1."""
    # [target, quantile, batch]: with the batch innermost, every pass is vectorised.
    slope = (target.T.contiguous()[:, None] - predicted.T.contiguous()).clamp_(-1, 1)
    # 2 |tau - [c < 0]| c = c + (2 tau - 1) |c|
    return torch.addcmul(slope.sum(0), slope.abs_().sum(0), 2 * _midpoints(predicted) - 1).T / 2


def _pull_by_search(predicted: Tensor, target: Tensor) -> Tensor:
    """The same in N log N: a clipped error is the difference of two hinges."""
    sums = torch.nn.functional.pad(target.double().cumsum(1), (1, 0))  # float32 would cancel

    def shortfall(offset: float) -> Tensor:
        """The sum over targets of max(predicted + offset - target, 0)."""
        below = torch.searchsorted(target, predicted + offset)
        return below * (predicted.double() + offset) - sums.gather(1, below)

    lower, middle, upper = map(shortfall, (-1.0, 0.0, 1.0))
    up, down = (target.shape[1] - (upper - middle)).float(), (lower - middle).float()
    return down.lerp(up, _midpoints(predicted).T)


def _midpoints(quantiles: Tensor) -> Tensor:
    count = quantiles.shape[-1]
    return (torch.arange(count, device=quantiles.device)[:, None] + 0.5) / count


def wasserstein(first: Tensor, second: Tensor, order: float) -> Tensor:
    """Equation 4, between distributions whose quantiles are sorted."""
    return (first - second).abs_().pow_(order).mean(-1).pow(1 / order)


def select_return(
    returns: Tensor, lots: Tensor, epsilon: float, order: float
) -> tuple[Tensor, Tensor]:
    """Equation 8: one of the accepted distributions for each row, and which were accepted.

    `returns` [batch, 1 + K, N] has the row's own initial goal first, which is always
    accepted. The accepted candidate with the highest of the uniform `lots` [batch, 1 + K]
    is drawn, so a loss on it is an unbiased estimate of the loss on their uniform mixture.
    """
    # On a CPU, numpy sorts short rows five times as fast.
    returns = (
        returns.sort(-1).values if returns.is_cuda else torch.from_numpy(np.sort(returns.numpy()))
    )
    own = returns[:, :1]
    size = wasserstein(own, torch.zeros_like(own), order)
    accepted = wasserstein(own, returns[:, 1:], order) < epsilon * size
    drawn = torch.cat([lots[:, :1], torch.where(accepted, lots[:, 1:], -1.0)], 1).argmax(1)
    return returns.take_along_dim(drawn[:, None, None], 1)[:, 0], accepted
