"""The `policy_server` node. It only carries messages to and from a `Controller`."""

import math
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header

from qrher_ros.nodes import messages
from qrher_ros.nodes.messages import READINGS, RELIABLE
from qrher_ros.nodes.options import ServerOptions
from qrher_ros.nodes.program import program
from qrher_ros.policy.controller import Controller
from qrher_ros.policy.readings import FRAME, Fault, Moment
from qrher_ros.policy.runtime import Policy
from qrher_ros.tasks.task import CONTROL_PERIOD, Command
from qrher_ros.validate import checked_values

WATCH_PERIOD = CONTROL_PERIOD / 2  # s
DIAGNOSTICS_PERIOD = 1.0  # s


class PolicyServer:
    """Answers joint states with commands. Call `watch` often, and `halt` before ending."""

    def __init__(self, node: Node, options: ServerOptions) -> None:
        self._node, self._options = node, options
        self._controller = Controller(Policy.load(options.model, options.provider), options.timeout)
        self._task = task = self._controller.task
        self._moving, self._fault, self._commands = False, "", 0
        self._next_watch = self._next_diagnostics = -math.inf

        self._action = node.create_publisher(*messages.ACTION, RELIABLE)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        if task.moves_tool:
            self._twist = node.create_publisher(*messages.TWIST_COMMAND, RELIABLE)
        if task.commanded_joints:
            self._joints = node.create_publisher(*messages.JOINT_COMMAND, RELIABLE)

        # Messages that wait together are handled in this order, so the trigger comes last.
        node.create_subscription(*messages.goal_topic(task), self._on_goal, READINGS)
        if task.object_name:
            node.create_subscription(*messages.OBJECT_POSE, self._on_object_pose, READINGS)
            node.create_subscription(*messages.OBJECT_TWIST, self._on_object_twist, READINGS)
        node.create_subscription(*messages.JOINT_STATES, self._on_joints, READINGS)
        node.get_logger().info(f"Serving {task.env_id} from {options.model} on {options.provider}")

    def watch(self) -> None:
        """Stop the robot if an input has gone stale or bad, and keep diagnostics coming."""
        now = time.monotonic()
        if now < self._next_watch:
            return
        self._next_watch = now + WATCH_PERIOD
        try:
            self._controller.check(now)
        except Fault as fault:
            self._on_fault(fault)
        if now >= self._next_diagnostics:
            self._publish_diagnostics()

    def halt(self) -> None:
        """Send an explicit stop, if the last command was not one."""
        if self._moving:
            self._moving = False
            self._send(self._controller.stop(), self._header_now())

    def wait_for_delivery(self) -> None:
        """Give the last command time to arrive before the process ends."""
        publisher = self._twist if self._task.moves_tool else self._joints
        publisher.wait_for_all_acked(Duration(seconds=self._options.timeout))

    def _on_goal(self, message: Any) -> None:
        values, header = messages.goal_values(self._task, message), message.header
        self._controller.goal.update(values, header.frame_id, self._moment(header))

    def _on_object_pose(self, message: PoseStamped) -> None:
        values, header = messages.pose_values(message.pose), message.header
        self._controller.object.update_pose(values, header.frame_id, self._moment(header))

    def _on_object_twist(self, message: TwistStamped) -> None:
        values, header = messages.twist_values(message), message.header
        self._controller.object.twist.update(values, header.frame_id, self._moment(header))

    def _on_joints(self, message: JointState) -> None:
        controller, at = self._controller, self._moment(message.header)
        ours = controller.joints.update(message.name, message.position, message.velocity, at)
        if not (ours and controller.due(at.stamp)):
            return
        try:
            decision = controller.decide(time.monotonic())
        except Fault as fault:
            self._on_fault(fault)
            return
        self._send(decision.command, messages.world_header(at.stamp))
        self._action.publish(Float64MultiArray(data=decision.action[0].tolist()))
        self._commands += 1
        if not self._moving:
            self._moving, self._fault = True, ""
            self._node.get_logger().info("Commanding the robot")
            self._publish_diagnostics()

    def _on_fault(self, fault: Fault) -> None:
        self.halt()
        if str(fault) != self._fault:
            self._fault = str(fault)
            self._node.get_logger().warning(f"Not moving: {fault}")
            self._publish_diagnostics()

    def _moment(self, header: Header) -> Moment:
        """A reading is as old as its stamp says, and never younger than its arrival."""
        now = self._node.get_clock().now().nanoseconds / 1e9
        stamp = messages.seconds(header.stamp) or now
        return Moment(stamp, time.monotonic() - max(0.0, now - stamp))

    def _header_now(self) -> Header:
        return Header(stamp=self._node.get_clock().now().to_msg(), frame_id=FRAME)

    def _send(self, command: Command, header: Header) -> None:
        if command.tool_step.size:
            velocity = (command.tool_step[0] * messages.VELOCITY_PER_STEP).tolist()
            self._twist.publish(messages.twist_message(header, [*velocity, 0.0, 0.0, 0.0]))
        if command.joint_targets.size:
            names, targets = self._task.commanded_joints, command.joint_targets[0].tolist()
            self._joints.publish(messages.trajectory_message(header, names, targets))

    def _publish_diagnostics(self) -> None:
        self._next_diagnostics = time.monotonic() + DIAGNOSTICS_PERIOD
        status = messages.status_message(
            self._node.get_fully_qualified_name(),
            DiagnosticStatus.OK if self._moving else DiagnosticStatus.WARN,
            "commanding" if self._moving else self._fault,
            {"task": self._task.env_id, "model": self._options.model, "commands": self._commands},
        )
        self._diagnostics.publish(DiagnosticArray(header=self._header_now(), status=[status]))


def main() -> None:
    """`ros2 run qrher_ros policy_server`."""
    with program("policy_server", ServerOptions) as running:
        options = ServerOptions(**checked_values(ServerOptions, running.given))
        running.declare(options)
        server = PolicyServer(running.node, options)
        try:
            # Not a ROS timer: that would stand still when a simulated clock does.
            while not running.stop.is_set():
                running.executor.spin_once(timeout_sec=WATCH_PERIOD)
                server.watch()
        finally:
            server.halt()
            server.wait_for_delivery()
