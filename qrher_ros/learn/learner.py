"""The update of QR-HER and its baselines: the same code on CPU and CUDA, eager and compiled."""

import copy
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from qrher_ros.learn.adam import Adam
from qrher_ros.learn.curriculum import proximity_weight
from qrher_ros.learn.hardware import CudaGraphed, Hardware, require_memory
from qrher_ros.learn.hindsight import Batch, HindsightSampler
from qrher_ros.learn.inputs import Features, Normaliser
from qrher_ros.learn.networks import Actor, Critic
from qrher_ros.learn.presets import conditions_of
from qrher_ros.learn.quantiles import (
    MAX_PAIRED,
    quantile_huber_estimate,
    quantile_huber_surrogate,
    select_return,
)
from qrher_ros.learn.replay import Replay
from qrher_ros.learn.settings import Settings
from qrher_ros.tasks.arrays import join
from qrher_ros.tasks.problem import Episodes, Problem

BURST = 16  # updates whose batches are sampled together, and on CUDA replayed as one graph
TARGETS_TOGETHER = 4  # batches
NORMALISER_ROWS = 1024  # sampled after each addition to replay
STATISTICS = ("critic_loss", "mean_return", "acceptance")


class Learner:
    """The networks, their optimisers and replay."""

    def __init__(self, problem: Problem, settings: Settings, hardware: Hardware) -> None:
        self._problem, self._settings, self._hardware = problem, settings, hardware
        self._conditions = conditions_of(settings)
        self.device = device = hardware.device
        self.features = features = Features(problem, settings)
        require_memory(_update_bytes(problem, settings), device, "an update of this batch_size")
        steps = settings.training_steps(problem.episode_steps)
        self.replay = Replay(problem, steps, settings.replay_size, device)
        self._baseline = settings.algorithm != "qrher"
        self._descended_loss, self._logged_loss = (
            mse_loss if self._baseline else partial(loss, kappa=settings.kappa)
            for loss in (quantile_huber_surrogate, quantile_huber_estimate)
        )
        self._sample = HindsightSampler(problem, self.replay, features, settings)

        sizes = features.size, problem.action_size
        self.actor = Actor(*sizes, settings).to(device)
        self.critic = Critic(*sizes, problem.goal_size, settings).to(device)
        self._goal_normaliser = Normaliser(problem.goal_size).to(device)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        self.average_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.average_actor.normaliser = self.actor.normaliser
        # The critic and its target as a burst begins.
        self.judge, self.teacher = (copy.deepcopy(self.target_critic) for _ in range(2))

        # Tensors, so that a captured graph sees them change.
        self._full_rates = torch.tensor([settings.actor_lr, settings.critic_lr], device=device)
        self._rates = self._full_rates.clone()
        self._proximity = torch.ones((), device=device)  # CHER's lambda
        compile_all = hardware.compiled and hardware.graphed
        self._adams = self._actor_adam, self._critic_adam = [
            Adam(network, rate, compile_all)
            for network, rate in zip((self.actor, self.critic), self._rates, strict=True)
        ]

        self.updates = 0
        self.burst_size = BURST - BURST % settings.actor_every
        self._statistics = torch.zeros(len(STATISTICS), device=device)
        self._target = _compiled(self.target, hardware.compiled)
        self._critic_loss = _compiled(self.critic_loss, hardware.compiled)
        self._actor_loss = _compiled(self.actor_loss, hardware.compiled)
        # The compiler would unroll CHER's loop.
        self._sample_burst = _compiled(self.sample, compile_all and settings.algorithm != "cher")
        self._lerp = _compiled(_lerp, compile_all)
        # Listed once, since walking a network takes as long as moving its weights.
        followed = *self._networks().values(), self.judge, self.teacher
        self._weights = {network: list(network.parameters()) for network in followed}
        self._run_burst = CudaGraphed(self._burst) if hardware.graphed else self._burst
        self._second_lane = ThreadPoolExecutor(1)
        self._warm = False

    @torch.no_grad()
    def target(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The reward plus the discounted selected return, and which candidates were accepted."""
        settings = self._settings
        with self._autocast():
            next_action = self._conditions.scaled(self.actor.before_tanh(batch.next_inputs).tanh())
            actions = join(batch.action[:, self._problem.action_size :], next_action)
            returns = self.teacher(batch.next_inputs, actions, batch.initial_goals)
        selected, accepted = select_return(
            returns, batch.lots, settings.epsilon, settings.wasserstein_order
        )
        target = batch.reward + settings.gamma * selected
        return target.clamp(-1 / (1 - settings.gamma), 0), accepted

    def critic_loss(self, batch: Batch, target: Tensor) -> tuple[Tensor, Tensor]:
        """A number with the gradient of the loss, and the predicted quantiles."""
        with self._autocast():
            predicted = self.critic(batch.inputs, batch.action, batch.initial_goals[:, :1])[:, 0]
        return self._descended_loss(predicted, target), predicted.detach()

    def actor_loss(self, batch: Batch) -> Tensor:
        """Minus the mean of the critic's quantiles, plus the penalties on large actions."""
        with self._autocast():
            unbounded = self.actor.before_tanh(batch.inputs)
            action = self._conditions.scaled(unbounded.tanh())
            actions = join(batch.action[:, : -self._problem.action_size], action)
            returns: Tensor = self.judge(batch.inputs, actions, batch.initial_goals[:, :1])
        loss: Tensor = (
            self._settings.action_penalty * unbounded.square().mean()
            + self._settings.action_l2 * action.square().mean()
            - returns.mean()
        )
        return loss

    def update(self, burst: Batch) -> None:
        """A step of the critic for each batch in `burst`, and of the actor for some.

        Targets and the actor see the networks only as they were when the burst began. So
        their work can run beside the critic's, with the same result as after it.
        """
        settings, size = self._settings, self._settings.batch_size
        parts = _split(burst, TARGETS_TOGETHER * size)
        self._follow(self.judge, self.critic, 1.0)
        self._follow(self.teacher, self.target_critic, 1.0)
        # Compiling patches torch for every thread, so the first burst runs alone.
        beside = self._second_lane.map if self._hardware.two_lanes and self._warm else map
        later_targets = beside(self._target, parts[1:])
        part_targets = chain([self._target(parts[0])], later_targets)  # this lane would only wait
        actor_steps = beside(self._step_actor, _split(burst, size)[:: settings.actor_every])

        for part, (targets, accepted) in zip(parts, part_targets, strict=True):
            for batch, target in zip(_split(part, size), targets.split(size), strict=True):
                loss, predicted = self._critic_loss(batch, target)
                self._critic_adam.descend(loss)
                self._follow(self.target_critic, self.critic, settings.target_step)
            acceptance = accepted.sum() / max(accepted.numel(), 1)
        list(actor_steps)

        loss = self._logged_loss(predicted, target)
        self._statistics.copy_(torch.stack([loss, predicted.mean(), acceptance]))
        self._warm = True

    def sample(self, count: int) -> Batch:
        """Relabelled and standardised transitions."""
        cher = self._settings.algorithm == "cher"
        batch = self._sample.curriculum(count, self._proximity) if cher else self._sample(count)
        initial_goals = self._goal_normaliser(batch.initial_goals)
        return Batch(
            self.actor.normaliser(batch.inputs),
            batch.action,
            batch.reward,
            self.actor.normaliser(batch.next_inputs),
            # A baseline's critic is not told G, so its weights for G stay at zero.
            torch.zeros_like(initial_goals) if self._baseline else initial_goals,
            batch.lots,
        )

    def learn_until(self, updates: float) -> None:
        """Run as many whole bursts as fit in this total."""
        while self.replay.added and self.updates + self.burst_size <= updates:
            self._proximity.fill_(proximity_weight(self.updates))
            self._run_burst()
            self.updates += self.burst_size
        if self.device.type == "cuda":  # any other wait would spin, and take a core from physics
            done = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
            done.record()  # type: ignore[no-untyped-call]
            done.synchronize()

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

    def network_states(self) -> dict[str, dict[str, Tensor]]:
        """The weights of each network."""
        return {name: network.state_dict() for name, network in self._networks().items()}

    def state_dict(self) -> dict[str, Any]:
        """Everything that has been learned or stored."""
        return {
            "updates": self.updates,
            "statistics": self._statistics,
            "networks": self.network_states(),
            "adam": [adam.state_dict() for adam in self._adams],
            "replay": self.replay.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The inverse of `state_dict`, on any device."""
        self.updates = state["updates"]
        self._statistics.copy_(state["statistics"])
        for name, network in self._networks().items():
            network.load_state_dict(state["networks"][name])
        self.replay.load_state_dict(state["replay"])
        for adam, moments in zip(self._adams, state["adam"], strict=True):
            adam.load_state_dict(moments)

    def _networks(self) -> dict[str, nn.Module]:
        return {
            "actor": self.actor,
            "average_actor": self.average_actor,
            "critic": self.critic,
            "target_critic": self.target_critic,
            "goal_normaliser": self._goal_normaliser,
        }

    def _burst(self) -> None:
        self.update(self._sample_burst(self.burst_size * self._settings.batch_size))

    def _step_actor(self, batch: Batch) -> None:
        self._actor_adam.descend(self._actor_loss(batch))
        self._follow(self.average_actor, self.actor, self._settings.average_step)

    def _follow(self, follower: nn.Module, leader: nn.Module, step: float) -> None:
        self._lerp(self._weights[follower], self._weights[leader], step)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(
            self.device.type, torch.bfloat16, enabled=self._hardware.bf16, cache_enabled=False
        )


def _update_bytes(problem: Problem, settings: Settings) -> int:
    """Roughly what a burst's samples, one loss and both networks' activations take."""
    sampled = 8 * BURST * (problem.observation_size + (2 + settings.candidates) * problem.goal_size)
    hidden = 4 * settings.depth * (settings.actor_width + settings.critic_width)
    returns = 4 * TARGETS_TOGETHER * (1 + settings.candidates) * settings.quantiles
    pairs = 6 * min(settings.quantiles, MAX_PAIRED) ** 2
    return 4 * settings.batch_size * (sampled + hidden + returns + pairs)


def _split(batch: Batch, size: int) -> list[Batch]:
    return [
        Batch(*parts) for parts in zip(*(torch.split(part, size) for part in batch), strict=True)
    ]


def _compiled(function: Callable[..., Any], wanted: bool) -> Callable[..., Any]:
    return torch.compile(function, dynamic=False) if wanted else function


@torch.no_grad()
def _lerp(followers: list[Tensor], leaders: list[Tensor], step: float) -> None:
    torch._foreach_lerp_(followers, leaders, step)
