import numpy as np
import pytest
from rigs import Rig

from qrher_ros.errors import UserError
from qrher_ros.learn.presets import resolve
from qrher_ros.learn.run import train
from qrher_ros.sim.problems import find_problem, make_worlds


def test_a_users_task_trains_exports_and_evaluates(tmp_path):
    small = {"steps": 3000, "batch_size": 64, "validations": 2, "gamma": 0.9}
    outcome = train(resolve({"task": "own_envs:Ledge-v0", "out": str(tmp_path), **small}))
    assert outcome.test.rate >= 0.9
    with pytest.raises(UserError, match="not a Fetch or Hand task"):
        Rig(outcome.policy)


def test_episodes_end_each_in_its_own_time_and_way():
    worlds = make_worlds(find_problem("own_envs:Ledge-v0"), 3)
    seen = worlds.reset(np.random.default_rng(0))
    for _ in range(20):
        homing = ((seen.desired_goal - seen.achieved_goal)[0] * 5).clip(-1, 1)
        seen = worlds.step(np.array([homing, [1, 0], [0, 0]]))
    length, failed, _ = worlds.endings()
    assert length[0] <= 8
    assert length[1] <= 10
    assert length[2] == 20
    assert failed.tolist() == [False, True, False]
    assert 1 < seen.achieved_goal[1, 0] <= 1.2  # it stayed where it fell


def test_point_maze_success_is_its_reward_of_one():
    maze = find_problem("gymnasium_robotics:PointMaze_UMaze-v3")
    assert maze.success(np.zeros((2, 2)), np.array([[0.4, 0], [0.5, 0]])).tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no_such_module:Ledge-v0", "No module named"),
        ("own_envs:Ledgy-v0", "Ledgy"),
        ("own_envs:Endless-v0", "max_episode_steps"),
        ("own_envs:Dense-v0", "must be sparse"),
        ("own_envs:Unbatched-v0", "other values on a batch"),
        ("gymnasium_robotics:HandManipulatePenRotate-v1", "other values on a batch"),
        ("gymnasium:Pendulum-v1", "must be a dict"),
    ],
)
def test_an_unfit_environment_is_refused_with_the_cause(name, message):
    with pytest.raises(UserError, match=message):
        find_problem(name)
