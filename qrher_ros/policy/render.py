"""Filming a policy in stock Gymnasium."""

import importlib
import os
from pathlib import Path
from typing import Any

import imageio.v3 as imageio
import numpy as np

from qrher_ros.errors import UserError, unknown
from qrher_ros.files import atomic_write, require_new
from qrher_ros.policy.evaluate import Score, make_referee, play_episode
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.conditions import Conditions
from qrher_ros.sim.stock import make_stock
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.task import CONTROL_PERIOD, Task

_TIMING: dict[str, dict[str, Any]] = {
    ".gif": {"duration": 1000 * CONTROL_PERIOD, "loop": 0},
    ".mp4": {"fps": 1 / CONTROL_PERIOD, "macro_block_size": 2},
}


def render(policy: Policy, path: Path, episodes: int, first_seed: int, size: int) -> Score:
    """Write a GIF or MP4 of square frames, in real time, and score the episodes in it."""
    if path.suffix.lower() not in _TIMING:
        raise unknown("video format", path.suffix, _TIMING)
    require_new(path)
    if path.suffix.lower() == ".mp4":
        importlib.import_module("imageio_ffmpeg")  # if it is missing, say so before filming
    # Drawing moves markers and recomputes the state, so it has an environment of its own.
    stage = _stage(policy.task, size + size % 2)  # MP4 needs even sides
    conditions = Conditions.of(policy.metadata.settings)
    env = make_referee(policy, conditions)
    frames: list[Array] = []

    def film() -> None:
        stage.data.qpos[:], stage.goal = env.unwrapped.data.qpos, env.unwrapped.goal
        frames.append(stage.render())

    seeds = range(first_seed, first_seed + episodes)
    played = [play_episode(env, policy, conditions, seed, film) for seed in seeds]
    stage.close()
    with atomic_write(path) as scratch:
        imageio.imwrite(scratch, np.stack(frames), **_TIMING[path.suffix.lower()])
    return Score.of(played)


def _stage(task: Task, size: int) -> Any:
    if not os.environ.get("DISPLAY"):
        os.environ.setdefault("MUJOCO_GL", "egl")
    stage = make_stock(task, render_mode="rgb_array", width=size, height=size)
    stage.reset()
    try:
        stage.render()
    except Exception as error:  # each OpenGL back end fails in its own way
        raise UserError(
            f"OpenGL did not start ({error}); install libegl1 and libgl1-mesa-dri,"
            " or set MUJOCO_GL to one of egl, osmesa, glfw"
        ) from None
    return stage
