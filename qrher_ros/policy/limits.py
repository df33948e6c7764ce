"""From what a policy wants to what a robot may be told, in the robot's own frame and signs."""

import math
from typing import NamedTuple

import numpy as np

from qrher_ros.policy.frames import Frame
from qrher_ros.policy.profile import Arm, Manipulator
from qrher_ros.policy.readings import Fault
from qrher_ros.tasks import rotations
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.fetch import MAX_TOOL_STEP, TOP_SPEED
from qrher_ros.tasks.task import CONTROL_PERIOD, State, Task

# The velocity, per metre of step, that makes a real tool move as the simulated one does.
VELOCITY_PER_STEP = TOP_SPEED / MAX_TOOL_STEP
# s that the tool is kept from the workspace's walls: room for delay, and for a command that
# stays in force until the driver's time-out.
BRAKING_TIME = 0.2
UNMOVED = 0.002  # m, of a finger


class ToolMotion(NamedTuple):
    """One motion in two forms, for drivers that take either."""

    velocity: list[float]  # m/s
    pose: list[float]  # of the tool's frame, a control period on: position, then wxyz


class ToolLimits:
    """Keeps the grip point in the workspace and below its speed, and the tool from turning."""

    def __init__(self, arm: Arm, frame: Frame, task: Task) -> None:
        self._arm, self._frame, self._ceiling = arm, frame, arm.ceiling(task)
        self._walls = arm.workspace.x, arm.workspace.y, arm.workspace.z

    def start(self, state: State) -> None:
        """Take the orientation that the tool is to keep."""
        self._started = state.wrist_pose[0, 3:]
        turn = self._frame.quaternion_from_world(state.wrist_pose[0, 3:])
        self._turn: list[float] = turn.tolist()
        self._offset: list[float] = rotations.rotate(turn, np.array(self._arm.tool_offset)).tolist()

    def check(self, state: State) -> None:
        """Raise a `Fault` if the tool has turned. No command asks that, so something forces it."""
        turned = 2 * math.acos(min(1.0, abs(self._started @ state.wrist_pose[0, 3:])))
        if turned > self._arm.max_turn:
            raise Fault(f"the tool has turned by {turned:.2f} rad since it started to move")

    def move(self, state: State, step: Array, share: float) -> ToolMotion:
        """For a step in the world, at no more than this share of the speed limit."""
        grip = self._frame.point_from_world(state.points[0]).tolist()
        x, y, z = (VELOCITY_PER_STEP * length for length in step.tolist())
        z = min(z, max(0.0, self._ceiling - state.points[0, 2]) / BRAKING_TIME)
        wanted = self._frame.vector_from_world(np.array([x, y, z])).tolist()
        velocity = []
        for at, part, (low, high) in zip(grip, wanted, self._walls, strict=True):
            # A tool that has strayed may come back, but nothing drives it to.
            least, most = min(0.0, low - at) / BRAKING_TIME, max(0.0, high - at) / BRAKING_TIME
            velocity.append(min(max(part, least), most))
        speed, limit = math.hypot(*velocity), share * self._arm.tool_speed
        if speed > limit:
            velocity = [part * limit / speed for part in velocity]
        ends = zip(grip, velocity, self._offset, strict=True)
        position = [at + part * CONTROL_PERIOD - offset for at, part, offset in ends]
        return ToolMotion(velocity, position + self._turn)

    def hold(self, state: State) -> ToolMotion:
        """Stand still."""
        return self.move(state, np.zeros(3), 0.0)


class JointLimits:
    """Keeps set points in range, and moves them on from where the joints were at a finite speed."""

    def __init__(self, robot: Manipulator, task: Task, task_limits: Array) -> None:
        driven = robot.driven(task)
        joints = [robot.joint(name) for name in driven]
        self.names = [joint.name for joint in joints]
        self._own = np.array([task.joint_names.index(name) for name in driven])
        self._leaders = np.array([task.commanded_joints.index(name) for name in driven.values()])
        self.signs = np.array([joint.sign for joint in joints], dtype=float)
        self._speeds = np.array([joint.speed or robot.joint_speed for joint in joints])
        defaults = np.sort(task_limits[self._leaders] * self.signs[:, None])
        ranges = [joint.range or default for joint, default in zip(joints, defaults, strict=True)]
        self._low, self._high = np.array(ranges).T
        self._is_gripper = task.moves_tool
        self._set_points = self._stopped_at = np.full(len(joints), math.nan)

    def start(self, state: State) -> None:
        """Begin where the joints are. A gripper that is as it was at its stop keeps its grip."""
        position = self._position(state)
        if not (self._is_gripper and np.abs(position - self._stopped_at).max() < UNMOVED):
            self._set_points = position

    def move(self, targets: Array, seconds: float) -> Array:
        """The set points after heading for the task's `targets` for so long, at full speed."""
        wanted, reach = self._in_range(targets[self._leaders] * self.signs), self._speeds * seconds
        self._set_points = wanted.clip(self._set_points - reach, self._set_points + reach)
        return self._set_points

    def hold(self, state: State) -> Array | None:
        """Where the joints are. A gripper is told nothing, so as not to drop what it holds."""
        self._stopped_at = self._position(state)
        return None if self._is_gripper else self._stopped_at

    def _position(self, state: State) -> Array:
        return self._in_range(state.joint_position[0, self._own] * self.signs)

    def _in_range(self, positions: Array) -> Array:
        return np.minimum(np.maximum(positions, self._low), self._high)
