"""The paper's equations 4, 7 and 8. The last axis of every distribution holds its quantiles."""

import numpy as np
import torch
from torch import Tensor


def quantile_huber_loss(predicted: Tensor, target: Tensor, kappa: float) -> Tensor:
    """Equation 7, averaged over the batch and over every pair of quantile and target."""
    error = target[:, None] - predicted[..., None]
    huber = torch.nn.functional.huber_loss(error, torch.zeros_like(error), "none", kappa)
    return ((_midpoints(predicted) - (error < 0).float()).abs() * huber).mean() / kappa


def quantile_huber_gradient(predicted: Tensor, target: Tensor, kappa: float) -> Tensor:
    """Its gradient with respect to `predicted`, in a third of the passes that autograd makes."""
    # [target, quantile, batch]: with the batch innermost, every pass is vectorised.
    error = (target / kappa).T.contiguous()[:, None] - (predicted / kappa).T.contiguous()
    slope = error.clamp_(-1, 1)
    # 2 |tau - [c < 0]| c = c + (2 tau - 1) |c|
    pull = torch.addcmul(slope.sum(0), slope.abs_().sum(0), 2 * _midpoints(predicted) - 1)
    return pull.T / (-2 * error.numel())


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
