import numpy as np
import pytest

from qrher_ros.errors import UserError
from qrher_ros.policy.forecast import Forecaster
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.batch import BatchedWorlds


def test_the_forecast_tells_how_long_a_goal_takes():
    policy = Policy.load("FetchReach")
    worlds = BatchedWorlds(policy.task, 100)
    seen, taken = worlds.reset(np.random.default_rng(0)), np.zeros(100)
    forecast = Forecaster(policy)(seen, policy.act(*seen))
    for _ in range(20):
        seen = worlds.step(policy.act(*seen))
        taken += ~policy.task.success(seen.achieved_goal, seen.desired_goal)
    assert np.corrcoef(forecast.expected, taken)[0, 1] > 0.7
    assert np.abs(forecast.expected - taken).mean() < 4  # so short a run leaves it pessimistic
    assert (forecast.pessimistic >= forecast.expected).all()


def test_returns_as_steps_by_hand():
    forecaster = Forecaster(Policy.load("FetchReach"))  # gamma is 0.95, and an episode 50 steps
    forecaster.returns = lambda *_: np.array([[-25.0] + [-1 - 0.95] * 17 + [0.0, 0.3]])
    expected, pessimistic = forecaster(None, None)
    assert expected == pytest.approx([(50 + 17 * 2) / 20])
    forecaster.returns = lambda *_: np.array([[-19.9] * 3 + [0.0] * 17])
    assert forecaster(None, None).pessimistic == pytest.approx([50])
    assert pessimistic >= expected


def test_a_missing_or_damaged_critic_is_refused(untrained):
    with pytest.raises(UserError, match="holds no critic"):
        Forecaster(Policy.load(untrained("FetchReach")))
    policy = Policy.load("FetchReach")
    policy.metadata.critic.onnx = policy.metadata.critic.onnx[:4000]
    with pytest.raises(UserError, match="critic is damaged"):
        Forecaster(policy)
