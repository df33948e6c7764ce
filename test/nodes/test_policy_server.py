import signal
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState

from qrher_ros.nodes import messages
from qrher_ros.policy.forecast import Forecaster
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.batch import BatchedWorlds


class StillArm:
    """A Fetch that reports one pose, whatever the server tells it."""

    def __init__(self, ros):
        self.ros, self.policy = ros, Policy.load("FetchReach")
        self.worlds = BatchedWorlds(self.policy.task, 1)
        self.seen = self.worlds.reset(np.random.default_rng(0))
        self.twists, self.actions = (
            ros.record(*messages.TWIST_COMMAND),
            ros.record(*messages.ACTION),
        )
        self.diagnostics = ros.record(DiagnosticArray, "/diagnostics")
        self._joints = ros.node.create_publisher(*messages.JOINT_STATES, messages.READINGS)
        self._goal = ros.node.create_publisher(*messages.GOAL, 10)
        self.server = ros.start("policy_server")

    def report(self, age=0.0):
        task, state, header = (
            self.policy.task,
            self.worlds.state,
            messages.header_at(time.time() - age),
        )
        self._goal.publish(messages.goal_message(task, header, self.worlds.goal[0].tolist()))
        position, velocity = state.joint_position[0].tolist(), state.joint_velocity[0].tolist()
        names = list(task.joint_names)
        self._joints.publish(
            JointState(header=header, name=names, position=position, velocity=velocity)
        )

    def moving(self):
        return bool(self.twists) and any(messages.twist_values(self.twists[-1]))

    def drive(self):
        self.ros.spin_until(lambda: self.moving() and self.actions, self.report)

    def says(self, words):
        return any(words in array.status[0].message for array in self.diagnostics)


@pytest.fixture
def arm(ros):
    return StillArm(ros)


def test_it_publishes_the_policys_action_and_the_matching_twist(arm):
    arm.drive()
    expected = arm.policy.act(*arm.seen)[0]
    assert list(arm.actions[-1].data) == pytest.approx(expected, abs=1e-4)
    assert messages.twist_values(arm.twists[-1])[:3] == pytest.approx(
        0.8125 * expected[:3], abs=1e-4
    )
    assert arm.twists[-1].header.frame_id == "world"


def test_it_publishes_the_forecast(ros, arm):
    forecasts = ros.record(*messages.STEPS_TO_GOAL)
    ros.spin_until(lambda: forecasts, arm.report)
    expected = Forecaster(arm.policy)(arm.seen, arm.policy.act(*arm.seen))
    assert list(forecasts[-1].data) == pytest.approx(np.ravel(expected), abs=0.01)


def test_it_stops_when_readings_cease_and_goes_on_when_they_return(ros, arm):
    arm.drive()
    ros.spin_until(lambda: not arm.moving() and arm.says("joint_states is older than 0.2 s"))
    arm.drive()


def test_readings_that_arrive_late_move_nothing(ros, arm):
    ros.spin_until(lambda: arm.says("joint_states is older"), lambda: arm.report(age=1.0))
    assert not arm.twists


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_sends_a_stop(ros, arm, number):
    arm.drive()
    arm.server.send_signal(number)
    ros.spin_until(lambda: arm.server.poll() is not None, arm.report)
    ros.spin_until(lambda: not arm.moving())
    assert arm.server.returncode == 0


@pytest.mark.parametrize(
    ("node", "plain", "parameters", "message"),
    [
        ("policy_server", [], {"model": "gone.onnx"}, "no policy at 'gone.onnx'"),
        ("policy_server", [], {"modle": "FetchPush"}, "did you mean model?"),
        ("policy_server", [], {"robot": "ur5"}, "choose from fetch, franka_servo"),
        ("simulator", [], {"task": "FetchPsh"}, "did you mean FetchPush?"),
        ("trainer", [], {"gamma": 2}, "gamma must be a number, above 0, below 1"),
        ("trainer", ["task:=FetchPush"], {}, "give parameters as --ros-args -p"),
    ],
)
def test_bad_input_to_any_node_is_one_line(ros, node, plain, parameters, message):
    process = ros.start(node, *plain, **parameters)
    assert ros.finish(process) == 2
    (line,) = process.output().splitlines()
    assert message in line
