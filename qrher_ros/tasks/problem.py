"""A goal-reaching problem as the learner sees it, with no robot in it."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import numpy as np

from qrher_ros.tasks.arrays import Array


class Observation(NamedTuple):
    """Gymnasium's three raw arrays, each [batch, n]. These are the policy's input names."""

    observation: Array
    achieved_goal: Array
    desired_goal: Array


class Episodes(NamedTuple):
    """Whole episodes of T steps."""

    observation: Array  # [episodes, T + 1, n]
    achieved_goal: Array  # [episodes, T + 1, n]
    action: Array  # [episodes, T, n]
    desired_goal: Array  # [episodes, n]


class Problem(ABC):
    """Sizes, success and what is known of the geometry. All methods are batched."""

    observation_size: int
    goal_size: int
    action_size: int
    episode_steps: int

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
        """The goal relative to what has been achieved."""
        return goal - achieved

    def mirrored(self, episodes: Episodes) -> list[Episodes]:
        """The mirror images of episodes, in a problem that has such symmetry."""
        return []


class Worlds(Protocol):
    """Copies of a problem that start together and step together."""

    def reset(self, rng: np.random.Generator) -> Observation:
        """Start a new episode in every world."""

    def step(self, action: Array) -> Observation:
        """Apply actions [worlds, action_size] for one control period."""

    def stable(self) -> Array:
        """For each world, whether its physics has been sound since the reset."""
