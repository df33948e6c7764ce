import numpy as np
import pytest
from rigs import Rig, is_command, is_stop

from qrher_ros.errors import UserError
from qrher_ros.policy.frames import Frame
from qrher_ros.policy.profile import Placement, Profile
from qrher_ros.tasks import rotations


@pytest.fixture(scope="module")
def shared():
    return Rig("FetchPush")


@pytest.fixture
def rig(shared):
    shared.controller.deactivate()
    shared.controller.activate()
    return shared


# Where Gymnasium's positions lag the joints by a substep, kinematics is that much ahead of it.
@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("FetchReach", 1e-5),
        ("FetchPush", 1e-5),
        ("FetchSlide", 1e-5),
        ("FetchPickAndPlace", 2e-3),
        ("HandReach", 3e-3),
        ("HandManipulateEggFull", 1e-9),
    ],
)
def test_the_observation_from_joint_readings_is_the_one_trained_on(untrained, name, tolerance):
    rig = Rig(untrained(name))
    for _ in range(20):
        expected = rig.shake().observation
        built = rig.tick().decision.seen.observation
        if rig.task.goal_size == 7:
            expected[:, 57:] *= np.sign(expected[:, 57:58])
        np.testing.assert_allclose(built, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "robot"),
    [
        ("FetchPush", "ur_servo"),
        ("HandManipulateBlockFull", "sim"),
        ("HandManipulatePenRotate", "shadow_hand"),
    ],
)
def test_a_quaternions_sign_never_changes_the_action(untrained, name, robot):
    rig, actions = Rig(untrained(name), robot), []
    poses = {k: v for k, v in rig.readings().items() if len(v) == 2 and len(v[0]) == 7}
    for sign in (1, 1, -1, 1):
        flip = np.array([1, 1, 1, sign, sign, sign, sign])
        flipped = {topic: [pose * flip, frame] for topic, (pose, frame) in poses.items()}
        actions.append(rig.tick(without=["object_twist"], **flipped).decision.action)
    np.testing.assert_allclose(actions[1:], actions[:-1], rtol=0, atol=1e-6)


def test_joints_merge_by_name_in_any_order_among_others(rig):
    expected = rig.tick().decision.action
    names, position, velocity = map(np.array, rig.readings()["joint_states"])
    rig.controller.activate()
    rig.tick(without=["joint_states"])
    for part in ([9, 3, 0], [8, 1, 2, 7, 6, 5, 4]):
        rig.steady += 0.04
        message = ["wheel", *names[part]], [np.nan, *position[part]], [0, *velocity[part]]
        motion = rig.send("joint_states", *message)
    np.testing.assert_array_equal(motion.decision.action, expected)
    assert rig.tick(joint_states=[["wheel"], [1.0], []]) is None


@pytest.mark.parametrize("velocity", [[], [np.nan] * 10])
def test_absent_joint_velocities_are_estimated(rig, velocity):
    for position, expected in ((0.1, 0), (0.2, 2.5)):
        rig.tick(joint_states=[rig.task.joint_names, [position] * 10, velocity])
        assert rig.inputs.joints.read(rig.steady)[1] == pytest.approx([expected] * 10)


def test_fast_noisy_readings_are_differenced_over_a_longer_span(rig):
    for i in range(100):
        x = 0.5 * i / 1000 + 0.001 * (-1) ** i  # 0.5 a second; step to step, 2 of noise
        joints, pose = [rig.task.joint_names, [x] * 10, []], [[x, 0, 0, 1, 0, 0, 0], "world"]
        rig.tick(seconds=0.001, joint_states=joints, object_pose=pose)
    assert rig.inputs.joints.read(rig.steady)[1][0] == pytest.approx(0.5, abs=0.14)
    assert rig.inputs.object.twist[0] == pytest.approx(0.5, abs=0.14)


def test_an_absent_object_twist_is_estimated(rig):
    tilted = rotations.from_euler(np.array([1.0, 0.5, 3.1]))
    turned = rotations.multiply(rotations.from_euler(np.array([0, 0, 0.2])), tilted)
    for pose in ([1, 2, 3, *tilted], [1.01, 2, 3, *-turned]):
        rig.tick(without=["object_twist"], seconds=0.1, object_pose=[pose, "world"])
    assert rig.inputs.read(rig.steady)[0].object_twist[0] == pytest.approx([0.1, 0, 0, 0, 0, 2])


def test_a_reading_that_was_overtaken_is_dropped(rig):
    rig.tick()
    rig.send("joint_states", rig.task.joint_names, [0.0] * 10, [], stamp=rig.time - 0.01)
    rig.send("object_pose", [0, 0, 0, 1, 0, 0, 0], "world", stamp=rig.time - 0.01)
    state, _ = rig.inputs.read(rig.steady)
    assert state.joint_position == pytest.approx(rig.worlds.state.joint_position)
    assert state.object_pose == pytest.approx(rig.worlds.state.object_pose)


def test_all_that_is_missing_is_named(rig):
    rig.send("joint_states", rig.task.joint_names[2:], [0.0] * 8, [])
    assert rig.controller.problem == (
        "joint_states is missing torso_lift_joint, shoulder_pan_joint;"
        " object_pose is missing; goal is missing"
    )


