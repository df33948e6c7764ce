"""The server under profiles of real robots, as their drivers and operators meet it."""

import signal
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TwistStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from qrher_ros.nodes import messages
from qrher_ros.policy.profile import SHIPPED
from qrher_ros.policy.runtime import Policy

TWISTS = "/servo_node/delta_twist_cmds"
EVERY_OUTPUT = """\
    - {type: PoseStamped, topic: pose}
    - {type: JointTrajectory, topic: trajectory}
    - {type: JointState, topic: state}
    - {type: Float64MultiArray, topic: array, joints: [fr3_finger_joint2, fr3_finger_joint1]}
"""


class StillFranka:
    """Reports one pose on the topics of a Franka's driver, whatever the server tells it."""

    def __init__(self, ros, robot="franka_servo", timeout=5, **parameters):
        self.ros, self.goal, self.tool = ros, [0.6, 0.1, 0.2], [0.5, 0.0, 0.1, 0.0, 1.0, 0.0, 0.0]
        self.twists = ros.record(TwistStamped, TWISTS)
        self._diagnostics = ros.record(DiagnosticArray, "/diagnostics")
        self._goal, self._object, self._tool = (
            ros.node.create_publisher(PoseStamped, topic, messages.READINGS)
            for topic in ("goal", "object_pose", "/franka_robot_state_broadcaster/current_pose")
        )
        self._joints = ros.node.create_publisher(*messages.JOINT_STATES, 10)
        self.server = ros.start("policy_server", robot=robot, timeout=timeout, **parameters)

    def report(self):
        header, names = messages.header_at(time.time(), "fr3_link0"), "fr3_finger_joint{}"
        for finger, position in ((1, 0.01), (2, 0.02)):
            state = JointState(header=header, name=[names.format(finger)], position=[position])
            self._joints.publish(state)
        poses = (self._goal, self.goal), (self._object, [0.4, 0.1, 0.025]), (self._tool, self.tool)
        for publisher, values in poses:
            if values:
                publisher.publish(PoseStamped(header=header, pose=messages.pose_message(values)))

    def until(self, done):
        self.ros.spin_until(done, self.report)

    def moving(self):
        return bool(self.twists) and any(messages.twist_values(self.twists[-1]))

    def status(self, text):
        """Wait for a new status with this message, and return it."""
        self._diagnostics.clear()
        self.until(lambda: self._diagnostics and self._diagnostics[-1].status[0].message == text)
        return self._diagnostics[-1].status[0]

    def call(self, kind, service, **fields):
        client = self.ros.node.create_client(kind, f"policy_server/{service}")
        self.until(client.service_is_ready)
        answer = client.call_async(kind.Request(**fields))
        self.until(answer.done)
        return answer.result()

    def transition(self, label):
        return self.call(ChangeState, "change_state", transition=Transition(label=label)).success

    def set_model(self, model):
        parameters = [Parameter("model", value=str(model)).to_parameter_msg()]
        return self.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    def drive(self):
        assert self.transition("activate")
        self.until(self.moving)


def test_it_moves_only_between_activation_and_deactivation_and_stays_stopped_by_a_fault(ros):
    arm = StillFranka(ros)
    arm.status("inactive")
    assert arm.call(GetState, "get_state").current_state.label == "inactive"
    assert not arm.call(Trigger, "resume").success
    assert not arm.twists

    arm.drive()
    assert arm.twists[-1].header.frame_id == "fr3_link0"
    good, arm.tool = arm.tool, [0.5, 0.0, 0.1, 0.0, 0.0, 0.0, 0.0]
    arm.until(lambda: not arm.moving())
    arm.tool = good
    stopped = "stopped until ~/resume: tool_pose has a quaternion of length 0, not 1"
    assert [arm.status(stopped).level for _ in range(2)] == [DiagnosticStatus.ERROR] * 2
    assert not arm.moving()

    goal, arm.goal = arm.goal, None
    assert arm.call(Trigger, "resume").success
    arm.status("goal is missing")
    arm.goal = goal
    arm.until(arm.moving)
    assert arm.transition("deactivate")
    arm.until(lambda: not arm.moving())


