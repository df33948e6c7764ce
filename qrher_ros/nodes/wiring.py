"""The publishers and subscriptions between a `Controller` and its robot."""

import time
from array import array
from collections.abc import Callable
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray

from qrher_ros.errors import UserError
from qrher_ros.nodes import messages
from qrher_ros.nodes.markers import markers_of
from qrher_ros.nodes.messages import READINGS, RELIABLE
from qrher_ros.nodes.outputs import outputs_of
from qrher_ros.nodes.traffic import Traffic
from qrher_ros.policy.controller import Controller, Decision, Motion
from qrher_ros.policy.readings import Latest, Moment
from qrher_ros.tasks.arrays import join

DELIVERY_TIME = 0.2  # s that the last stop is given to arrive


class Wiring:
    """Only carries messages: every rule about when and how to move is the controller's."""

    def __init__(self, node: Node, controller: Controller, dry_run: bool) -> None:
        self._node, self.controller, self._inputs = node, controller, controller.inputs
        self.traffic = Traffic(self._inputs.topics, time.monotonic())
        self._outputs = outputs_of(controller)
        sent = [f"~/dry_run/{o.topic.lstrip('~/')}" if dry_run else o.topic for o in self._outputs]
        renamed: dict[Any, str] = controller.profile.topics
        heard = [renamed.get(name, name) for name in self._inputs.topics]
        for topic in sent + heard:  # before anything is made, so that a refusal leaves nothing
            try:
                validate_topic_name(topic)
            except InvalidTopicNameException:
                raise UserError(f"the profile's topic {topic!r} is not a ROS name") from None

        self._commands = [
            node.create_publisher(type(output.message), topic, RELIABLE)
            for output, topic in zip(self._outputs, sent, strict=True)
        ]
        reports = messages.ACTION, messages.OBSERVATION, messages.GOAL_REACHED
        self._reports = [
            node.create_publisher(*topic, RELIABLE)
            for topic in (*reports, messages.STEPS_TO_GOAL, messages.MARKERS)
        ]
        self._action, self._observation, self._reached, self._steps, self._markers = self._reports
        # Messages that wait together are handled in this order, so the trigger comes last.
        self._subscriptions = list(map(self._subscribe, self._inputs.topics, heard))

    def send(self, motion: Motion | None, stamp: Time | None = None) -> None:
        """Publish a motion, if there is one. It is stamped now unless told otherwise."""
        if motion is None:
            return
        stamp = stamp or self._node.get_clock().now().to_msg()
        for output, publisher in zip(self._outputs, self._commands, strict=True):
            if output.fill(motion, stamp):
                publisher.publish(output.message)
        if motion.decision is None:
            self.traffic.stopped()

    def draw(self) -> None:
        """Publish markers, if anyone looks."""
        if self._markers.get_subscription_count():
            self._markers.publish(markers_of(self.controller, time.monotonic()))

    def unheard(self) -> list[str]:
        """The command topics that nothing subscribes to."""
        return [p.topic_name for p in self._commands if not p.get_subscription_count()]

    def close(self) -> None:
        """Stop the robot, give that time to arrive, and leave its topics."""
        self.send(self.controller.deactivate())
        for publisher in self._commands:
            publisher.wait_for_all_acked(Duration(seconds=DELIVERY_TIME))
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        for publisher in self._commands + self._reports:
            self._node.destroy_publisher(publisher)

    def _subscribe(self, name: str, topic: str) -> Any:
        kind, take = self._taker(name)
        controller, is_trigger = self.controller, name == self._inputs.trigger

        def on_message(message: Any) -> None:
            received, stamp = time.monotonic(), message.header.stamp
            self.traffic.received[name] += 1
            at = controller.moment(messages.seconds(stamp))
            if not (take(message, at) and is_trigger and (motion := controller.step(at))):
                return
            # A simulator in lockstep tells by the stamp which state a command answers.
            answers = motion.decision and controller.profile.simulated and messages.seconds(stamp)
            self.send(motion, stamp if answers else None)
            if motion.decision:
                self.traffic.commanded(at.taken, received, time.monotonic())
                self._report(motion.decision)

        return self._node.create_subscription(kind, topic, on_message, READINGS)

    def _taker(self, name: str) -> tuple[Any, Callable[[Any, Moment], bool]]:
        """An input's message type, and what takes a message in."""
        inputs, task = self._inputs, self.controller.task
        if name == "joint_states":
            return JointState, lambda m, at: inputs.joints.update(
                m.name, m.position, m.velocity, at
            )
        table: dict[str, tuple[Any, Latest, Callable[[Any], list[float]]]] = {
            "tool_pose": (PoseStamped, inputs.tool, lambda m: messages.pose_values(m.pose)),
            "object_pose": (PoseStamped, inputs.object, lambda m: messages.pose_values(m.pose)),
            "object_twist": (TwistStamped, inputs.object_twist, messages.twist_values),
        }
        goal = messages.goal_topic(task).message, inputs.goal, partial(messages.goal_values, task)
        kind, reading, values = table.get(name, goal)
        return kind, lambda m, at: reading.update(values(m), m.header.frame_id, at)

    def _report(self, decision: Decision) -> None:
        seen = decision.seen
        self._action.publish(Float64MultiArray(data=array("d", decision.action[0].tolist())))
        self._observation.publish(Float64MultiArray(data=array("d", join(*seen)[0].tolist())))
        reached = self.controller.task.success(seen.achieved_goal, seen.desired_goal)
        self._reached.publish(Bool(data=bool(reached[0])))
        forecaster = self.controller.forecaster
        if forecaster and self._steps.get_subscription_count():
            steps = join(*forecaster(*decision)).tolist()
            self._steps.publish(Float64MultiArray(data=array("d", steps)))
