"""The topics between server and robot, and conversions to and from their messages.

Arrays hold quaternions as wxyz, as MuJoCo does; messages name the terms.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from builtin_interfaces.msg import Duration, Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import (
    Point,
    Pose,
    PoseArray,
    PoseStamped,
    Quaternion,
    Twist,
    TwistStamped,
    Vector3,
)
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from visualization_msgs.msg import MarkerArray

from qrher_ros.tasks.task import CONTROL_PERIOD, Task

# A best-effort subscription matches every publisher; a reliable publisher, every subscription.
READINGS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)

FRAME = "world"  # the task's own, in which the simulator speaks

_NANOSECONDS = 10**9


class Topic(NamedTuple):
    """The first two arguments of `create_publisher` and `create_subscription`."""

    message: Any
    name: str


JOINT_STATES = Topic(JointState, "joint_states")
GOAL = Topic(PoseStamped, "goal")
GOAL_POINTS = Topic(PoseArray, "goal_points")
OBJECT_POSE = Topic(PoseStamped, "object_pose")
OBJECT_TWIST = Topic(TwistStamped, "object_twist")
ACTION = Topic(Float64MultiArray, "action")
OBSERVATION = Topic(Float64MultiArray, "observation")
GOAL_REACHED = Topic(Bool, "goal_reached")
STEPS_TO_GOAL = Topic(Float64MultiArray, "steps_to_goal")
MARKERS = Topic(MarkerArray, "markers")
TWIST_COMMAND = Topic(TwistStamped, "twist_command")
JOINT_COMMAND = Topic(JointTrajectory, "joint_command")


def seconds(stamp: Time) -> float:
    """A stamp as a number."""
    return float(stamp.sec + stamp.nanosec / _NANOSECONDS)


def header_at(time: float, frame: str = FRAME) -> Header:
    """A header that is stamped at this many seconds."""
    whole, rest = divmod(round(time * _NANOSECONDS), _NANOSECONDS)
    return Header(stamp=Time(sec=whole, nanosec=rest), frame_id=frame)


def pose_message(values: Sequence[float]) -> Pose:
    """From a position, with or without a quaternion after it."""
    x, y, z, *turn = values
    orientation = Quaternion(**dict(zip("wxyz", turn or (1.0, 0.0, 0.0, 0.0), strict=True)))
    return Pose(position=Point(x=x, y=y, z=z), orientation=orientation)


def pose_values(pose: Pose) -> list[float]:
    """Position, then quaternion."""
    at, turn = pose.position, pose.orientation
    return [at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z]


def twist_message(header: Header, values: Sequence[float]) -> TwistStamped:
    """From linear, then angular velocity."""
    linear, angular = (Vector3(x=x, y=y, z=z) for x, y, z in (values[:3], values[3:]))
    return TwistStamped(header=header, twist=Twist(linear=linear, angular=angular))


def twist_values(message: TwistStamped) -> list[float]:
    """Linear, then angular velocity."""
    linear, angular = message.twist.linear, message.twist.angular
    return [linear.x, linear.y, linear.z, angular.x, angular.y, angular.z]


def goal_topic(task: Task) -> Topic:
    """Where this task's goals travel."""
    return GOAL_POINTS if task.goal_is_points else GOAL


def goal_message(task: Task, header: Header, goal: Sequence[float]) -> PoseStamped | PoseArray:
    """From Gymnasium's `desired_goal`."""
    if task.goal_is_points:
        poses = [pose_message(goal[i : i + 3]) for i in range(0, len(goal), 3)]
        return PoseArray(header=header, poses=poses)
    return PoseStamped(header=header, pose=pose_message(goal))


def goal_values(task: Task, message: Any) -> list[float]:
    """The inverse of `goal_message`."""
    if task.goal_is_points:
        return [value for pose in message.poses for value in pose_values(pose)[:3]]
    return pose_values(message.pose)[: task.goal_size]


def trajectory_message(
    header: Header, names: Sequence[str], targets: Sequence[float]
) -> JointTrajectory:
    """One point, a control period away."""
    period = Duration(nanosec=round(CONTROL_PERIOD * _NANOSECONDS))
    point = JointTrajectoryPoint(positions=targets, time_from_start=period)
    return JointTrajectory(header=header, joint_names=list(names), points=[point])


def status_message(
    name: str, level: bytes, text: str, values: Mapping[str, object]
) -> DiagnosticStatus:
    """A status with its values as text. Those that are None are left out."""
    pairs = [KeyValue(key=k, value=str(v)) for k, v in values.items() if v is not None]
    return DiagnosticStatus(name=name, level=level, message=text, values=pairs)
