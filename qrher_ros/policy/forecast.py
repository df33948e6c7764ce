"""What a policy's critic expects: the steps that are left until the goal is met."""

import base64
import math
from typing import NamedTuple

import numpy as np

from qrher_ros.errors import UserError
from qrher_ros.policy.metadata import CRITIC_OUTPUT
from qrher_ros.policy.runtime import Policy, graph_inputs, open_session, require_provider
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.problem import Observation

PESSIMISM = 0.9  # the quantile of the steps that is given as their bound


class Forecast(NamedTuple):
    """Steps for each row of a batch. A whole episode's worth stands for never, too."""

    expected: Array
    pessimistic: Array


class Forecaster:
    """Runs the critic in a policy's file. It is a graph of its own, so acting never pays for it."""

    def __init__(self, policy: Policy) -> None:
        if (critic := policy.metadata.critic) is None:
            raise UserError("the policy's file holds no critic; export it again from its run")
        self._gamma, self._horizon = critic.gamma, critic.episode_steps
        try:
            self._session = open_session(
                require_provider("cpu"), base64.b64decode(critic.onnx), "cpu"
            )
            *seen, action = (np.array(rows) for rows in policy.metadata.reference.values())
            self(Observation(*seen), action)
        except Exception as failure:  # onnxruntime's errors share no narrower base
            raise UserError(f"the policy's critic is damaged: {failure}") from None

    def returns(self, seen: Observation, action: Array) -> Array:
        """Sorted quantiles [batch, N] of the discounted return, if the policy goes on from here."""
        return np.sort(self._session.run([CRITIC_OUTPUT], graph_inputs(*seen, action))[0])

    def __call__(self, seen: Observation, action: Array) -> Forecast:
        # n rewards of -1 and then none are a return of (gamma^n - 1) / (1 - gamma).
        power = 1 + (1 - self._gamma) * self.returns(seen, action).astype(float)
        steps = np.log(power.clip(self._gamma**self._horizon, 1)) / np.log(self._gamma)
        worst = steps.shape[1] - math.ceil(PESSIMISM * steps.shape[1])
        return Forecast(steps.mean(1), np.maximum(steps[:, worst], steps.mean(1)))
