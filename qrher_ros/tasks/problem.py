"""A goal-reaching problem as the learner sees it, with no robot in it."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import numpy as np

from qrher_ros.tasks.arrays import Array, join


class Observation(NamedTuple):
    """Gymnasium's three raw arrays, each [batch, n]. These are the policy's input names."""

    observation: Array
    achieved_goal: Array
    desired_goal: Array


class Episodes(NamedTuple):
    """Whole episodes, padded to the T steps of the longest there can be."""

    observation: Array  # [episodes, T + 1, n]
    achieved_goal: Array  # [episodes, T + 1, n]
    action: Array  # [episodes, T, n]
    desired_goal: Array  # [episodes, n]
    length: Array  # [episodes], in steps
    failed: Array  # [episodes]: the last step put every goal out of reach for good


class Endings(NamedTuple):
    """How each world's episode went."""

    length: Array
    failed: Array
    stable: Array  # the physics was sound throughout


class Problem(ABC):
    """Sizes, success and what is known of the geometry. All methods are batched."""

    name: str
    env_id: str
    observation_size: int
    goal_size: int
    action_size: int
    episode_steps: int

    def layout(self) -> dict[str, dict[str, int]]:
        """The names and sizes of the parts of each of a policy's inputs and of its output."""
        sizes = self.observation_size, self.goal_size, self.goal_size, self.action_size
        names = *Observation._fields, "action"
        return {name: {name: size} for name, size in zip(names, sizes, strict=True)}

    @abstractmethod
    def success(self, achieved: Array, goal: Array) -> Array:
        """Whether each goal is met. The reward is 0 where it is and -1 elsewhere."""

    def aligned_goal(self, goal: Array, achieved: Array) -> Array:
        """The same physical goal, written in the form that is nearest to `achieved`."""
        return goal

    def jittered(self, goal: Array, noise: Array) -> Array:
        """A goal nearby: standard normal `noise` of its shape moves it about one tolerance."""
        return goal

    def state_features(self, observation: Array) -> Array:
        """The observation in the form that networks learn from best."""
        return observation

    def goal_features(self, achieved: Array, goal: Array) -> Array:
        """The goal in the form that networks learn from best."""
        return join(goal, goal - achieved)

    def mirrored(self, episodes: Episodes) -> list[Episodes]:
        """The mirror images of episodes, in a problem that has such symmetry."""
        return []


class Worlds(Protocol):
    """Copies of a problem that start together and step together."""

    def reset(self, rng: np.random.Generator) -> Observation:
        """Start a new episode in every world."""

    def step(self, action: Array) -> Observation:
        """Apply actions [worlds, action_size] for one control period."""

    def endings(self) -> Endings:
        """How the episodes went, once `episode_steps` steps have followed the reset."""
