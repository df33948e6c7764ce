"""Unmodified gymnasium-robotics environments: the source of our models, and the referee."""

import io
from contextlib import redirect_stderr
from typing import Any

import gymnasium
import numpy as np

from qrher_ros.errors import UserError
from qrher_ros.tasks.task import Task

with redirect_stderr(io.StringIO()):  # the import prints a notice about unrelated tasks
    import gymnasium_robotics

gymnasium.register_envs(gymnasium_robotics)


def make_env(env_id: str, **options: Any) -> Any:
    """A registered environment, taking actions in [-1, 1] whatever its own bounds."""
    env = gymnasium.make(env_id, disable_env_checker=True, **options)
    space = env.action_space
    if isinstance(space, gymnasium.spaces.Box) and np.any([space.low != -1, space.high != 1]):
        if not space.is_bounded():
            raise UserError("its actions must have finite bounds")
        return gymnasium.wrappers.RescaleAction(env, np.float32(-1), np.float32(1))
    return env


def make_stock(task: Task, **options: Any) -> Any:
    """One of our tasks' environments without wrappers, for its model, data and constants."""
    return make_env(task.env_id, **options).unwrapped
