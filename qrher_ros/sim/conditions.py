"""How hardware falls short of the simulator: it is slower, later and less exact."""

import copy
import math
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from qrher_ros.errors import UserError
from qrher_ros.tasks.arrays import Array, join, length, like, namespace
from qrher_ros.tasks.fetch import TOP_SPEED, Fetch
from qrher_ros.tasks.problem import Endings, Observation, Problem, Worlds
from qrher_ros.tasks.task import CONTROL_PERIOD, Task

_Problem = TypeVar("_Problem", bound=Problem)


class Conditions(NamedTuple):
    """The settings of the same names. With all at zero, a task is as Gymnasium has it."""

    speed_limit: float = 0.0  # m/s
    action_delay: float = 0.0  # s
    observation_noise: float = 0.0  # m
    episode_steps: int = 0

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Conditions":
        """Those among any other settings."""
        return cls(**{name: settings[name] for name in cls._fields if name in settings})

    def __str__(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self._asdict().items() if value)

    @property
    def delay_steps(self) -> int:
        """Actions that have been chosen and have not begun."""
        return round(self.action_delay / CONTROL_PERIOD)

    def applied(self, problem: _Problem) -> _Problem:
        """The problem with episodes of this length. Refuses conditions that it cannot have."""
        if any(self) and not isinstance(problem, Task):
            raise UserError(f"only the Fetch and Hand tasks can have {self}")
        if (self.speed_limit or self.observation_noise) and not isinstance(problem, Fetch):
            raise UserError("only the Fetch tasks can have a speed_limit or observation_noise")
        if not math.isclose(self.delay_steps * CONTROL_PERIOD, self.action_delay):
            raise UserError(
                f"action_delay must be a multiple of the control period, {CONTROL_PERIOD} s;"
                f" got {self.action_delay}"
            )
        problem = copy.copy(problem)
        problem.episode_steps = self.episode_steps or problem.episode_steps
        return problem

    def limited(self, action: Array) -> Array:
        """The action, with the tool's part shortened to the speed limit if it is over."""
        if not self.speed_limit:
            return action
        excess = length(action[..., :3])[..., None] * (TOP_SPEED / self.speed_limit)
        return join(action[..., :3] / excess.clip(min=1), action[..., 3:])

    def scaled(self, output: Array, haste: Array = 0.0) -> Array:
        """The action for an actor's output, whose whole range is spent below the speed limit.

        A `haste` from 0 to 1 raises that limit towards the simulator's top speed.
        """
        if not self.speed_limit:
            return output
        share = min(self.speed_limit / TOP_SPEED, 1)
        action = self.limited(join(output[..., :3] * share, output[..., 3:]))
        return join(action[..., :3] / share**haste, action[..., 3:])


class Link:
    """The noise and delay between a policy and its robot, for one episode or a batch."""

    def __init__(self, problem: Problem, conditions: Conditions, rng: np.random.Generator) -> None:
        self._problem, self._conditions, self._rng = problem, conditions, rng
        self._on_their_way: deque[Array] = deque()

    def sense(self, true: Observation) -> Observation:
        """What the policy sees."""
        noise = self._conditions.observation_noise
        if not (noise and isinstance(self._problem, Fetch)):
            return true
        errors = self._rng.normal(0, noise, (2, *true.achieved_goal.shape))
        return self._problem.misread(true, *like(true.achieved_goal, errors))

    def send(self, action: Array) -> Array:
        """What the robot does now. Until the first action arrives, that is the zero action."""
        self._on_their_way.append(action)
        arrived = len(self._on_their_way) > self._conditions.delay_steps
        return self._on_their_way.popleft() if arrived else namespace(action).zeros_like(action)


class LinkedWorlds:
    """Implements `Worlds`: others behind a `Link`."""

    def __init__(self, problem: Problem, worlds: Worlds, conditions: Conditions) -> None:
        self._problem, self._worlds, self._conditions = problem, worlds, conditions

    def reset(self, rng: np.random.Generator) -> Observation:
        self._link = Link(self._problem, self._conditions, rng)
        return self._link.sense(self._worlds.reset(rng))

    def step(self, action: Array) -> Observation:
        return self._link.sense(self._worlds.step(self._link.send(action)))

    def endings(self) -> Endings:
        return self._worlds.endings()
