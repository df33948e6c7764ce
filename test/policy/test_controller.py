import numpy as np
import pytest
from rigs import Rig, is_command, is_stop

from qrher_ros.errors import UserError
from qrher_ros.policy.limits import VELOCITY_PER_STEP
from qrher_ros.policy.runtime import Policy
from qrher_ros.tasks.task import Command


@pytest.fixture(scope="module")
def shared():
    return Rig("FetchReach", "fetch")


@pytest.fixture
def arm(shared):
    shared.controller.deactivate()
    shared.controller.activate()
    shared.worlds.goal[0] = 1.5, 0.9, 0.7
    return shared


def speed(motion):
    return np.linalg.norm(motion.tool.velocity)


@pytest.mark.parametrize("rate", [25, 30, 125, 1000])
def test_commands_come_at_25_hz_whatever_the_rate_of_readings(arm, rate):
    arm.tick()
    joints, start, commands = arm.readings()["joint_states"], arm.steady, 0
    for i in range(1, 4 * rate + 1):
        arm.steady = start + (i + arm.rng.uniform(0, 0.1)) / rate
        commands += is_command(arm.send("joint_states", *joints))
    assert commands == pytest.approx(100, abs=1)


def test_publishers_whose_clocks_differ_do_not_raise_the_rate(arm):
    arm.tick(seconds=1, without=["joint_states"])
    joints, commands = np.array(arm.readings()["joint_states"], dtype=object), 0
    for _ in range(200):
        arm.steady += 0.01
        for part, lag in ((joints[:, :8], 0), (joints[:, 8:], 0.15)):
            commands += is_command(arm.send("joint_states", *part, stamp=arm.time - lag))
    assert commands == pytest.approx(50, abs=1)


def test_it_eases_in_to_the_speed_limit(arm):
    speeds = [speed(arm.tick()) for _ in range(30)]
    assert speeds == pytest.approx(0.1 * np.minimum(1, np.arange(1, 31) / 25))


def test_an_inactive_controller_does_nothing_and_activation_forgets_the_goal(arm):
    assert is_command(arm.tick())
    assert speed(arm.controller.deactivate()) == 0
    assert arm.tick() is None
    arm.controller.activate()
    assert arm.tick(without=["goal"]) is None
    assert arm.controller.problem == "goal is missing"
    assert is_command(arm.tick())


def test_a_fault_holds_a_real_robot_until_it_is_resumed_with_a_new_goal(arm):
    for _ in range(30):
        arm.tick()
    arm.steady += 0.21
    assert is_stop(arm.controller.watch())
    assert [arm.tick(), arm.controller.watch(), arm.controller.problem] == [None, None, ""]
    assert "joint_states is older than 0.2 s" in arm.controller.fault
    arm.controller.resume()
    assert arm.tick(without=["goal"]) is None
    assert speed(arm.tick()) == pytest.approx(0.004)


def test_a_goal_does_not_wait_long_for_readings(arm):
    for _ in range(30):
        arm.tick(without=["joint_states"])
        arm.controller.watch()
    assert arm.tick() is None
    assert "joint_states is missing" in arm.controller.fault


def test_waiting_for_a_good_goal_is_no_fault(arm):
    for _ in range(50):
        assert arm.tick(goal=[[9, 9, 9], "base_link"]) is None
    assert is_command(arm.tick())


def test_a_stamp_in_the_future_is_a_fault(arm):
    arm.tick()
    assert is_stop(arm.send("joint_states", *arm.readings()["joint_states"], stamp=arm.time + 1))
    assert "joint_states is stamped in the future" in arm.controller.fault


@pytest.mark.parametrize("jump", [-5, 5])
def test_a_clock_jump_stops_a_real_robot(arm, jump):
    arm.tick()
    arm.offset += jump
    assert is_stop(arm.tick(seconds=0))
    assert arm.controller.fault == f"the clock jumped by {jump:+.2f} s"


def test_a_clock_jump_costs_a_simulated_robot_its_goal():
    rig = Rig("FetchReach")
    rig.tick()
    rig.offset -= 50
    assert is_stop(rig.controller.watch())
    assert rig.tick(without=["goal"]) is None
    assert is_command(rig.tick())