def test_one_stale_joint_or_pose_is_a_fault_but_goals_keep(rig):
    rig.tick()
    assert is_stop(rig.tick(seconds=1, joint_states=[rig.task.joint_names[1:], [0.0] * 9, []]))
    assert rig.controller.problem == "joint_states is older than 0.2 s for torso_lift_joint"
    assert rig.tick(without=["object_pose", "goal"], seconds=1) is None
    assert rig.controller.problem == "object_pose is older than 0.2 s"
    assert is_command(rig.tick(without=["goal"], seconds=9))


@pytest.mark.parametrize(
    ("topic", "message", "problem"),
    [
        ("joint_states", [["elbow_flex_joint"], [np.nan], []], "no finite value for elbow"),
        ("joint_states", [["elbow_flex_joint"], [0.0], [np.inf]], "no finite value for elbow"),
        ("joint_states", [["elbow_flex_joint"], [], []], "no finite value for elbow"),
        ("joint_states", [["elbow_flex_joint"], [1e30], []], "far out of range for elbow"),
        ("goal", [[1.3, np.nan, 0.5], "world"], "goal is not finite"),
        ("goal", [[1.3, 0.7, 0.5], "map"], "goal is in frame 'map', not 'world'"),
        ("goal", [[0.0, 0.0, 0.0], "world"], "outside the workspace"),
        ("goal", [[1.3, 0.7], "world"], "2 coordinates"),
        ("object_pose", [[1, 1, 1, 0, 0, 0, 0], "world"], "quaternion of length 0"),
        ("object_pose", [[1e300, 1, 1, 1, 0, 0, 0], "world"], "object_pose is far too large"),
        ("object_twist", [[np.inf] * 6, "world"], "object_twist is not finite"),
    ],
)
def test_a_bad_input_stops_a_simulated_robot_until_a_good_one_comes(rig, topic, message, problem):
    rig.tick()
    assert is_stop(rig.tick(**{topic: message}))
    assert problem in rig.controller.problem
    assert rig.controller.watch() is None
    assert problem in rig.controller.problem
    assert is_command(rig.tick())


@pytest.mark.parametrize(
    ("topic", "values", "problem"),
    [
        ("goal", [0.8, 0, 0.1], "goal is outside the workspace: x is 0.80 m in 'base_link'"),
        ("object_pose", [0.5, 0, -0.4, 1, 0, 0, 0], "object_pose is outside the workspace: z"),
        ("tool_pose", [-0.5, 0, 0.02, 0, 1, 0, 0], "tool_pose is outside the workspace: x"),
        ("tool_pose", [0.5, 0, 0.1, 0, 1, 0, 0], "0.10 m above the table; pushing starts below"),
    ],
)
def test_a_real_robot_does_not_start_on_what_is_out_of_place(topic, values, problem):
    rig = Rig("FetchPush", "ur_servo")
    assert rig.tick(**{topic: [values, "base_link"]}) is None
    assert problem in rig.controller.problem


def test_a_joint_in_degrees_is_a_fault():
    rig = Rig("HandReach", "shadow_hand")
    rig.tick()
    assert is_stop(rig.tick(joint_states=[["rh_FFJ3"], [45.0], []]))
    assert rig.controller.fault == "joint_states is far out of range for rh_FFJ3"


def test_a_placement_turns_as_in_a_urdf():
    frame = Frame(np.array([0, 0, 0, 1.0, 0, 0, 0])).child(Placement(rpy=(0.3, 0.5, 0.7)))
    assert rotations.to_euler(frame.quaternion) == pytest.approx([-0.082, 0.571, 0.647], abs=1e-3)


def test_the_grip_point_comes_from_a_tool_pose_in_another_frame_and_an_offset():
    arm = Profile.load("ur_servo").arm.model_copy(update={"tool_offset": (0, 0, 0.1)})
    rig = Rig("FetchReach", "ur_servo", arm=arm)
    for y in (0.1, 0.096):  # `base` is half a turn from base_link; the tool points down
        motion = rig.tick(without=["joint_states"], tool_pose=[[-0.5, y, 0.3, 0, 1, 0, 0], "base"])
    expected = [1.35, 0.654, 0.6, 0, 0, 0, 0.004, 0, 0, 0]
    assert motion.decision.seen.observation[0] == pytest.approx(expected)
    velocity, pose = map(np.array, motion.tool)
    assert pose[:3] == pytest.approx([0.5, -0.096, 0.3] + 0.04 * velocity)
    assert abs(pose[3:]) == pytest.approx([0, 0, 1, 0])


@pytest.mark.parametrize(("name", "x"), [("FetchPush", 0.692), ("FetchSlide", 0.337)])
def test_a_fetchs_base_is_where_its_task_has_it(name, x):
    assert Rig(name, "fetch").inputs.frame.origin == pytest.approx([x, 0.744, 0], abs=1e-3)


def test_touch_tasks_are_refused(untrained):
    with pytest.raises(UserError, match=r"touch sensors.*use HandManipulateEgg$"):
        Rig(untrained("HandManipulateEgg_BooleanTouchSensors"))
