"""All of a robot's readings, put together as the `State` and goal of a task."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from qrher_ros.errors import UserError
from qrher_ros.policy.frames import Frame, frames_of
from qrher_ros.policy.profile import TABLE_TOP, Arm, Profile
from qrher_ros.policy.readings import Fault, Joints, Latest, Tracked
from qrher_ros.sim.kinematics import Kinematics
from qrher_ros.tasks import rotations
from qrher_ros.tasks.arrays import Array, join
from qrher_ros.tasks.task import State, Task

STRAY = 0.05  # m by which the tool or the object may be outside the workspace


def require_servable(task: Task) -> None:
    """Refuse a task whose observation no topic carries."""
    if task.has_touch:
        raise UserError(
            f"{task.name} reads touch sensors, which have no ROS topic here;"
            f" use {task.name.partition('_')[0]}"
        )


class Inputs:
    """Feed `joints`, `tool`, `goal`, `object` and `object_twist`, as far as `topics` has them."""

    def __init__(self, task: Task, profile: Profile, timeout: float) -> None:
        require_servable(task)
        self._task, self._profile = task, profile
        self.robot = robot = profile.robot_for(task)
        self.kinematics = Kinematics(task)
        self._frames = frames_of(profile, self.kinematics.home_pose(profile.mount.parent))
        self.frame = self._frames[profile.frame]

        self._by_pose = isinstance(robot, Arm) and robot.measured_by == "tool_pose"
        self._offset = np.array(robot.tool_offset if isinstance(robot, Arm) else ())
        self._ceiling = robot.ceiling(task) if isinstance(robot, Arm) else math.inf
        names = task.commanded_joints if self._by_pose else task.joint_names
        self._columns = [task.joint_names.index(name) for name in names]
        self.joints = Joints([robot.joint(name) for name in names], timeout)
        self.tool = Tracked("tool_pose", self._grip_pose, timeout)
        goal = "goal_points" if task.goal_is_points else "goal"
        self.goal = Latest(goal, task.goal_size, self._goal, None)
        self.object = Tracked("object_pose", self._object_pose, timeout)
        self.object_twist = Latest("object_twist", 6, self._twist, timeout)

        self.trigger = "tool_pose" if self._by_pose else "joint_states"
        """The input whose messages are answered."""
        self.topics = [goal, *(["object_pose", "object_twist"] if task.object_name else [])]
        self.topics += ["joint_states"] * bool(self._by_pose and names) + [self.trigger]

    def forget(self) -> None:
        """Drop the goal, every reading, and the history that velocities come from."""
        for reading in (self.joints, self.tool, self.goal, self.object, self.object_twist):
            reading.forget()

    def read(self, now: float) -> tuple[State, Array]:
        """The state and the goal as batches of one, or a `Fault` that names all that is wrong."""
        try:
            return self._with_object(self.read_robot(now), now), self.goal.read(now)[None]
        except Fault:
            raise Fault(self.problems(now)) from None

    def read_robot(self, now: float) -> State:
        """The state less its object, or a `Fault`."""
        position, velocity = self.joints.read(now)
        if not self._by_pose:
            state = self.kinematics.state(position, velocity)
            if self._task.moves_tool:
                self._check_grip("the tool ", state.points[0])
            return state
        # The tasks see nothing of an arm but its grip point and fingers; held fingers are at zero.
        pose, joints = self.tool.read(now)[None], np.zeros((2, 1, len(self._task.joint_names)))
        joints[:, 0, self._columns] = position, velocity
        return self.kinematics.scene.home._replace(
            joint_position=joints[0],
            joint_velocity=joints[1],
            wrist_pose=pose,
            points=pose[:, :3],
            point_velocity=self.tool.twist[None, :3],
        )

    def problems(self, now: float) -> str:
        """All that is missing or wrong, or nothing."""
        reads: list[Callable[[float], object]] = (
            [self.joints.read, self.tool.read] if self._by_pose else [self.read_robot]
        )
        if self._task.object_name:
            reads += [self.object.read, self._read_twist]
        found = []
        for read in (*reads, self.goal.read):
            try:
                read(now)
            except Fault as fault:
                found.append(str(fault))
        return "; ".join(found)

    def _with_object(self, state: State, now: float) -> State:
        if not self._task.object_name:
            return state
        pose, twist = self.object.read(now), self._read_twist(now)
        return state._replace(object_pose=pose[None], object_twist=twist[None])

    def _read_twist(self, now: float) -> Array:
        return self.object_twist.read(now) if self.object_twist.heard(now) else self.object.twist

    def _frame(self, name: str) -> Frame:
        if name not in self._frames:
            raise Fault(f"is in frame {name!r}, not {' or '.join(map(repr, self._frames))}")
        return self._frames[name]

    def _grip_pose(self, values: Sequence[float], frame: str) -> Array:
        pose = self._frame(frame).pose_to_world(values)
        if self._offset.any():
            pose = join(pose[:3] + rotations.rotate(pose[3:], self._offset), pose[3:])
        self._check_grip("", pose[:3])
        return pose

    def _check_grip(self, subject: str, point: Array) -> None:
        self._require_inside(subject, point, STRAY)
        if point[2] > self._ceiling + STRAY / 2:
            raise Fault(
                f"{subject}is {point[2] - TABLE_TOP:.2f} m above the table;"
                f" pushing starts below {self._ceiling - TABLE_TOP:.2f} m"
            )

    def _object_pose(self, values: Sequence[float], frame: str) -> Array:
        pose = self._frame(frame).pose_to_world(values)
        if not self._profile.simulated:  # a simulated episode goes on when its object has fallen
            self._require_inside("", pose[:3], STRAY)
        return pose

    def _twist(self, values: Sequence[float], frame: str) -> Array:
        return self._frame(frame).vectors_to_world(values)

    def _goal(self, values: Sequence[float], frame: str) -> Array:
        source, is_pose = self._frame(frame), len(values) == 7
        goal = source.pose_to_world(values) if is_pose else source.points_to_world(values)
        if self._task.goal_box:
            points = (goal[:3] if is_pose else goal).reshape(-1, 3)
            self._require_inside("", points, 1e-9)  # for rounding, on the box's very face
            low, high = self._task.goal_box
            if (points < low).any() or (points > high).any():
                raise Fault(f"is outside the workspace of the task, {low} to {high} in its world")
        return goal

    def _require_inside(self, subject: str, points: Array, margin: float) -> None:
        if (box := self.robot.workspace) is None:
            return
        for point in self.frame.point_from_world(points.reshape(-1, 3)).tolist():
            for axis, value, (low, high) in zip("xyz", point, (box.x, box.y, box.z), strict=True):
                if not low - margin <= value <= high + margin:
                    raise Fault(
                        f"{subject}is outside the workspace: {axis} is {value:.2f} m"
                        f" in {self._profile.frame!r}, not {low} to {high}"
                    )
