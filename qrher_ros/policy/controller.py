"""Readings and a time in, a command or a named fault out. Knows nothing of ROS."""

import math
from typing import NamedTuple

import numpy as np

from qrher_ros.errors import UserError
from qrher_ros.policy.readings import Fault, Joints, Latest, TrackedObject
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.kinematics import Kinematics
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.problem import Observation
from qrher_ros.tasks.task import CONTROL_PERIOD, Command, State, Task


class Decision(NamedTuple):
    """One control step, as a batch of one."""

    seen: Observation
    action: Array
    command: Command


def require_servable(task: Task) -> None:
    """Refuse a task whose observation no topic carries."""
    if task.has_touch:
        raise UserError(
            f"{task.name} reads touch sensors, which have no ROS topic here;"
            f" use {task.name.partition('_')[0]}"
        )


class Controller:
    """Feed `joints`, `goal` and `object`; call `decide` for each joint reading that is `due`."""

    def __init__(self, policy: Policy, timeout: float) -> None:
        self.task = task = policy.task
        require_servable(task)
        self._policy, self._kinematics = policy, Kinematics(task)
        self.joints = Joints(task.joint_names, timeout)
        self.goal = Latest("goal_points" if task.goal_is_points else "goal", task.goal_size)
        self.object = TrackedObject(timeout)
        self._next_stamp = -math.inf

    def due(self, stamp: float) -> bool:
        """Whether the joint reading of this stamp starts a new control period.

        The robot's own stamps set the pace, so it holds in simulated time as in real.
        """
        early = self._next_stamp - stamp
        if CONTROL_PERIOD / 4 < early <= 2 * CONTROL_PERIOD:
            return False
        on_schedule = abs(early) < CONTROL_PERIOD  # otherwise there was a gap or a clock jump
        self._next_stamp = (self._next_stamp if on_schedule else stamp) + CONTROL_PERIOD
        return True

    def check(self, now: float) -> None:
        """Raise the `Fault` that `decide` would raise about its inputs."""
        self.joints.read(now)
        self._read_goal(now)
        if self.task.object_name:
            self.object.read(now)

    def decide(self, now: float) -> Decision:
        """Run the policy on the latest readings, or raise a `Fault`."""
        state = self._read_state(now)
        observation, achieved = self.task.observe(state)
        goal = self.task.aligned_goal(self._read_goal(now), achieved)
        seen = Observation(observation, achieved, goal)
        action = self._policy.act(*seen)
        if not np.isfinite(action).all():
            raise Fault("the policy's action is not finite")
        return Decision(
            seen, action, self.task.command(state, action, self._kinematics.scene.limits)
        )

    def stop(self) -> Command:
        """What halts a robot that has been commanded: a zero tool step, or joints held.

        A gripper keeps its set point, so that it does not drop what it holds.
        """
        if self.task.moves_tool:
            return Command(np.zeros((1, 3)), np.empty((1, 0)))
        commanded = [self.task.joint_names.index(name) for name in self.task.commanded_joints]
        held = self.joints.last_finite[None, commanded].clip(*self._kinematics.scene.limits.T)
        return Command(np.empty((1, 0)), held)

    def _read_state(self, now: float) -> State:
        state = self._kinematics.state(*self.joints.read(now))
        if not self.task.object_name:
            return state
        pose, twist = self.object.read(now)
        return state._replace(object_pose=pose[None], object_twist=twist[None])

    def _read_goal(self, now: float) -> Array:
        goal = self.goal.read(now)
        if self.task.goal_box:
            low, high = self.task.goal_box
            points = (goal if self.task.goal_is_points else goal[:3]).reshape(-1, 3)
            if (points < low).any() or (points > high).any():
                raise Fault(f"the goal is outside the workspace, {low} to {high}")
        return goal[None]
