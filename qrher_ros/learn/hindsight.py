"""Drawing transitions from replay and giving each its goal. Fixed shapes, no host sync."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from qrher_ros.learn.curriculum import CANDIDATES, KEPT, select_curriculum
from qrher_ros.learn.inputs import Features
from qrher_ros.learn.presets import conditions_of
from qrher_ros.learn.replay import Replay
from qrher_ros.learn.settings import Settings
from qrher_ros.tasks.problem import Problem

MAX_POOL = 8  # hindsight candidates drawn for each row, when trivial ones are weighted down
POOL_WEIGHT = 0.16  # what a row's candidates weigh together if all are trivial


class Batch(NamedTuple):
    """Relabelled transitions."""

    inputs: Tensor  # [batch, features]
    action: Tensor  # [batch, (delay + 1) * actions]: those on their way, then the one chosen
    reward: Tensor  # [batch, 1]
    next_inputs: Tensor  # [batch, features]
    initial_goals: Tensor  # [batch, 1 + K, goal size]: the episode's own, then K others
    lots: Tensor  # [batch, 1 + K], uniform in [0, 1): decide return selection's draw


class _Relabelled(NamedTuple):
    """Places in replay, and the goals that they are given."""

    episode: Tensor
    step: Tensor
    goal: Tensor
    initial_goals: Tensor


class HindsightSampler:
    """Samples batches from a replay that holds at least one episode."""

    def __init__(
        self, problem: Problem, replay: Replay, features: Features, settings: Settings
    ) -> None:
        self._problem, self._replay = problem, replay
        self._features, self._settings = features, settings
        self._device = replay.filled.device
        self._ago = torch.arange(-conditions_of(settings).delay_steps, 1, device=self._device)

    def __call__(self, count: int) -> Batch:
        return self._transitions(*self._relabel(count))

    def curriculum(self, count: int, weight: Tensor) -> Batch:
        """CHER's sample: of twice as many, those that it prefers at this lambda."""
        groups = math.ceil(count / KEPT)
        pool = self._relabel(groups * CANDIDATES)
        goals = pool.goal.view(groups, CANDIDATES, -1)
        lots = torch.rand(KEPT, groups, CANDIDATES, device=self._device)
        kept = select_curriculum(goals, pool.initial_goals[:, 0].view_as(goals), weight, lots)
        rows = kept + CANDIDATES * torch.arange(groups, device=self._device)[:, None]
        return self._transitions(*(part[rows.flatten()[:count]] for part in pool))

    def _relabel(self, count: int) -> _Relabelled:
        settings, stored = self._settings, self._replay.episodes
        relabelled = self._chance(count, settings.hindsight)
        moments = self._moments(count)
        if settings.trivial_goal_weight < 1:
            moments = torch.where(relabelled, self._eventful_moments(count), moments)
        episode, step, later = moments.unbind(1)

        others = self._integers(count, 1 + settings.candidates) % self._replay.filled
        initial_goals = stored.desired_goal[torch.cat([episode[:, None], others[:, 1:]], 1)]
        swapped = self._chance(count, settings.swapped_goals)
        goal = torch.where(swapped, stored.desired_goal[others[:, 0]], initial_goals[:, 0])
        hindsight = self._goal_at(episode, later)
        if settings.goal_jitter:
            noise = settings.goal_jitter * torch.randn_like(hindsight)
            hindsight = self._problem.jittered(hindsight, noise * self._chance(count, 0.5))
        return _Relabelled(episode, step, torch.where(relabelled, hindsight, goal), initial_goals)

    def _transitions(
        self, episode: Tensor, step: Tensor, goal: Tensor, initial_goals: Tensor
    ) -> Batch:
        settings, stored = self._settings, self._replay.episodes
        # Before and after the action, stacked so that each feature is computed in one pass.
        both = torch.stack([step, step + 1])
        achieved = stored.achieved_goal[episode, both]
        inputs = self._features(
            stored.observation[episode, both], achieved, goal.expand_as(achieved)
        )
        reward = self._problem.success(achieved[1], goal).float() - 1
        # Failing for good earns all the -1s to come. The target's clip absorbs the rest.
        fatal = stored.failed[episode] & (step + 1 == stored.length[episode])
        reward = torch.where(fatal, -1 / (1 - settings.gamma), reward)[:, None]
        lots = torch.rand(initial_goals.shape[:2], device=self._device)
        # Under a delay, the actions on their way are part of the state. Only the critic is told.
        recent = step[:, None] + self._ago
        action = stored.action[episode[:, None], recent.clamp(min=0)] * (recent >= 0)[..., None]
        return Batch(inputs[0], action.flatten(1), reward, inputs[1], initial_goals, lots)

    def _moments(self, count: int) -> Tensor:
        """Rows of an episode, a step in it, and a later step, each uniform."""
        step, ahead, episode = self._integers(3, count)
        episode = episode % self._replay.filled
        length = self._replay.episodes.length[episode]
        step = step % length
        return torch.stack([episode, step, step + 1 + ahead % (length - step)], 1)

    def _eventful_moments(self, count: int) -> Tensor:
        """Like `_moments`, but seldom with a later goal that is met already.

        Until the robot moves the object on purpose, nearly all hindsight goals are of that
        kind, and they teach it only to leave the object alone.
        """
        weight = self._settings.trivial_goal_weight
        pool = self._moments(min(math.ceil(POOL_WEIGHT / weight), MAX_POOL) * count)
        episode, step, later = pool.unbind(1)
        achieved = self._replay.episodes.achieved_goal[episode, step]
        trivial = self._problem.success(achieved, self._goal_at(episode, later))
        ends = torch.where(trivial, weight, 1.0).cumsum(0)
        darts = torch.rand(count, device=self._device) * ends[-1]
        return pool[torch.searchsorted(ends, darts).clamp(max=len(pool) - 1)]

    def _goal_at(self, episode: Tensor, step: Tensor) -> Tensor:
        achieved = self._replay.episodes.achieved_goal[episode, step]
        goal: Tensor = self._problem.aligned_goal(achieved, achieved)
        return goal

    def _integers(self, *shape: int) -> Tensor:
        """Large random integers. A remainder bounds them, since bounds live on the device."""
        return torch.randint(2**31 - 1, shape, device=self._device)

    def _chance(self, count: int, probability: float) -> Tensor:
        return torch.rand(count, 1, device=self._device) < probability
