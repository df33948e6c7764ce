"""The actor and the quantile critic."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from qrher_ros.learn.inputs import Normaliser
from qrher_ros.learn.presets import conditions_of
from qrher_ros.learn.settings import Settings


def _hidden_layers(inputs: int, width: int, depth: int, layer_norm: bool) -> nn.Sequential:
    layers = nn.Sequential()
    for size in [inputs] + [width] * (depth - 1):
        layers.append(nn.Linear(size, width))
        if layer_norm:
            layers.append(nn.LayerNorm(width))
        layers.append(nn.ReLU(inplace=True))
    return layers


def _in_fp32(head: Callable[[Tensor], Tensor], hidden: Tensor) -> Tensor:
    """Apply a last layer outside autocast: bf16 cannot tell neighbouring values apart."""
    with torch.autocast(hidden.device.type, enabled=False):
        return head(hidden.float())


class Actor(nn.Module):
    """The deterministic policy mu(s, g)."""

    def __init__(self, inputs: int, actions: int, settings: Settings) -> None:
        super().__init__()
        self.normaliser = Normaliser(inputs)
        self.hidden = _hidden_layers(inputs, settings.actor_width, settings.depth, layer_norm=False)
        self.head = nn.Linear(settings.actor_width, actions)

    def before_tanh(self, standardised: Tensor) -> Tensor:
        """The unbounded action, from inputs that have been through the normaliser."""
        return _in_fp32(self.head, self.hidden(standardised))

    def forward(self, features: Tensor) -> Tensor:
        return self.before_tanh(self.normaliser(features)).tanh()


class Critic(nn.Module):
    """Z(s, a, g, G): N quantiles of the return.

    The initial goal G enters after the last hidden layer, so trying many costs one pass.
    """

    def __init__(self, inputs: int, actions: int, goals: int, settings: Settings) -> None:
        super().__init__()
        actions *= 1 + conditions_of(settings).delay_steps
        self.hidden = _hidden_layers(
            inputs + actions, settings.critic_width, settings.depth, settings.layer_norm
        )
        self.head = nn.Linear(settings.critic_width, 2 * settings.quantiles)
        self.goal_weights = nn.Parameter(torch.zeros(goals, settings.quantiles))
        with torch.no_grad():  # start half way between the worst return and the best
            self.head.bias[: settings.quantiles] = -0.5 / (1 - settings.gamma)

    def forward(self, standardised: Tensor, action: Tensor, initial_goals: Tensor) -> Tensor:
        """Quantiles [batch, k, N] for standardised initial goals [batch, k, goal size]."""
        hidden = self.hidden(torch.cat([standardised, action], -1))
        shared, gain = _in_fp32(self.head, hidden)[:, None].chunk(2, -1)
        return torch.addcmul(shared, gain, _in_fp32(self._goal_terms, initial_goals))

    def _goal_terms(self, initial_goals: Tensor) -> Tensor:
        return initial_goals @ self.goal_weights


def critic_weights(networks: dict[str, dict[str, Tensor]]) -> dict[str, Tensor]:
    """From a learner's network states, a copy of the target critic and its normalisers."""
    weights = {name: w for name, w in networks["actor"].items() if name.startswith("normaliser.")}
    for prefix, part in (("critic", "target_critic"), ("goal_normaliser", "goal_normaliser")):
        weights |= {f"{prefix}.{name}": weight for name, weight in networks[part].items()}
    return {name: weight.to("cpu", copy=True) for name, weight in weights.items()}