def test_a_clock_that_stands_still_stops_the_robot(arm):
    arm.tick()
    for _ in range(7):
        arm.offset -= 0.04
        assert arm.tick() is None
    assert is_stop(arm.controller.watch())
    assert arm.controller.fault == "the stamps of joint_states do not advance"


def test_a_tool_that_is_forced_round_is_a_fault():
    rig = Rig("FetchReach", "ur_servo")
    for angle in (0, 0.2, 0.4):
        pose = [0.5, 0, 0.2, np.sin(angle / 2), np.cos(angle / 2), 0, 0]
        motion = rig.tick(tool_pose=[pose, "base_link"])
        assert is_command(motion) == (angle < 0.3)
    assert "turned by 0.40 rad" in rig.controller.fault


def test_a_stop_holds_the_hand_where_it_last_soundly_was():
    rig = Rig("HandReach", "shadow_hand")
    for _ in range(5):
        rig.worlds.step(np.full((1, 20), 0.3))
        rig.tick()
    measured = dict(zip(*rig.readings()["joint_states"][:2], strict=True))
    stop = rig.tick(joint_states=[["rh_FFJ3"], [np.nan], []])
    assert is_stop(stop)
    held = dict(zip(rig.controller.joints.names, stop.joints, strict=True))
    assert held == pytest.approx(measured, abs=0.02)


def test_a_gripper_keeps_its_grip_through_a_stop():
    rig = Rig("FetchPickAndPlace", "franka_servo")
    for _ in range(30):
        set_points = rig.tick().joints
    assert set_points.min() > 0.01  # away from the fingers, which stand shut
    assert rig.controller.pause().joints is None
    assert rig.tick().joints == pytest.approx(set_points, abs=1e-4)


def test_a_policy_is_swapped_only_for_one_of_its_task(untrained):
    rig, other = Rig("FetchReach"), Policy.load(untrained("FetchReach"))
    with pytest.raises(UserError, match="for FetchPush, not FetchReach"):
        rig.controller.swap(Policy.load("FetchPush"))
    before = rig.tick().decision
    rig.controller.swap(other)
    assert rig.tick().decision.action == pytest.approx(other.act(*before.seen))
    assert before.action != pytest.approx(other.act(*before.seen), abs=0.01)


@pytest.mark.parametrize("robot", ["fetch", "ur_servo", "franka_servo"])
def test_an_arm_that_follows_its_twists_reaches_the_goal(robot):
    rig = Rig("FetchReach", robot)
    rig.worlds.goal[0] = 1.25, 0.85, 0.6
    for _ in range(80):
        velocity = rig.inputs.frame.vectors_to_world(rig.tick().tool.velocity)
        rig.worlds.execute(Command(velocity[None] / VELOCITY_PER_STEP, np.empty((1, 0))))
    assert rig.task.success(*rig.worlds.observe()[1:])


def test_a_goal_that_is_expected_to_take_too_long_is_declined_before_any_motion():
    rig = Rig("FetchReach", "fetch", max_steps=4.5)
    here = rig.worlds.state.points[0]
    rig.worlds.goal[0] = here + 0.15
    assert [rig.tick(), rig.tick(without=["goal"]), rig.controller.watch()] == [None] * 3
    assert rig.controller.problem.startswith("goal is declined: it is expected to take")
    rig.worlds.goal[0] = here + 0.01
    assert is_command(rig.tick())
    for _ in range(6):  # an accepted goal is not judged again, however far the tool is taken
        rig.worlds.step(np.array([[0.0, 1, 1, 0]]))
        assert is_command(rig.tick())
    rig.worlds.goal[0, 0] += 0.01
    assert is_stop(rig.tick())


def test_a_threshold_needs_a_critic(untrained):
    rig = Rig("FetchReach", max_steps=50)
    with pytest.raises(UserError, match="holds no critic"):
        rig.controller.swap(Policy.load(untrained("FetchReach")))
    assert is_command(rig.tick())
