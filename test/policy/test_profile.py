import re
from pathlib import Path

import pytest

from qrher_ros.errors import UserError
from qrher_ros.policy.profile import SHIPPED, Profile
from qrher_ros.tasks.catalog import find_task


def edited(tmp_path, robot, old, new):
    text = (SHIPPED / f"{robot}.yaml").read_text()
    assert old in text
    path = tmp_path / "my robot.yaml"
    path.write_text(text.replace(old, new, 1))
    return path


@pytest.mark.parametrize("robot", ["fetch", "franka_servo", "shadow_hand", "ur_servo"])
def test_profiles_of_hardware_are_cautious(robot):
    profile = Profile.load(robot)
    assert not profile.simulated
    assert profile.ease_in >= 1
    assert profile.hand or profile.arm.tool_speed <= 0.25


def test_the_profiles_in_the_guide_load(tmp_path):
    guide = (Path(__file__).parents[2] / "docs" / "robot.md").read_text()
    (tmp_path / "arm.yaml").write_text(re.search(r"```yaml\n(.*?)```", guide, re.DOTALL)[1])
    assert Profile.load(tmp_path / "arm.yaml").robot_for(find_task("FetchPickAndPlace")).outputs


@pytest.mark.parametrize(
    ("robot", "old", "new", "message"),
    [
        (
            "ur_servo",
            "tool_speed",
            "tool_sped",
            r"arm: unknown key 'tool_sped' \(did you mean tool_speed",
        ),
        ("ur_servo", "topics:", "topic:", "did you mean topics"),
        ("ur_servo", "  tool_pose: /", "  toolpose: /", "did you mean tool_pose"),
        (
            "ur_servo",
            "TwistStamped",
            "TwistStamp",
            "arm.outputs.0.type: .*did you mean TwistStamped",
        ),
        ("ur_servo", "arm:", "frame: base\narm:", 'line 10: found duplicate key "frame"'),
        ("ur_servo", "0.25\n", "\n", "arm.tool_speed: .*valid number; got None"),
        ("ur_servo", "0.25\n", "true\n", "arm.tool_speed: .*valid number; got True"),
        ("ur_servo", "0.25\n", "0,25\n", "arm.tool_speed: .*valid number; got '0,25'"),
        ("ur_servo", "0.25\n", ".inf\n", "arm.tool_speed: .*finite"),
        ("ur_servo", "0.25\n", "-1\n", "arm.tool_speed: .*greater than 0"),
        ("ur_servo", "[0.25, 0.75]", "[0.75, 0.25]", r"arm.workspace.x: must be \[low, high\]"),
        ("ur_servo", "[0.25, 0.75]", "[0,25, 0,75]", "arm.workspace.x: .*at most 2 items"),
        ("ur_servo", "  workspace", "  #", "arm.workspace: is missing"),
        ("ur_servo", "mount:", "#", "mount: is missing"),
        ("ur_servo", "  base:", "  base_link:", "repeats the frame"),
        ("ur_servo", "TwistStamped", "JointState", "needs a TwistStamped or PoseStamped"),
        ("fetch", "GripperWidth", "Float64MultiArray", "list its joints"),
        ("fetch", "parent: base_link", "parent: forearm", "have no forearm"),
        ("shadow_hand", " FFJ3:", " FFJ4:", "unknown joint 'FFJ4'"),
        ("shadow_hand", "name: rh_FFJ3", "name: rh_FFJ4", "joint of .* 'rh_FFJ3'"),
        ("shadow_hand", "[rh_WRJ1,", "[rh_WRJ2,", "'rh_WRJ2' is given twice"),
        ("shadow_hand", "sign: -1", "sign: 2", "hand.joints.FFJ3.sign: .*choose from 1, -1"),
        ("shadow_hand", "follows: FFJ1", "follows: MFJ0", "unknown joint to follow"),
        ("shadow_hand", "rh_wr_traj", "rh_traj", "topic .* is given twice"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, robot, old, new, message):
    with pytest.raises(UserError, match=f"my robot.yaml.*{message}"):
        Profile.load(edited(tmp_path, robot, old, new))


@pytest.mark.parametrize(
    ("robot", "old", "new", "task", "message"),
    [
        ("ur_servo", "", "", "HandReach", "section 'hand'"),
        ("shadow_hand", "", "", "FetchReach", "section 'arm'"),
        ("ur_servo", "", "", "FetchPickAndPlace", "r_gripper_finger_joint, which no output"),
        ("shadow_hand", "[rh_WRJ1, ", "[", "HandReach", "rh_WRJ1, which no output"),
        ("fetch", ", range: [0, 0.05]", "", "FetchPickAndPlace", "needs the range of r_gripper"),
    ],
)
def test_a_robot_that_cannot_do_the_task_is_refused(tmp_path, robot, old, new, task, message):
    with pytest.raises(UserError, match=message):
        Profile.load(edited(tmp_path, robot, old, new)).robot_for(find_task(task))


def test_an_unknown_robot_names_the_nearest():
    with pytest.raises(UserError, match="did you mean ur_servo"):
        Profile.load("ur-servo")
