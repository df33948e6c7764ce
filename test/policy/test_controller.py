import numpy as np
import pytest

from qrher_ros.errors import UserError
from qrher_ros.policy.controller import Controller
from qrher_ros.policy.readings import Fault, Moment
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.tasks import rotations


class Rig:
    """A controller that is fed a simulated robot's readings by hand."""

    def __init__(self, path):
        self.controller = Controller(Policy.load(path), timeout=0.2)
        self.task, self.rng = self.controller.task, np.random.default_rng(0)
        self.worlds = BatchedWorlds(self.task, 1)
        self.worlds.reset(self.rng)
        self.step()

    def step(self):
        return self.worlds.step(self.rng.uniform(-1, 1, (1, self.task.action_size)))

    def feed(self, time=0.0, without=(), sign=1):
        state, controller, at = self.worlds.state, self.controller, Moment(time, time)
        flip = np.array([1, 1, 1, sign, sign, sign, sign])
        if "joints" not in without:
            position, velocity = state.joint_position[0], state.joint_velocity[0]
            controller.joints.update(self.task.joint_names, position, velocity, at)
        if "goal" not in without:
            goal = self.worlds.goal[0]
            controller.goal.update(goal * flip if len(goal) == 7 else goal, "world", at)
        if self.task.object_name and "pose" not in without:
            controller.object.update_pose(state.object_pose[0] * flip, "world", at)
        if self.task.object_name and "twist" not in without:
            controller.object.twist.update(state.object_twist[0], "world", at)
        return controller


@pytest.fixture
def rig(untrained):
    return Rig(untrained("FetchPush"))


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
    for step in range(20):
        expected = rig.step().observation
        built = rig.feed(step).decide(step).seen.observation
        if rig.task.goal_size == 7:
            expected[:, 57:] *= np.sign(expected[:, 57:58])
        np.testing.assert_allclose(built, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    "name", ["FetchPush", "HandManipulateBlockFull", "HandManipulatePenRotate"]
)
def test_a_quaternions_sign_never_changes_the_action(untrained, name):
    rig = Rig(untrained(name))
    plus, minus = (rig.feed(sign=sign).decide(0.0).action for sign in (1, -1))
    np.testing.assert_array_equal(plus, minus)


def test_joints_merge_by_name_in_any_order_among_others(rig):
    expected = rig.feed().decide(0.0).action
    names, state, at = rig.task.joint_names, rig.worlds.state, Moment(1.0, 1.0)
    controller = rig.feed(1.0, without=["joints"])
    for part in ([9, 3, 0], [8, 1, 2, 7, 6, 5, 4]):
        position, velocity = state.joint_position[0, part], state.joint_velocity[0, part]
        part_names = ["wheel", *(names[i] for i in part)]
        assert controller.joints.update(part_names, [np.nan, *position], [0, *velocity], at)
    assert not controller.joints.update(["wheel"], [1.0], [], at)
    np.testing.assert_array_equal(controller.decide(1.0).action, expected)


@pytest.mark.parametrize("velocity", [[], [np.nan] * 10])
def test_absent_joint_velocities_are_estimated(rig, velocity):
    joints, names = rig.controller.joints, rig.task.joint_names
    joints.update(names, [0.1] * 10, velocity, Moment(5.0, 0.0))
    assert joints.read(0.0)[1] == pytest.approx([0] * 10)
    joints.update(names, [0.2] * 10, velocity, Moment(5.04, 0.1))
    assert joints.read(0.1)[1] == pytest.approx([2.5] * 10)


def test_an_absent_object_twist_is_estimated(rig):
    tracked, tilted = rig.controller.object, rotations.from_euler(np.array([1.0, 0.5, 3.1]))
    turned = rotations.multiply(rotations.from_euler(np.array([0, 0, 0.2])), tilted)
    tracked.update_pose([1, 2, 3, *tilted], "world", Moment(0.0, 0.0))
    tracked.update_pose([1.01, 2, 3, *-turned], "world", Moment(0.1, 0.1))
    assert tracked.read(0.1)[1] == pytest.approx([0.1, 0, 0, 0, 0, 2])


