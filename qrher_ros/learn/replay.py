"""Whole episodes in preallocated tensors on the learner's device."""

import math
from typing import Any

import torch

from qrher_ros.learn.hardware import require_memory
from qrher_ros.tasks.problem import Episodes, Problem


class Replay:
    """A ring of episodes. A slot is overwritten whole, so no goal can cross episodes."""

    def __init__(
        self, problem: Problem, steps: int, transitions: int, device: torch.device
    ) -> None:
        self.capacity = slots = transitions // steps
        shapes = [
            (slots, steps + 1, problem.observation_size),
            (slots, steps + 1, problem.goal_size),
            (slots, steps, problem.action_size),
            (slots, problem.goal_size),
        ]
        require_memory(4 * sum(map(math.prod, shapes)), device, "a replay of this replay_size")
        length = torch.ones(slots, dtype=torch.int64, device=device)
        failed = torch.zeros(slots, dtype=torch.bool, device=device)
        arrays = [torch.empty(shape, device=device) for shape in shapes]
        self.episodes = Episodes._make([*arrays, length, failed])
        self.added = 0
        # On the device, so that a captured CUDA graph samples from what is there now.
        self.filled = torch.zeros((), dtype=torch.int64, device=device)

    def add(self, episodes: Episodes) -> None:
        """Store episodes in place of the oldest."""
        count = len(episodes.action)
        slots = torch.arange(self.added, self.added + count) % self.capacity
        for stored, new in zip(self.episodes, episodes, strict=True):
            stored[slots] = torch.as_tensor(new).to(stored)
        self._count(self.added + count)

    def achieved_goals(self) -> torch.Tensor:
        """All that are stored, as rows."""
        return torch.flatten(self.episodes.achieved_goal[: self.added], 0, 1)

    def state_dict(self) -> dict[str, Any]:
        """The filled part, for a checkpoint."""
        # A copy, because saving a view would write the empty slots as well.
        parts = [part[: self.added].to("cpu", copy=True) for part in self.episodes]
        return {"added": self.added, "episodes": parts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The inverse of `state_dict`."""
        for stored, saved in zip(self.episodes, state["episodes"], strict=True):
            stored[: len(saved)] = saved
        self._count(state["added"])

    def _count(self, added: int) -> None:
        self.added = added
        self.filled.fill_(min(added, self.capacity))