def test_each_kind_of_output_carries_the_same_motion_and_a_signal_stops_it(ros, tmp_path):
    profile = tmp_path / "every.yaml"
    profile.write_text((SHIPPED / "franka_servo.yaml").read_text() + EVERY_OUTPUT)
    arm = StillFranka(ros, profile, model="FetchPickAndPlace")
    kinds = PoseStamped, JointTrajectory, JointState, Float64MultiArray, Float64
    topics = "pose", "trajectory", "state", "array", "gripper_width"
    received = list(map(ros.record, kinds, topics))
    arm.drive()
    arm.until(lambda: all(received))
    arm.server.send_signal(signal.SIGTERM)
    assert ros.finish(arm.server) == 0
    poses, trajectories, states, arrays, widths = received
    ros.spin_until(lambda: not arm.moving() and poses[-1].header == arm.twists[-1].header)

    step = 0.04 * np.array(messages.twist_values(arm.twists[-2])[:3])
    assert messages.pose_values(poses[-2].pose)[:3] == pytest.approx(arm.tool[:3] + step)
    assert messages.pose_values(poses[-1].pose) == pytest.approx(arm.tool)
    fingers = list(states[-1].position)
    assert 0 < fingers[0] < fingers[1] <= 0.04
    assert states[-1].name == trajectories[-1].joint_names
    assert states[-1].name == ["fr3_finger_joint1", "fr3_finger_joint2"]
    assert list(trajectories[-1].points[0].positions) == fingers == list(arrays[-1].data)[::-1]
    assert messages.seconds(trajectories[-1].header.stamp) == 0
    assert widths[-1].data == pytest.approx(sum(fingers))


def test_a_dry_run_reports_everything_and_leaves_the_robot_alone(ros):
    arm = StillFranka(ros, dry_run="true")
    diverted = ros.record(TwistStamped, f"/policy_server/dry_run{TWISTS}")
    seen, actions, reached, markers = (
        ros.record(*topic)
        for topic in (
            messages.OBSERVATION,
            messages.ACTION,
            messages.GOAL_REACHED,
            messages.MARKERS,
        )
    )
    assert arm.transition("activate")
    arm.until(lambda: diverted and seen and actions and reached and markers)
    assert ros.node.count_publishers(TWISTS) == 0
    grip, goal = [1.35, 0.75, 0.5], [1.45, 0.85, 0.6]
    assert list(seen[-1].data) == pytest.approx(grip + [0] * 7 + grip + goal)
    expected = Policy.load("FetchReach").act(*np.split(np.array(seen[-1].data), [10, 13]))
    assert list(actions[-1].data) == pytest.approx(expected)
    assert not reached[-1].data

    arm.goal = [0.51, 0.0, 0.1]
    arm.until(lambda: reached[-1].data)
    markers.clear()
    arm.until(lambda: len(markers) > 1)
    drawn = {marker.ns: marker for marker in markers[-1].markers}
    assert (drawn["goal"].points[0].x, drawn["tool"].points[0].x) == pytest.approx((0.51, 0.5))
    assert (drawn["workspace"].scale.x, drawn["goal"].header.frame_id) == (0.5, "fr3_link0")
    values = {pair.key: pair.value for _ in range(2) for pair in arm.status("dry run").values}
    assert min(float(values[key]) for key in ("tool_pose Hz", "command Hz", "latency max ms")) > 0


def test_the_model_is_swapped_while_running_unless_it_is_bad(ros, tmp_path, untrained):
    arm, actions = StillFranka(ros), ros.record(*messages.ACTION)
    arm.drive()
    arm.until(lambda: actions)
    first, broken = actions[-1], tmp_path / "broken.onnx"
    broken.write_bytes(b"not a policy")
    for model, reason in (
        (broken, "cannot load"),
        ("gone", "no policy"),
        ("FetchPush", "not Fetch"),
    ):
        result = arm.set_model(model)
        assert not result.successful
        assert reason in result.reason
    actions.clear()
    arm.until(lambda: len(actions) > 2)
    assert actions[-1] == first
    names = ["model"]
    assert (
        arm.call(GetParameters, "get_parameters", names=names).values[0].string_value
        == "FetchReach"
    )

    assert arm.set_model(untrained("FetchReach")).successful
    arm.until(lambda: actions[-1] != first and arm.moving())


def test_another_task_is_served_after_a_cleanup(ros):
    arm, widths = StillFranka(ros), ros.record(Float64, "gripper_width")
    assert arm.transition("cleanup")
    arm.status("not configured")
    assert arm.set_model("HandReach").successful
    assert not arm.transition("configure")
    assert arm.set_model("FetchPickAndPlace").successful
    assert arm.transition("configure")
    arm.drive()
    arm.until(lambda: widths)
    assert arm.transition("shutdown")
    arm.until(lambda: not arm.moving())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tool_speed", "toolspeed", "did you mean tool_speed?"),
        ("/servo_", "/my servo_", "ROS name"),
    ],
)
def test_a_bad_profile_is_one_line(ros, tmp_path, old, new, message):
    profile = tmp_path / "bad.yaml"
    profile.write_text((SHIPPED / "ur_servo.yaml").read_text().replace(old, new))
    process = ros.start("policy_server", robot=profile)
    assert ros.finish(process) == 2
    (line,) = process.output().splitlines()
    assert message in line
