"""QR-HER's update: the same code on CPU and CUDA, eager and compiled."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from qrher_ros.learn.hardware import CudaGraphed, Hardware, require_memory
from qrher_ros.learn.hindsight import Batch, HindsightSampler
from qrher_ros.learn.inputs import Features, Normaliser
from qrher_ros.learn.networks import Actor, Critic
from qrher_ros.learn.quantiles import quantile_huber_loss, select_return
from qrher_ros.learn.replay import Replay
from qrher_ros.learn.settings import Settings
from qrher_ros.tasks.problem import Episodes, Problem

BURST = 16  # updates whose batches are sampled together, and on CUDA replayed as one graph
NORMALISER_ROWS = 1024  # sampled after each addition to replay
STATISTICS = ("critic_loss", "mean_return", "acceptance")


class Learner:
    """The networks, their optimisers and replay."""

    def __init__(self, problem: Problem, settings: Settings, hardware: Hardware) -> None:
        self._problem, self._settings, self._hardware = problem, settings, hardware
        self.device = device = hardware.device
        self.features = features = Features(problem, settings)
        require_memory(_update_bytes(problem, settings), device, "an update of this batch_size")
        self.replay = Replay(problem, settings.replay_size, device)
        self._sample = HindsightSampler(problem, self.replay, features, settings)

        sizes = features.size, problem.action_size
        self.actor = Actor(*sizes, settings).to(device)
        self.critic = Critic(*sizes, problem.goal_size, settings).to(device)
        self._goal_normaliser = Normaliser(problem.goal_size).to(device)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        self.average_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.average_actor.normaliser = self.actor.normaliser
        # The critic's own weights without gradients, so the actor's loss computes none for them.
        self._judge = copy.deepcopy(self.target_critic)
        for frozen, live in zip(self._judge.parameters(), self.critic.parameters(), strict=True):
            frozen.data = live.data

        # Tensors, so that a captured graph sees them change.
        self._full_rates = torch.tensor([settings.actor_lr, settings.critic_lr], device=device)
        self._rates = self._full_rates.clone()
        on_gpu = device.type == "cuda"
        # The fused Adam gives a whole layer to one block of the GPU; compiled, it uses them all.
        compile_all = hardware.compiled and hardware.graphed
        self._adams = [
            torch.optim.Adam(
                network.parameters(),
                rate,
                fused=not compile_all,
                foreach=compile_all,
                capturable=on_gpu,
            )
            for network, rate in zip((self.actor, self.critic), self._rates, strict=True)
        ]

        self.updates = 0
        self.burst_size = BURST - BURST % settings.actor_every
        self._statistics = torch.zeros(len(STATISTICS), device=device)
        self._critic_loss = _compiled(self.critic_loss, hardware.compiled)
        self._actor_loss = _compiled(self.actor_loss, hardware.compiled)
        self._sample_burst = _compiled(self.sample, compile_all)
        self._follow = _compiled(_follow, compile_all)
        self._actor_step, self._critic_step = (_compiled(a.step, compile_all) for a in self._adams)
        self._run_burst = CudaGraphed(self._burst) if hardware.graphed else self._burst

    def critic_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The quantile loss against the selected return, and the values of `STATISTICS`."""
        settings = self._settings
        with torch.no_grad(), self._autocast():
            next_action = self.actor.before_tanh(batch.next_inputs).tanh()
            returns = self.target_critic(batch.next_inputs, next_action, batch.initial_goals)
        selected, accepted = select_return(
            returns, batch.lots, settings.epsilon, settings.wasserstein_order
        )
        target = (batch.reward + settings.gamma * selected).clamp(-1 / (1 - settings.gamma), 0)
        with self._autocast():
            predicted = self.critic(batch.inputs, batch.action, batch.initial_goals[:, :1])[:, 0]
        loss = quantile_huber_loss(predicted, target, settings.kappa)
        acceptance = accepted.sum() / max(accepted.numel(), 1)
        return loss, torch.stack([loss, predicted.mean(), acceptance]).detach()

    def actor_loss(self, batch: Batch) -> Tensor:
        """Minus the mean of the critic's quantiles, plus the penalties on large actions."""
        with self._autocast():
            unbounded = self.actor.before_tanh(batch.inputs)
            action = unbounded.tanh()
            returns: Tensor = self._judge(batch.inputs, action, batch.initial_goals[:, :1])
        return (
            self._settings.action_penalty * unbounded.square().mean()
            + self._settings.action_l2 * action.square().mean()
            - returns.mean()
        )

    def update(self, batch: Batch, with_actor: bool) -> None:
        """One step of the critic on a standardised batch, then perhaps one of the actor."""
        for adam in self._adams:
            adam.zero_grad()
        loss, statistics = self._critic_loss(batch)
        loss.backward()
        self._critic_step()
        self._follow(self.target_critic, self.critic, self._settings.target_step)
        if with_actor:
            self._actor_loss(batch).backward()
            self._actor_step()
            self._follow(self.average_actor, self.actor, self._settings.average_step)
            self._statistics.copy_(statistics)

    def sample(self, count: int) -> Batch:
        """Relabelled and standardised transitions."""
        batch = self._sample(count)
        return Batch(
            self.actor.normaliser(batch.inputs),
            batch.action,
            batch.reward,
            self.actor.normaliser(batch.next_inputs),
            self._goal_normaliser(batch.initial_goals),
            batch.lots,
        )

    def learn_until(self, updates: float) -> None:
        """Run as many whole bursts as fit in this total."""
        while self.replay.added and self.updates + self.burst_size <= updates:
            self._run_burst()
            self.updates += self.burst_size

    def remember(self, episodes: Episodes) -> None:
        """Add episodes to replay, and bring the normalisers up to date."""
        images = self._problem.mirrored(episodes) if self._settings.mirror else []
        for image in [episodes, *images]:
            self.replay.add(image)
        batch = self._sample(NORMALISER_ROWS)
        self.actor.normaliser.observe(batch.inputs)
        self._goal_normaliser.observe(batch.initial_goals[:, 0])

    def scale_learning_rates(self, share: float) -> None:
        """Set both learning rates to a share of their settings."""
        self._rates.copy_(self._full_rates * share)

    def statistics(self) -> dict[str, float]:
        """The latest update's `STATISTICS`."""
        return dict(zip(STATISTICS, self._statistics.tolist(), strict=True))

    def is_finite(self) -> bool:
        """Whether the latest losses and all trained weights are numbers."""
        tensors = self._statistics, *self.actor.parameters(), *self.critic.parameters()
        return bool(torch.stack([tensor.sum() for tensor in tensors]).isfinite().all())

    def state_dict(self) -> dict[str, Any]:
        """Everything that has been learned or stored."""
        return {
            "updates": self.updates,
            "statistics": self._statistics,
            "networks": {name: net.state_dict() for name, net in self._networks().items()},
            "adam": [adam.state_dict()["state"] for adam in self._adams],
            "replay": self.replay.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The inverse of `state_dict`, on any device."""
        self.updates = state["updates"]
        self._statistics.copy_(state["statistics"])
        for name, network in self._networks().items():
            network.load_state_dict(state["networks"][name])
        self.replay.load_state_dict(state["replay"])
        for adam, moments, rate in zip(self._adams, state["adam"], self._rates, strict=True):
            adam.load_state_dict(adam.state_dict() | {"state": copy.deepcopy(moments)})
            adam.param_groups[0]["lr"] = rate  # loading put a copy in its place

    def _networks(self) -> dict[str, nn.Module]:
        return {
            "actor": self.actor,
            "average_actor": self.average_actor,
            "critic": self.critic,
            "target_critic": self.target_critic,
            "goal_normaliser": self._goal_normaliser,
        }

    def _burst(self) -> None:
        size, actor_every = self._settings.batch_size, self._settings.actor_every
        parts = (torch.split(part, size) for part in self._sample_burst(self.burst_size * size))
        for number, batch in enumerate(zip(*parts, strict=True), start=1):
            self.update(Batch(*batch), with_actor=number % actor_every == 0)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(
            self.device.type, torch.bfloat16, enabled=self._hardware.bf16, cache_enabled=False
        )


def _update_bytes(problem: Problem, settings: Settings) -> int:
    """Roughly what a burst's samples, one loss and both networks' activations take."""
    sampled = 8 * BURST * (problem.observation_size + (2 + settings.candidates) * problem.goal_size)
    hidden = 4 * settings.depth * (settings.actor_width + settings.critic_width)
    return 4 * settings.batch_size * (sampled + hidden + 6 * settings.quantiles**2)


def _compiled(function: Callable[..., Any], wanted: bool) -> Callable[..., Any]:
    return torch.compile(function, dynamic=False) if wanted else function


@torch.no_grad()
def _follow(follower: nn.Module, leader: nn.Module, step: float) -> None:
    torch._foreach_lerp_([*follower.parameters()], [*leader.parameters()], step)
