import math

import numpy as np
import pytest
import torch
from toys import final_success, point_training

from qrher_ros.errors import UserError
from qrher_ros.learn.curriculum import proximity_weight, select_curriculum
from qrher_ros.learn.presets import BASELINE, resolve


def brute_force(goals, desired, weight, lots):
    """Greedy selection that works out the whole objective anew for every candidate."""
    everyone = range(len(goals))
    distance = np.linalg.norm(goals[:, None] - goals, axis=-1)
    neighbour = [min(set(everyone) - {i}, key=distance[i].__getitem__) for i in everyone]
    scale = distance[everyone, neighbour].mean()

    def similarity(i, j):
        return math.exp(-((distance[i, j] / scale) ** 2)) if j == neighbour[i] else 0.0

    def objective(chosen):
        diversity = sum(max(similarity(i, j) for j in chosen) for i in everyone)
        return diversity - weight * sum(np.linalg.norm(goals[j] - desired[j]) for j in chosen)

    chosen = []
    for place in lots:
        drawn = sorted(set(everyone) - set(chosen), key=place.__getitem__)[-3:]
        chosen.append(max(drawn, key=lambda j: objective([*chosen, j])))
    return chosen


@pytest.mark.parametrize("weight", [0.01, 1.0, 1e6])
def test_chers_selection_equals_brute_force(weight):
    rng = np.random.default_rng(0)
    (goals, desired), lots = rng.normal(size=(2, 2, 48, 3)), rng.random((24, 2, 48))
    kept = select_curriculum(*map(torch.tensor, (goals, desired, weight, lots)))
    assert kept.tolist() == [brute_force(goals[g], desired[g], weight, lots[:, g]) for g in (0, 1)]


def test_equal_goals_and_a_long_run_still_give_distinct_candidates():
    assert proximity_weight(10_000) == pytest.approx(1.0001**10_000)
    goals, weight = torch.zeros(1, 128, 3), torch.tensor(proximity_weight(10**10))
    desired = torch.arange(128.0)[None, :, None].expand_as(goals)
    lots = torch.rand(64, 1, 128, generator=torch.Generator().manual_seed(0))
    kept = select_curriculum(goals, desired, weight, lots)[0].tolist()
    assert len(set(kept)) == 64
    assert np.mean(kept) < 50  # the nearer ones; chance gives 63.5


@pytest.mark.parametrize("algorithm", ["her", "cher"])
def test_a_baseline_learns_the_toy_without_the_initial_goal(algorithm):
    training = point_training(algorithm=algorithm, batch_size=100, **BASELINE)
    assert final_success(training) >= 0.9
    assert not training.learner.critic.goal_weights.any()


def test_a_baselines_loss_is_the_squared_error_however_large():
    training = point_training(algorithm="her", kappa=0.1, **BASELINE)
    training.play_round()
    batch = training.learner.sample(2)
    predicted = training.learner.critic_loss(batch, torch.zeros(2, 1))[1]
    target = predicted + torch.tensor([[3.0], [-1.0]])
    assert training.learner.critic_loss(batch, target)[0].item() == pytest.approx(5)


def test_the_three_differ_only_in_the_critic():
    qrher, her, cher = (
        resolve({"preset": "paper", "algorithm": name}).portable().items()
        for name in ("qrher", "her", "cher")
    )
    assert dict(her - qrher) == {"algorithm": "her", "quantiles": 1, "candidates": 0}
    assert dict(cher - her) == {"algorithm": "cher"}
    with pytest.raises(UserError, match="algorithm her has quantiles 1; got 20"):
        resolve({"algorithm": "her", "quantiles": 20})
