"""One simulated robot that takes commands as a driver does: piecemeal, and at any time."""

from collections.abc import Sequence

import numpy as np

from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.fetch import MAX_TOOL_STEP
from qrher_ros.tasks.task import Task

TOOL_COMMAND_LIFE = 3  # control periods, after which a tool that hears nothing stands still


class SimulatedRobot:
    """Joint set points stay in force until they are replaced; tool steps expire."""

    def __init__(self, task: Task, seed: int) -> None:
        self._task, self._rng = task, np.random.default_rng(seed)
        self.worlds = BatchedWorlds(task, 1)
        self.reset()

    def reset(self) -> None:
        """Start a new episode, and forget the last one's commands."""
        self.worlds.reset(self._rng)
        self.steps = self._tool_command_expires = 0
        rest = np.zeros((1, self._task.action_size))
        self._command = self._task.command(self.worlds.state, rest, self.worlds.scene.limits)

    def move_tool(self, step: Array) -> bool:
        """Take a step per control period in metres, unless it is not finite."""
        if not np.isfinite(step).all():
            return False
        self._command.tool_step[0] = step.clip(-MAX_TOOL_STEP, MAX_TOOL_STEP)
        self._tool_command_expires = self.steps + TOOL_COMMAND_LIFE
        return True

    def set_joints(self, names: Sequence[str], targets: Sequence[float]) -> bool:
        """Take set points, if they are finite and for just the commanded joints, in any order."""
        wanted = self._task.commanded_joints
        complete = sorted(names) == sorted(wanted) and len(targets) == len(names)
        if not (complete and np.isfinite(targets).all()):
            return False
        self._command.joint_targets[0] = [targets[names.index(name)] for name in wanted]
        return True

    def step(self) -> None:
        """Advance one control period."""
        if self.steps >= self._tool_command_expires:
            self._command.tool_step[:] = 0
        self.worlds.execute(self._command)
        self.steps += 1

    def at_goal(self) -> bool:
        """Whether the goal is met. Poses on a topic have no sign, so q and -q count alike."""
        _, achieved, goal = self.worlds.observe()
        return bool(self._task.success(achieved, self._task.aligned_goal(goal, achieved))[0])
