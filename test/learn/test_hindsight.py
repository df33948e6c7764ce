import numpy as np
import pytest
import torch
from toys import CPU, Point

from qrher_ros.errors import UserError
from qrher_ros.learn.hindsight import HindsightSampler
from qrher_ros.learn.inputs import Features
from qrher_ros.learn.replay import Replay
from qrher_ros.learn.settings import Settings
from qrher_ros.tasks.problem import Episodes

STEPS = Point.episode_steps


def numbered(numbers, moving=True, length=STEPS, failed=False):
    """Episodes whose columns 0 and 1 say which episode and step each row is."""
    achieved = np.zeros((len(numbers), STEPS + 1, 6))
    achieved[..., 0] = np.array(numbers)[:, None]
    achieved[..., 1] = np.arange(STEPS + 1) * moving
    desired = achieved[:, 0] + (0, -1, 0, 0, 0, 0)
    ending = np.full(len(numbers), length), np.full(len(numbers), failed)
    return Episodes(achieved, achieved, achieved[:, :-1], desired, *ending)


def sample(additions, slots=10, **changes):
    """Rows of observation, goal and the rest, from a replay of raw values."""
    torch.manual_seed(0)
    settings = Settings(
        **{"geometry": False, "trivial_goal_weight": 1.0, "swapped_goals": 0.0} | changes
    )
    replay = Replay(Point(), STEPS, slots * STEPS, CPU.device)
    for episodes in additions:
        replay.add(episodes)
    batch = HindsightSampler(Point(), replay, Features(Point(), settings), settings)(8000)
    return batch.inputs[:, :6], batch.inputs[:, 6:], batch


def test_transitions_are_consecutive_and_goals_stay_in_their_episode_when_replay_wraps():
    now, goal, batch = sample([numbered([0, 1, 2]), numbered([3, 4, 5]), numbered([6])], slots=4)
    assert set(now[:, 0].tolist()) == {3, 4, 5, 6}
    assert (batch.action == now).all()
    assert (batch.next_inputs[:, 1] == now[:, 1] + 1).all()
    assert (batch.next_inputs[:, 6:] == goal).all()
    assert (goal[:, 0] == now[:, 0]).all()


def test_hindsight_goals_come_later_and_at_the_set_share():
    now, goal, batch = sample([numbered([0, 1])], hindsight=0.6)
    relabelled = goal[:, 1] >= 0
    assert relabelled.float().mean() == pytest.approx(0.6, abs=0.02)
    assert (goal[relabelled, 1] > now[relabelled, 1]).all()
    assert set(goal[relabelled & (now[:, 1] == 0), 1].tolist()) == set(range(1, STEPS + 1))
    assert (batch.reward[:, 0] == torch.where(goal[:, 1] == now[:, 1] + 1, 0, -1)).all()


def test_the_initial_goal_is_kept_beside_the_relabelled_one():
    now, _, batch = sample([numbered([0, 1, 2])], hindsight=1.0, candidates=3)
    assert batch.initial_goals.shape[1] == 4
    assert (batch.initial_goals[:, 0, 0] == now[:, 0]).all()
    assert (batch.initial_goals[..., 1] == -1).all()
    assert set(batch.initial_goals[now[:, 0] == 0, 1:, 0].flatten().tolist()) == {0, 1, 2}


def test_trivial_goals_are_drawn_at_their_weight():
    episodes = [numbered([0]), numbered([1, 2, 3, 4], moving=False)]
    now, _, _ = sample(episodes, hindsight=1.0, trivial_goal_weight=0.05)
    assert (now[:, 0] == 0).float().mean() == pytest.approx(1 / (1 + 4 * 0.05), abs=0.02)


def test_swapped_goals_come_from_any_episode():
    now, goal, _ = sample([numbered([0, 1])], hindsight=0.0, swapped_goals=0.5)
    assert (goal[:, 0] != now[:, 0]).float().mean() == pytest.approx(0.25, abs=0.02)


def test_nothing_is_drawn_from_past_an_early_end_and_only_a_failure_is_final():
    episodes = [numbered([0], length=3), numbered([1], length=5, failed=True)]
    now, goal, batch = sample(episodes, hindsight=1.0, gamma=0.9)
    assert [goal[now[:, 0] == episode, 1].max() for episode in (0, 1)] == [3, 5]
    fatal = (now[:, 0] == 1) & (now[:, 1] == 4)
    assert batch.reward[fatal].unique().tolist() == pytest.approx([-10])
    assert batch.reward[~fatal].unique().tolist() == [-1, 0]


def test_a_replay_larger_than_memory_is_refused():
    with pytest.raises(UserError, match=r"replay_size needs .* GB"):
        Replay(Point(), STEPS, 10**12, CPU.device)


def test_under_a_delay_the_actions_on_their_way_come_with_each_transition():
    now, _, batch = sample([numbered([1, 2])], action_delay=0.08)
    for ago, action in zip((2, 1, 0), batch.action.split(6, 1), strict=True):
        sent = now[:, 1] >= ago
        assert (action[sent, :2] == now[sent, :2] - torch.tensor([0, ago])).all()
        assert not action[~sent].any()
