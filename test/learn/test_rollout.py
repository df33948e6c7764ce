import numpy as np
import pytest
import torch
from toys import point_training

from qrher_ros.learn.rollout import frontier_goals


def test_a_frontier_goal_lies_between_the_nearest_achieved_goal_and_the_desired_one():
    achieved = torch.tensor([[0.0, 0.0], [4.0, 0.0]])
    desired = np.array([[4.0, 3.0]] * 40 + [[0.0, 1e-6], [4.0, 0.0]])
    goals = frontier_goals(desired, achieved, 0.5, np.random.default_rng(0))
    assert (goals[:40, 0] == 4).all()
    assert 0 < goals[:40, 1].min() < 0.1 < 0.4 < goals[:40, 1].max() <= 0.5
    np.testing.assert_allclose(goals[40:], desired[40:])


def test_episodes_that_aim_at_the_frontier_are_stored_with_that_goal():
    training = point_training(frontier_step=0.01)
    training.play_round()
    achieved = training.learner.replay.achieved_goals().clone()
    training.play_round()
    aimed = training.learner.replay.episodes.desired_goal[8:16]
    assert torch.cdist(aimed, achieved).min(1).values.max() < 0.011


def test_cut_episodes_count_and_store_only_their_own_steps():
    training = point_training(explored_steps=5, steps=85)
    while not training.out_of_steps:
        training.play_round()
    stored = training.learner.replay.episodes
    assert (training.steps, stored.action.shape[1]) == (80, 5)
    assert stored.length[:16].tolist() == [5] * 16


def test_a_spread_gives_each_episode_its_own_noise():
    def noise(spread):
        training = point_training(
            envs=64, noise=0.2, noise_spread=spread, noise_correlation=0.0, random_actions=0.0
        )
        for weight in training.learner.actor.head.parameters():
            weight.data.zero_()
        training.play_round()
        return training.learner.replay.episodes.action[:64].flatten(1).std(1).aminmax()

    assert [*noise(1.0)] == pytest.approx([0.2, 0.2], rel=0.3)
    assert [*noise(10.0)] == pytest.approx([0.02, 0.2], rel=0.3)


def test_worlds_of_tensors_give_the_episodes_that_worlds_of_arrays_give():
    def explored(in_tensors):
        training = point_training(in_tensors=in_tensors, frontier_step=0.1, updates_per_step=1e-6)
        for _ in range(2):
            training.play_round()
        return training.learner.replay.state_dict()["episodes"]

    torch.testing.assert_close(explored(True), explored(False))
