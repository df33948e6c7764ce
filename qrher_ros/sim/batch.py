"""Many worlds of one task, stepped on a C++ thread pool with the GIL released."""

import os

import mjbatch
import mujoco
import numpy as np

from qrher_ros.sim.scene import Scene
from qrher_ros.sim.worlds import RobotWorlds
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.problem import Endings, Observation
from qrher_ros.tasks.task import Task

_DIVERGED = [
    int(mujoco.mjtWarning.mjWARN_BADQPOS),
    int(mujoco.mjtWarning.mjWARN_BADQVEL),
    int(mujoco.mjtWarning.mjWARN_BADQACC),
    int(mujoco.mjtWarning.mjWARN_BADCTRL),
]


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0))


class BatchedWorlds(RobotWorlds):
    """Implements `Worlds` in numpy arrays."""

    def __init__(self, task: Task, count: int, threads: int = 0) -> None:
        scene = Scene(task)
        self._batch = batch = mjbatch.Batch(scene.model, count, threads or usable_cores())
        super().__init__(task, scene, batch.bind)
        self._warnings = batch.bind("warning")
        if task.held_joints:
            self._disabled = batch.expand("disableflags")
        self.goal = np.zeros((count, task.goal_size))

    def reset(self, rng: np.random.Generator) -> Observation:
        """Start a new episode in every world, drawn as Gymnasium draws them."""
        # Every new MjData turns on MuJoCo's profiling clock, which costs 5% of a step.
        mujoco.set_mjcb_time(None)
        pending = np.ones(self.count, dtype=bool)
        while pending.any():
            self.place(pending, self.task.sample_object(self.scene.home, pending.sum(), rng))
            pending = ~self.task.can_start(self.state)
        self.goal = self.task.sample_goal(self.scene.home, self.state, rng)
        return self.observe()

    def place(self, worlds: Array, object_pose: Array) -> None:
        """Send the masked worlds home with their objects at these poses, and let them settle."""
        self._batch.reset(worlds)
        self.qpos[worlds], self.qvel[worlds] = self.scene.home_qpos, self.scene.home_qvel
        self.qpos[worlds, self._read.object_qpos] = object_pose
        if self.task.settle_steps:
            rest = np.zeros((self.count, self.task.action_size))
            self._send(self.task.command(self.state, rest, self.scene.limits))
            self._batch.step(worlds, nstep=self.task.settle_steps * self.scene.substeps)
        self._batch.forward(worlds)
        self.state = self._read()

    def endings(self) -> Endings:
        """These tasks never end early. A world is stable unless MuJoCo has found it diverged."""
        diverged = self._warnings[:, _DIVERGED, 1].any(axis=1)
        length = np.full(self.count, self.task.episode_steps)
        return Endings(length, np.zeros_like(diverged), ~diverged)

    def _advance(self) -> None:
        self._batch.step(nstep=self.scene.substeps)

    def _refresh_kinematics(self) -> None:
        constraints = int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
        self._disabled |= constraints
        self._batch.forward()
        self._disabled &= ~constraints
