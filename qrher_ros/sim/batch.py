"""Many worlds of one task, stepped on a C++ thread pool with the GIL released."""

import os

import mjbatch
import mujoco
import numpy as np

from qrher_ros.sim.reader import StateReader, joint_ids
from qrher_ros.sim.scene import Scene
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.problem import Endings, Observation
from qrher_ros.tasks.task import Command, Task

# Gymnasium adds this to the wrist's quaternion; normalised, it pulls the tool to point down.
_POINT_DOWN = np.array([1.0, 0.0, 1.0, 0.0])
_DIVERGED = [
    int(mujoco.mjtWarning.mjWARN_BADQPOS),
    int(mujoco.mjtWarning.mjWARN_BADQVEL),
    int(mujoco.mjtWarning.mjWARN_BADQACC),
    int(mujoco.mjtWarning.mjWARN_BADCTRL),
]


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0))


class BatchedWorlds:
    """Implements `Worlds`. `state`, `goal` and `qpos` describe the present moment."""

    def __init__(self, task: Task, count: int, threads: int = 0) -> None:
        self.task, self.count = task, count
        self.scene = Scene(task)
        model = self.scene.model
        self._batch = batch = mjbatch.Batch(model, count, threads or usable_cores())
        self._read = StateReader(task, model, batch.bind)
        self.qpos, self._qvel = batch.bind("qpos"), batch.bind("qvel")
        self._ctrl, self._warnings = batch.bind("ctrl"), batch.bind("warning")
        self._held = model.jnt_qposadr[joint_ids(model, task.held_joints)]
        if task.moves_tool:
            self._mocap_pos, self._mocap_quat = batch.bind("mocap_pos"), batch.bind("mocap_quat")
            self._disabled = batch.expand("disableflags")
        self.state = self._read()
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
        self.qpos[worlds], self._qvel[worlds] = self.scene.home_qpos, self.scene.home_qvel
        self.qpos[worlds, self._read.object_qpos] = object_pose
        if self.task.settle_steps:
            rest = np.zeros((self.count, self.task.action_size))
            self._send(self.task.command(self.state, rest, self.scene.limits))
            self._batch.step(worlds, nstep=self.task.settle_steps * self.scene.substeps)
        self._batch.forward(worlds)
        self.state = self._read()

    def step(self, action: Array) -> Observation:
        """Apply actions [worlds, action_size] for one control period."""
        self.execute(self.task.command(self.state, action.clip(-1, 1), self.scene.limits))
        return self.observe()

    def execute(self, command: Command) -> None:
        """Follow a command for one control period."""
        self._send(command)
        self._batch.step(nstep=self.scene.substeps)
        if len(self._held):
            self.qpos[:, self._held] = 0
            self._refresh_kinematics()
        self.state = self._read()

    def observe(self) -> Observation:
        """What Gymnasium would return now."""
        return Observation(*self.task.observe(self.state), self.goal)

    def endings(self) -> Endings:
        """These tasks never end early. A world is stable unless MuJoCo has found it diverged."""
        diverged = self._warnings[:, _DIVERGED, 1].any(axis=1)
        length = np.full(self.count, self.task.episode_steps)
        return Endings(length, np.zeros_like(diverged), ~diverged)

    def _send(self, command: Command) -> None:
        self._ctrl[:, self.scene.actuators] = command.joint_targets
        if self.task.moves_tool:
            self._mocap_pos[:, 0] = self.state.wrist_pose[:, :3] + command.tool_step
            self._mocap_quat[:, 0] = self.state.wrist_pose[:, 3:] + _POINT_DOWN

    def _refresh_kinematics(self) -> None:
        """A forward pass without contacts and solver, whose results nothing would read."""
        constraints = int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
        self._disabled |= constraints
        self._batch.forward()
        self._disabled &= ~constraints
