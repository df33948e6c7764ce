"""Gymnasium's hand behind the names, signs, frame and topics of the Shadow Hand's driver.

It does not read the profile, so that a mistake there shows.
"""

from functools import partial

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from qrher_ros.nodes import messages
from qrher_ros.nodes.messages import RELIABLE
from qrher_ros.sim.robot import SimulatedRobot
from qrher_ros.tasks import rotations
from qrher_ros.tasks.task import Task

NEGATED = ("rh_FFJ4", "rh_MFJ4", "rh_THJ2", "rh_THJ1")
# rh_forearm in the task's world: its z is the world's -y, along the fingers; the palm faces -y.
_ORIGIN = np.array([1.0, 1.207, 0.13])
_INTO_FOREARM = np.array([0.0, 0.0, -(0.5**0.5), 0.5**0.5])


def real_name(name: str) -> str:
    """Shadow counts a finger's joints from 1, and Gymnasium from 0."""
    return f"rh_{name[:-1]}{int(name[-1]) + 1}"


def _sign(name: str) -> int:
    return -1 if real_name(name) in NEGATED else 1


class ShadowDriver:
    """Two trajectory controllers that each want all of their joints; states in name order."""

    def __init__(self, node: Node, task: Task) -> None:
        self._task, self._robot = task, SimulatedRobot(task, seed=0)
        self._joints, self._goal, self._object = (
            node.create_publisher(*topic, RELIABLE)
            for topic in (messages.JOINT_STATES, messages.goal_topic(task), messages.OBJECT_POSE)
        )
        names = sorted(map(real_name, task.joint_names))
        for controller, joints in (("rh", names[:-2]), ("rh_wr", names[-2:])):
            topic = f"/{controller}_trajectory_controller/command"
            node.create_subscription(JointTrajectory, topic, partial(self._take, joints), RELIABLE)
        self._targets: dict[str, float] = {}

    @property
    def answered(self) -> bool:
        """Whether both controllers have had a command since this was cleared."""
        return len(self._targets) == len(self._task.joint_names)

    @answered.setter
    def answered(self, _: bool) -> None:
        self._targets = {}

    def reset(self) -> None:
        """Start a new episode."""
        self._robot.reset()

    def publish(self, time: float) -> None:
        """Report the goal, the object's pose, and last the joints."""
        task, worlds = self._task, self._robot.worlds
        header, state = messages.header_at(time, "rh_forearm"), worlds.state
        self._goal.publish(messages.goal_message(task, header, _in_forearm(worlds.goal[0])))
        if task.object_name:
            pose = messages.pose_message(_in_forearm(state.object_pose[0]))
            self._object.publish(PoseStamped(header=header, pose=pose))
        readings = sorted(
            (real_name(name), _sign(name) * float(position), _sign(name) * float(velocity))
            for name, position, velocity in zip(
                task.joint_names, state.joint_position[0], state.joint_velocity[0], strict=True
            )
        )
        names, position, velocity = zip(*readings, strict=True)
        self._joints.publish(
            JointState(header=header, name=names, position=position, velocity=velocity)
        )

    def step(self, _: float) -> None:
        """Follow the set points for one control period. Tendons move the four distal joints."""
        names = self._task.commanded_joints
        self._robot.set_joints(names, [_sign(n) * self._targets[real_name(n)] for n in names])
        self._robot.step()

    def at_goal(self) -> bool:
        """By the simulator node's rule."""
        return self._robot.at_goal()

    def _take(self, joints: list[str], message: JointTrajectory) -> None:
        if sorted(message.joint_names) == joints and not messages.seconds(message.header.stamp):
            self._targets |= zip(message.joint_names, message.points[0].positions, strict=True)


def _in_forearm(values: np.ndarray) -> list[float]:
    """A pose, or any number of points."""
    points, turn = (values[:3], values[3:]) if len(values) == 7 else (values, None)
    moved = rotations.rotate(_INTO_FOREARM, points.reshape(-1, 3) - _ORIGIN).ravel().tolist()
    return moved if turn is None else moved + rotations.multiply(_INTO_FOREARM, turn).tolist()
