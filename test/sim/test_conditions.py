import numpy as np
import pytest

from qrher_ros.errors import UserError
from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.sim.conditions import Conditions, Link, LinkedWorlds
from qrher_ros.sim.problems import find_problem
from qrher_ros.tasks.task import CONTROL_PERIOD


def test_the_tool_moves_at_the_speed_limit_in_any_direction():
    worlds = BatchedWorlds(find_problem("FetchReach"), 4, 1)
    worlds.reset(np.random.default_rng(0))
    action = np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 1, 0], [-1, 1, 1, 0.0]])
    action = Conditions(speed_limit=0.2).scaled(action)
    path = np.array([worlds.step(action).achieved_goal for _ in range(12)])
    speed = np.linalg.norm(np.diff(path[3:], axis=0), axis=2) / CONTROL_PERIOD
    assert speed == pytest.approx(np.full_like(speed, 0.2), rel=0.1)


def test_only_a_fast_tool_is_slowed_and_actions_arrive_late():
    conditions = Conditions(speed_limit=0.40625, action_delay=0.08)  # half of the top speed
    link = Link(find_problem("FetchPush"), conditions, np.random.default_rng(0))
    sent = [[0.6, 0.8, 0, 1], [0.1, 0, 0, -1], [0, 0, 0, 0], [0, 0, 0, 0]]
    done = [link.send(conditions.limited(np.array(action, dtype=float))) for action in sent]
    expected = [[0, 0, 0, 0], [0, 0, 0, 0], [0.3, 0.4, 0, 1], [0.1, 0, 0, -1]]
    np.testing.assert_allclose(done, expected)


def test_noise_reaches_every_part_that_holds_a_position():
    true = BatchedWorlds(find_problem("FetchPush"), 100, 1)
    seen = LinkedWorlds(true.task, true, Conditions(observation_noise=0.002)).reset(
        np.random.default_rng(0)
    )
    error = seen.observation - true.observe().observation
    assert error[:, :6].std() == pytest.approx(0.002, rel=0.1)
    np.testing.assert_allclose(error[:, 6:9], error[:, 3:6] - error[:, :3], atol=1e-12)
    assert (seen.achieved_goal == seen.observation[:, 3:6]).all()
    assert not error[:, 9:].any()


def test_longer_episodes_leave_the_shared_task_alone():
    assert Conditions(episode_steps=70).applied(find_problem("FetchPush")).episode_steps == 70
    assert find_problem("FetchPush").episode_steps == 50


@pytest.mark.parametrize(
    ("task", "values", "message"),
    [
        ("HandReach", {"speed_limit": 0.2}, "only the Fetch tasks"),
        ("FetchPush", {"action_delay": 0.05}, "multiple of the control period"),
        ("gymnasium_robotics:PointMaze_UMaze-v3", {"action_delay": 0.04}, "have action_delay 0.04"),
    ],
)
def test_conditions_that_a_task_cannot_have_are_refused(task, values, message):
    with pytest.raises(UserError, match=message):
        Conditions(**values).applied(find_problem(task))
