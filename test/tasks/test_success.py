import numpy as np
import pytest
import torch

from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.sim.stock import make_stock
from qrher_ros.tasks import rotations
from qrher_ros.tasks.catalog import find_task

ROWS = 400


def near_misses(task, rng):
    """Pairs of achieved and desired goals on both sides of the tolerance."""
    if task.goal_size != 7:
        achieved = rng.uniform(0, 1, (ROWS, task.goal_size))
        return achieved, achieved + rng.normal(
            0, {3: 0.03, 15: 0.0026}[task.goal_size], achieved.shape
        )
    position = rng.uniform(0, 1, (ROWS, 3))
    turn = rotations.from_axis_angle(rng.normal(size=(ROWS, 3)), rng.uniform(-6.2, 6.2, ROWS))
    nudge = rotations.from_axis_angle(rng.normal(size=(ROWS, 3)), rng.uniform(0, 0.14, ROWS))
    wanted = rotations.multiply(nudge, turn)
    if task.shape == "Pen":
        spin = rotations.from_axis_angle(np.array([0, 0, 1.0]), rng.uniform(-3, 3, ROWS))
        wanted = rotations.multiply(wanted, spin)
    wanted[::5] *= -1
    offset = rng.normal(0, task.position_tolerance / 2, position.shape)
    return np.hstack([position, turn]), np.hstack([position + offset, wanted])


@pytest.mark.parametrize(
    "name",
    [
        "FetchPush",
        "HandReach",
        "HandManipulateBlockRotateXYZ",
        "HandManipulateEggFull",
        "HandManipulatePenRotate",
        "HandManipulatePenFull",
    ],
)
def test_batched_success_equals_gymnasiums_single_calls(name):
    task = find_task(name)
    env = make_stock(task)
    achieved, goal = near_misses(task, np.random.default_rng(0))
    expected = [env.compute_reward(a, g, {}) == 0 for a, g in zip(achieved, goal, strict=True)]
    assert 0.1 < np.mean(expected) < 0.9
    assert task.success(achieved, goal).tolist() == expected
    as_replay_holds_them = torch.tensor(achieved).float(), torch.tensor(goal).float()
    assert task.success(*as_replay_holds_them).tolist() == expected


@pytest.mark.parametrize("name", ["HandManipulateBlockFull", "HandManipulatePenRotate"])
def test_what_was_achieved_is_always_a_goal_that_is_met(name):
    task = find_task(name)
    achieved, _ = near_misses(task, np.random.default_rng(1))
    assert task.success(achieved, task.aligned_goal(achieved, achieved)).all()


def test_a_pen_pose_is_not_always_its_own_goal_without_aligning():
    task = find_task("HandManipulatePenRotate")
    achieved, _ = near_misses(task, np.random.default_rng(1))
    assert not task.success(achieved, achieved).all()


@pytest.mark.parametrize("name", ["FetchSlide", "HandReach", "HandManipulateEggFull"])
def test_sampled_goals_lie_in_the_box_that_the_server_accepts(name):
    task = find_task(name)
    worlds = BatchedWorlds(task, 100)
    goals = worlds.reset(np.random.default_rng(0)).desired_goal
    points = (goals if task.goal_is_points else goals[:, :3]).reshape(-1, 3)
    low, high = task.goal_box
    assert ((low < points) & (points < high)).all()
