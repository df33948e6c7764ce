"""The `simulator` node: a MuJoCo robot behind the topics that the policy server speaks."""

import math
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory

from qrher_ros.errors import UserError
from qrher_ros.nodes import messages
from qrher_ros.nodes.messages import FRAME, RELIABLE
from qrher_ros.nodes.options import SimulatorOptions
from qrher_ros.nodes.program import program
from qrher_ros.policy.evaluate import Score
from qrher_ros.policy.inputs import require_servable
from qrher_ros.policy.limits import VELOCITY_PER_STEP
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.robot import SimulatedRobot
from qrher_ros.sim.viewer import Viewer
from qrher_ros.tasks.catalog import find_task
from qrher_ros.tasks.task import CONTROL_PERIOD, Task
from qrher_ros.validate import checked_values

RESEND_PERIOD = 0.1  # s that lockstep waits for a command before it repeats the state


class Simulator:
    """Call `advance` after each message, and no later than `deadline` on the steady clock."""

    def __init__(self, node: Node, options: SimulatorOptions) -> None:
        self._node, self._options = node, options
        self._task = task = _task_of(options.task)
        require_servable(task)
        self._robot = SimulatedRobot(task, options.seed)
        self._viewer = Viewer(task) if options.viewer else None
        self.score = Score(0, 0)
        self.deadline = time.monotonic()
        self._time = self._state_time = 0.0  # the last stamp, and the present state's first

        self._clock = node.create_publisher(Clock, "/clock", RELIABLE)
        self._joint_states = node.create_publisher(*messages.JOINT_STATES, RELIABLE)
        if options.goals:
            self._goal = node.create_publisher(*messages.goal_topic(task), RELIABLE)
        if task.object_name:
            self._object_pose = node.create_publisher(*messages.OBJECT_POSE, RELIABLE)
            self._object_twist = node.create_publisher(*messages.OBJECT_TWIST, RELIABLE)

        self._answered: dict[str, float] = {}  # the stamp of the latest command, by topic
        for topic, callback, needed in (
            (messages.TWIST_COMMAND, self._on_twist, task.moves_tool),
            (messages.JOINT_COMMAND, self._on_joints, task.commanded_joints),
        ):
            if needed:
                node.create_subscription(*topic, callback, RELIABLE)
                self._answered[topic.name] = -math.inf
        node.get_logger().info(f"Simulating {task.env_id}; an episode starts at its first command")

    @property
    def finished(self) -> bool:
        """Whether all episodes have been played."""
        return 0 < self._options.episodes <= self.score.episodes

    def advance(self) -> None:
        """Step if it is time to, and publish the state."""
        now, lockstep = time.monotonic(), self._options.lockstep
        answered = min(self._answered.values()) > self._state_time - CONTROL_PERIOD / 2
        if now < self.deadline and not (lockstep and answered):
            return
        steps = answered or (not lockstep and self._robot.steps > 0)
        if steps:
            self._step()
        # Never behind the wall clock, so that a server on either clock finds the state fresh.
        self._time = max(self._time + CONTROL_PERIOD, time.time())
        if steps:
            self._state_time = self._time
        self._publish(messages.header_at(self._time))
        if lockstep:
            self.deadline = time.monotonic() + RESEND_PERIOD
        else:
            self.deadline = max(self.deadline + CONTROL_PERIOD, now + CONTROL_PERIOD / 2)
        if self._viewer:
            self._viewer.show(self._robot.worlds)

    def close(self) -> None:
        """Close the viewer, if there is one."""
        if self._viewer:
            self._viewer.close()

    def _step(self) -> None:
        self._robot.step()
        if self._options.goals and self._robot.steps == self._task.episode_steps:
            reached = self._robot.at_goal()
            self.score = Score(self.score.successes + reached, self.score.episodes + 1)
            self._node.get_logger().info(
                f"Reached {self.score.successes} of {self.score.episodes} goals",
                throttle_duration_sec=1.0,
            )
            self._robot.reset()

    def _on_twist(self, message: TwistStamped) -> None:
        step = np.array(messages.twist_values(message)[:3]) / VELOCITY_PER_STEP
        usable = message.header.frame_id == FRAME and self._robot.move_tool(step)
        self._acknowledge(messages.TWIST_COMMAND.name, message.header, usable)

    def _on_joints(self, message: JointTrajectory) -> None:
        targets = message.points[-1].positions if message.points else []
        usable = self._robot.set_joints(message.joint_names, targets)
        self._acknowledge(messages.JOINT_COMMAND.name, message.header, usable)

    def _acknowledge(self, topic: str, header: Header, usable: bool) -> None:
        if usable:
            self._answered[topic] = messages.seconds(header.stamp) or self._time
        else:
            self._node.get_logger().warning(
                f"Ignoring a {topic} that is not finite, or has a wrong frame or joints",
                throttle_duration_sec=1.0,
            )

    def _publish(self, header: Header) -> None:
        task, worlds = self._task, self._robot.worlds
        state = worlds.state
        self._clock.publish(Clock(clock=header.stamp))
        if self._options.goals:
            self._goal.publish(messages.goal_message(task, header, worlds.goal[0].tolist()))
        if task.object_name:
            pose = messages.pose_message(state.object_pose[0].tolist())
            self._object_pose.publish(PoseStamped(header=header, pose=pose))
            self._object_twist.publish(
                messages.twist_message(header, state.object_twist[0].tolist())
            )
        # Last, because the server acts on it with whatever else it has by then.
        self._joint_states.publish(
            JointState(
                header=header,
                name=list(task.joint_names),
                position=state.joint_position[0].tolist(),
                velocity=state.joint_velocity[0].tolist(),
            )
        )


def _task_of(name: str) -> Task:
    try:
        return find_task(name)
    except UserError:
        if not Path(name).expanduser().exists():
            raise
    return Policy.load(name).task


def main() -> None:
    """`ros2 run qrher_ros simulator`."""
    with program("simulator", SimulatorOptions) as running:
        options = SimulatorOptions(**checked_values(SimulatorOptions, running.given))
        running.declare(options)
        with closing(Simulator(running.node, options)) as simulator:
            while not (simulator.finished or running.stop.is_set()):
                running.executor.spin_once(
                    timeout_sec=max(0, simulator.deadline - time.monotonic())
                )
                simulator.advance()
    reached, played = simulator.score
    print(f"{reached} of {played} goals reached")
    if reached < options.min_success * played:
        raise SystemExit(1)
