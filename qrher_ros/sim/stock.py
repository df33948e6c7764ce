"""Unmodified gymnasium-robotics environments: the source of our models, and the referee."""

import io
from contextlib import redirect_stderr
from typing import Any

import gymnasium

from qrher_ros.tasks.task import Task

with redirect_stderr(io.StringIO()):  # the import prints a notice about unrelated tasks
    import gymnasium_robotics

gymnasium.register_envs(gymnasium_robotics)


def make_stock(task: Task, **options: Any) -> Any:
    """The task's environment without wrappers, so the caller counts an episode's steps."""
    return gymnasium.make(task.env_id, **options).unwrapped
