"""From raw observations to the standardised vectors that the networks read."""

import torch
from torch import Tensor, nn

from qrher_ros.learn.settings import Settings
from qrher_ros.tasks.arrays import Array, join
from qrher_ros.tasks.problem import Problem

RAW_LIMIT = 200.0  # beyond any sound reading; keeps products of wild ones finite
STANDARD_LIMIT = 5.0
MIN_DEVIATION = 0.01


class Features:
    """The networks' inputs before standardising, from numpy arrays or tensors."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self._problem, self._geometry = problem, settings.geometry
        goal = torch.ones(1, problem.goal_size)
        self.size: int = self(torch.ones(1, problem.observation_size), goal, goal).shape[-1]

    def __call__(self, observation: Array, achieved: Array, goal: Array) -> Array:
        observation, achieved, goal = (
            raw.clip(-RAW_LIMIT, RAW_LIMIT) for raw in (observation, achieved, goal)
        )
        if not self._geometry:
            return join(observation, goal)
        problem = self._problem
        return join(problem.state_features(observation), problem.goal_features(achieved, goal))


class Normaliser(nn.Module):
    """Standardises each column by the moments of all the rows it has observed, and clips."""

    count: Tensor
    moments: Tensor
    mean: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("moments", torch.zeros(2, size, dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def observe(self, rows: Tensor) -> None:
        """Take in rows [n, size]. In place, because a CUDA graph reads these buffers."""
        rows = rows.double()
        self.count += len(rows)
        self.moments += torch.stack([rows.sum(0), rows.square().sum(0)])
        mean, mean_square = self.moments / self.count
        self.mean.copy_(mean)
        self.scale.copy_((mean_square - mean.square()).clamp(min=MIN_DEVIATION**2).rsqrt())

    def forward(self, rows: Tensor) -> Tensor:
        return ((rows - self.mean) * self.scale).clamp(-STANDARD_LIMIT, STANDARD_LIMIT)
