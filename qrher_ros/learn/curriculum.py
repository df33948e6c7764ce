"""CHER's choice among relabelled transitions (Fang et al. 2019). Fixed shapes, no host sync."""

import math

import torch
from torch import Tensor

CANDIDATES, KEPT = 128, 64  # in a group; a larger batch is made of several groups
DRAWS = 3  # candidates that compete for each place
GROWTH = 1.0001  # of lambda, for each batch
_MAX_EXPONENT = 60.0  # float32 would overflow, and diversity has long ceased to count


def proximity_weight(batches: int) -> float:
    """Lambda, after this many batches."""
    return math.exp(min(batches * math.log(GROWTH), _MAX_EXPONENT))


def select_curriculum(goals: Tensor, desired: Tensor, weight: Tensor, lots: Tensor) -> Tensor:
    """The indices [groups, kept] of diverse goals that are near their episodes' desired ones.

    `goals` and `desired` are [groups, candidates, goal size]. For each place, the candidates
    left with the highest of the uniform `lots` [kept, groups, candidates] compete.
    """
    scores = _coverage(goals) - weight * (goals - desired).norm(dim=-1)
    taken = torch.zeros_like(scores)
    kept = []
    for place in lots:
        drawn = (place - taken).topk(DRAWS).indices
        kept.append(drawn.gather(1, scores.gather(1, drawn).argmax(1, keepdim=True)))
        taken.scatter_(1, kept[-1], 2.0)
    return torch.cat(kept, 1)


def _coverage(goals: Tensor) -> Tensor:
    """Each goal's facility-location gain, on the graph that links a goal to its nearest other.

    A goal has one link, so only one other can cover it, and no gain depends on earlier choices.
    """
    # By differences: a matrix product would lose the distances between close goals.
    distances = torch.cdist(goals, goals, compute_mode="donot_use_mm_for_euclid_dist")
    distances.diagonal(dim1=1, dim2=2).fill_(math.inf)
    gap, nearest = distances.min(-1)
    similarity = (gap / gap.mean(1, keepdim=True).clamp(min=1e-12)).square().neg().exp()
    return torch.zeros_like(gap).scatter_add(1, nearest, similarity)