@pytest.mark.parametrize(
    ("absent", "message"),
    [("joints", "joint_states is missing torso"), ("goal", "goal is"), ("pose", "object_pose is")],
)
def test_a_missing_input_is_a_fault(rig, absent, message):
    with pytest.raises(Fault, match=message):
        rig.feed(without=[absent]).decide(0.0)


def test_one_stale_joint_or_pose_is_a_fault_but_goals_keep(rig):
    controller, names = rig.feed(), rig.task.joint_names
    controller.check(0.2)
    controller.joints.update(names[1:], [0.0] * 9, [], Moment(1.0, 1.0))
    with pytest.raises(Fault, match=r"older than 0\.2 s for torso_lift_joint$"):
        controller.decide(1.0)
    with pytest.raises(Fault, match="object_pose is older"):
        rig.feed(1.0, without=["pose", "goal"]).decide(1.0)
    assert rig.feed(9.0, without=["goal"]).decide(9.0).action.shape == (1, 4)


AT = Moment(0.0, 0.0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda c: c.joints.update(["elbow_flex_joint"], [np.nan], [], AT), "finite.*elbow"),
        (lambda c: c.joints.update(["elbow_flex_joint"], [0.0], [np.inf], AT), "finite.*elbow"),
        (lambda c: c.joints.update(["elbow_flex_joint"], [], [], AT), "finite.*elbow"),
        (lambda c: c.goal.update([1.3, np.nan, 0.5], "world", AT), "goal is not finite"),
        (lambda c: c.goal.update([1.3, 0.7, 0.5], "map", AT), "goal is in frame 'map'"),
        (lambda c: c.goal.update([0.0, 0.0, 0.0], "world", AT), "outside the workspace"),
        (lambda c: c.goal.update([1.3, 0.7], "world", AT), "2 coordinates"),
        (lambda c: c.object.update_pose([1, 1, 1, 0, 0, 0, 0], "world", AT), "quaternion"),
        (lambda c: c.object.twist.update([np.inf] * 6, "world", AT), "object_twist is not"),
    ],
)
def test_a_bad_input_is_a_fault_until_a_good_one_comes(rig, spoil, message):
    controller = rig.feed()
    spoil(controller)
    for call in (controller.decide, controller.check):
        with pytest.raises(Fault, match=message):
            call(0.0)
    assert np.isfinite(rig.feed().decide(0.0).action).all()


@pytest.mark.parametrize("rate", [25, 30, 125, 1000])
def test_commands_come_at_25_hz_whatever_the_rate_of_readings(rig, rate):
    stamps = 100 + np.arange(10 * rate) / rate + rig.rng.uniform(0, 0.1 / rate, 10 * rate)
    assert sum(map(rig.controller.due, stamps)) == pytest.approx(250, abs=1)
    assert rig.controller.due(3.0)  # the clock jumped back


def test_stopping_stills_the_tool_and_holds_the_hand(untrained):
    arm = Rig(untrained("FetchPickAndPlace")).feed().stop()
    assert (arm.tool_step.tolist(), arm.joint_targets.size) == ([[0, 0, 0]], 0)

    rig = Rig(untrained("HandReach"))
    controller = rig.feed()
    controller.joints.update(["FFJ2"], [np.nan], [], AT)
    held = dict(zip(rig.task.commanded_joints, controller.stop().joint_targets[0], strict=True))
    measured = dict(zip(rig.task.joint_names, rig.worlds.state.joint_position[0], strict=True))
    assert held == pytest.approx({name: measured[name] for name in held}, abs=0.02)


def test_touch_tasks_are_refused(untrained):
    with pytest.raises(UserError, match=r"touch sensors.*use HandManipulateEgg$"):
        Controller(Policy.load(untrained("HandManipulateEgg_BooleanTouchSensors")), 0.2)
