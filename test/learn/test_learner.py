from dataclasses import replace

import numpy as np
import pytest
import torch
from toys import CPU, PointWorlds, final_success, point_training

from qrher_ros.errors import UserError
from qrher_ros.learn.adam import Adam
from qrher_ros.learn.hindsight import Batch
from qrher_ros.learn.inputs import Normaliser


def test_the_toy_is_learned_with_hindsight_and_not_without():
    assert final_success(point_training()) >= 0.9
    assert final_success(point_training(hindsight=0.0)) <= 0.1


def constant(critic, quantiles):
    with torch.no_grad():
        critic.head.weight.zero_()
        critic.head.bias[:] = torch.tensor([*quantiles, 1.0, 1.0])


def one_transition(learner, reward, other_goal=0.0):
    inputs = torch.zeros(1, learner.features.size)
    goals = torch.zeros(1, 2, 6)
    goals[0, 1, 0] = other_goal
    lots = torch.tensor([[0.0, 0.5]])  # the other goal is drawn if it is accepted
    return Batch(inputs, torch.zeros(1, 6), torch.tensor([[reward]]), inputs, goals, lots)


@pytest.mark.parametrize(
    ("next_return", "other_goal", "target"),
    [(-2.0, 0.0, -2.5), (-2.0, 0.2, -2.35), (-2.0, 1.0, -2.5), (4.0, 0.0, 0.0), (-40.0, 0.0, -4.0)],
    ids=["own", "accepted", "rejected", "clipped above", "clipped below"],
)
def test_the_critics_target_by_hand(next_return, other_goal, target):
    learner = point_training(quantiles=2, candidates=1, gamma=0.75).learner
    constant(learner.teacher, [next_return] * 2)
    learner.teacher.goal_weights[0] = 1.0  # a goal's first term shifts the return
    targets, _ = learner.target(one_transition(learner, -1.0, other_goal))
    assert targets[0].tolist() == pytest.approx([target] * 2)


def test_the_actors_loss_by_hand():
    learner = point_training(quantiles=2, action_penalty=0.1, action_l2=1.0).learner
    constant(learner.judge, [-5.0, -2.0])
    with torch.no_grad():
        learner.actor.head.weight.zero_()
        learner.actor.head.bias.fill_(2.0)
    loss = learner.actor_loss(one_transition(learner, -1.0))
    assert loss.item() == pytest.approx(3.5 + 0.1 * 4 + np.tanh(2) ** 2)


def started(hardware=CPU, **changes):
    training = point_training(hardware, **changes)
    training.play_round()
    return training


def test_the_target_follows_by_its_step_and_the_actor_waits_its_turn():
    learner = started(target_step=0.25, actor_every=2).learner
    before = learner.target_critic.head.weight.clone()
    learner.update(learner.sample(128))
    expected = 0.75 * before + 0.25 * learner.critic.head.weight
    assert not torch.equal(learner.critic.head.weight, before)
    torch.testing.assert_close(learner.target_critic.head.weight, expected)
    learner.update(learner.sample(4 * 128))
    assert [adam[0]["step"] for adam in learner.state_dict()["adam"]] == [1 + 2, 1 + 4]


def test_two_lanes_learn_exactly_what_one_does():
    states = []
    for two_lanes in (False, True):
        training = point_training(replace(CPU, two_lanes=two_lanes), steps=960)
        final_success(training)
        states.append(training.learner.state_dict())
    assert states[0]["updates"] > 200
    torch.testing.assert_close(*states, rtol=0, atol=0)


@pytest.mark.parametrize("compiled", [False, True])
def test_adam_equals_torchs_optimiser_and_takes_over_its_state(compiled):
    torch.manual_seed(0)
    theirs, ours, rows = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2), torch.randn(8, 3)
    optimiser, adam = (
        torch.optim.Adam(theirs.parameters(), 0.1),
        Adam(ours, torch.tensor(0.1), compiled),
    )
    for step in range(5):
        if step == 2:
            ours.load_state_dict(theirs.state_dict())
            adam.load_state_dict(optimiser.state_dict()["state"])
        adam.descend(ours(rows).square().mean())
        optimiser.zero_grad()
        theirs(rows).square().mean().backward()
        optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize(("mode", "tolerance"), [("compiled", 1e-4), ("bf16", 0.05)])
def test_a_faster_mode_computes_the_same_update(mode, tolerance):
    plain, fast = started().learner, started(replace(CPU, **{mode: True})).learner
    batch = plain.sample(128)
    for learner in (plain, fast) * 3:
        learner.update(batch)
    assert fast.statistics() == pytest.approx(plain.statistics(), rel=tolerance)


def test_sampling_traces_as_one_graph_so_it_never_waits_for_the_device():
    learner, batches = started(goal_jitter=1.0).learner, []
    for sample in (learner.sample, torch.compile(learner.sample, backend="eager", fullgraph=True)):
        torch.manual_seed(0)
        batches.append(sample(64))
    torch.testing.assert_close(*batches)


def test_the_normaliser_pools_what_it_has_seen():
    normaliser, rows = Normaliser(2), torch.tensor([[1.0, 7.0], [3.0, 7.0], [5.0, 7.0], [7.0, 7.0]])
    normaliser.observe(rows[:1])
    normaliser.observe(rows[1:])
    assert normaliser(torch.tensor([4 + 5**0.5, 7.02])).tolist() == pytest.approx([1, 2], abs=1e-4)
    assert normaliser(torch.tensor([1e9, -1e9])).tolist() == [5, -5]


def test_unstable_episodes_are_counted_and_never_stored():
    class Shaky(PointWorlds):
        def step(self, action):
            self.position[1] = np.nan
            return super().step(action)

        def endings(self):
            return super().endings()._replace(stable=np.arange(self.count) != 0)

    training = started(worlds=Shaky)
    assert (training.dropped_episodes, training.learner.replay.added) == (2, 6)
    assert training.learner.sample(1000).inputs.isfinite().all()


def test_a_diverged_loss_stops_training():
    training = started()
    with torch.no_grad():
        training.learner.critic.head.bias[0] = np.inf
    with pytest.raises(UserError, match="diverged"):
        training.play_round()


def test_the_best_actor_outlives_a_collapse():
    training = point_training(steps=4000)
    best = final_success(training)
    kept = training.best_actor.head.weight.clone()
    training.learner.average_actor.head.weight.zero_()
    assert training.validate() < best == training.best_success
    assert torch.equal(training.best_actor.head.weight, kept)
