import gymnasium
import pytest

from qrher_ros.policy.evaluate import Score, evaluate
from qrher_ros.policy.runtime import Policy, shipped_policies


@pytest.mark.parametrize(
    ("score", "interval"),
    [(Score(81, 263), (0.2553, 0.3662)), (Score(0, 20), (0, 0.1611)), (Score(20, 20), (0.8389, 1))],
)
def test_wilsons_interval(score, interval):
    assert score.interval == pytest.approx(interval, abs=1e-4)


def test_the_score_is_that_of_a_plain_gymnasium_loop(untrained):
    policy, env = Policy.load(untrained("FetchPush")), gymnasium.make("FetchPush-v4")
    successes = 0
    for seed in range(20):
        (seen, _), over = env.reset(seed=seed), False
        while not over:
            seen, _, _, over, info = env.step(policy.act(**seen))
        successes += info["is_success"]
    assert 0 < successes < 20  # some goals are met from the start
    assert evaluate(policy, 20, first_seed=0) == (successes, 20)


@pytest.mark.parametrize("name", shipped_policies())
def test_a_shipped_policy_still_scores_what_its_file_says(name):
    policy = Policy.load(name)
    claimed = policy.metadata.success
    assert (policy.task.name, claimed.measured_in) == (name, "gymnasium")
    assert evaluate(policy, 30, first_seed=0).rate >= claimed.rate - 0.2
