import numpy as np
import pytest

from qrher_ros.sim.robot import SimulatedRobot
from qrher_ros.tasks.catalog import find_task


def test_a_tool_that_hears_nothing_more_comes_to_rest():
    robot = SimulatedRobot(find_task("FetchReach"), seed=0)
    assert robot.move_tool(np.array([0, 0.03, 0]))
    positions = []
    for _ in range(12):
        robot.step()
        positions.append(robot.worlds.state.points[0, 1])
    assert positions[2] - positions[0] > 0.03
    assert positions[-1] == pytest.approx(positions[-4], abs=1e-3)


def test_joint_targets_go_by_name_and_bad_ones_are_refused():
    robot = SimulatedRobot(find_task("FetchPickAndPlace"), seed=0)
    right, left = robot.worlds.task.commanded_joints
    assert robot.set_joints([left, right], [0.01, 0.04])
    assert not robot.set_joints([left], [0.0])
    assert not robot.set_joints([left, right], [0.0, np.nan])
    assert not robot.move_tool(np.array([np.inf, 0, 0]))
    for _ in range(30):
        robot.step()
    assert robot.worlds.state.joint_position[0, -2:] == pytest.approx([0.04, 0.01], abs=2e-3)
