"""A `Motion` as the messages that a robot's profile asks for."""

from array import array
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, TwistStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory

from qrher_ros.nodes import messages
from qrher_ros.policy.controller import Controller, Motion
from qrher_ros.policy.limits import JointLimits
from qrher_ros.policy.profile import TOOL_OUTPUTS, Output


class ToolOutput:
    """Fills in one message over and over, since making one costs more than the policy does."""

    def __init__(self, output: Output, frame: str) -> None:
        self.topic, self._is_twist = output.topic, output.type == "TwistStamped"
        kind = TwistStamped if self._is_twist else PoseStamped
        self.message: Any = kind(header=Header(frame_id=frame))

    def fill(self, motion: Motion, stamp: Time) -> bool:
        """Put the motion in `message`, and say whether there is anything to send."""
        assert motion.tool
        self.message.header.stamp = stamp
        if self._is_twist:
            linear = self.message.twist.linear
            linear.x, linear.y, linear.z = motion.tool.velocity
        else:
            at, turn = self.message.pose.position, self.message.pose.orientation
            at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z = motion.tool.pose
        return True


class JointOutput:
    """Like `ToolOutput`, for some or all of the joints."""

    def __init__(self, output: Output, frame: str, joints: JointLimits, simulated: bool) -> None:
        self.topic, self._simulated, self._signs = output.topic, simulated, joints.signs
        names = list(output.joints or dict.fromkeys(joints.names))
        self._columns = [joints.names.index(name) for name in names]
        self.message: Any = {
            "JointTrajectory": messages.trajectory_message(Header(frame_id=frame), names, []),
            "JointState": JointState(name=names),
            "Float64MultiArray": Float64MultiArray(),
            "GripperWidth": Float64(),
        }[output.type]

    def fill(self, motion: Motion, stamp: Time) -> bool:
        """Put the motion in `message`, and say whether there is anything to send."""
        if motion.joints is None:
            return False
        message, positions = self.message, array("d", motion.joints[self._columns].tobytes())
        if isinstance(message, JointTrajectory):
            message.points[0].positions = positions
            # A real controller drops a trajectory whose end has passed. To it, zero means now.
            if self._simulated:
                message.header.stamp = stamp
        elif isinstance(message, JointState):
            message.header.stamp, message.position = stamp, positions
        elif isinstance(message, Float64MultiArray):
            message.data = positions
        else:
            message.data = float(motion.joints @ self._signs)
        return True


def outputs_of(controller: Controller) -> list[ToolOutput | JointOutput]:
    """Those of the profile's outputs for which the task has commands."""
    profile, found = controller.profile, list[ToolOutput | JointOutput]()
    for output in controller.inputs.robot.outputs:
        if output.type in TOOL_OUTPUTS:
            found.append(ToolOutput(output, profile.frame))
        elif controller.joints:
            found.append(JointOutput(output, profile.frame, controller.joints, profile.simulated))
    return found
