"""How well a policy's forecast tells its failures from its successes, in stock Gymnasium.

The argument is a policy file with a critic, or its run folder.
"""

import sys

import numpy as np

from qrher_ros.policy.evaluate import make_referee, play_episode
from qrher_ros.policy.forecast import Forecaster
from qrher_ros.policy.options import FIRST_SEED
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.conditions import Conditions
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.problem import Observation

EPISODES = 200
STEPS = (0, 10)  # after which the forecast is taken


class Recorded(Policy):
    """Keeps what it saw and answered."""

    history: list[tuple[Observation, Array]] = []

    def act(self, observation: Array, achieved_goal: Array, desired_goal: Array) -> Array:
        seen = Observation(observation, achieved_goal, desired_goal)
        self.history.append((seen, action := super().act(*seen)))
        return action


def auroc(failures: Array, successes: Array) -> float:
    """The chance that a failure was forecast to take longer than a success."""
    return float(np.sign(failures[:, None] - successes).mean() + 1) / 2


def main(model: str) -> None:
    """Print a line for each of `STEPS`."""
    policy = Recorded.load(model)
    conditions, forecaster = Conditions.of(policy.metadata.settings), Forecaster(policy)
    env, outcomes, forecasts = make_referee(policy, conditions), [], []
    for seed in range(FIRST_SEED, FIRST_SEED + EPISODES):
        policy.history.clear()
        outcomes.append(play_episode(env, policy, conditions, seed).success)
        forecasts.append([np.ravel(forecaster(*policy.history[step])) for step in STEPS])
    succeeded = np.array(outcomes)
    print(f"{policy.metadata.task}: success {succeeded.mean():.3f}")
    for step, columns in zip(STEPS, np.transpose(forecasts, (1, 2, 0)), strict=True):
        expected, bound = (auroc(column[~succeeded], column[succeeded]) for column in columns)
        print(f"after {step} steps: AUROC {expected:.2f} expected, {bound:.2f} pessimistic")


if __name__ == "__main__":
    main(*sys.argv[1:])
