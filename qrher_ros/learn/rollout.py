"""Playing episodes: noisily to explore, and plainly to score. Worlds hold arrays or tensors."""

import numpy as np
import torch
from torch import Tensor

from qrher_ros.learn.inputs import Features
from qrher_ros.learn.networks import Actor
from qrher_ros.learn.presets import conditions_of
from qrher_ros.learn.settings import Settings
from qrher_ros.tasks.arrays import Array, length, like, namespace
from qrher_ros.tasks.problem import Episodes, Problem, Worlds


class Rollouts:
    """Plays one episode in every world at a time."""

    def __init__(self, problem: Problem, features: Features, settings: Settings) -> None:
        self._problem, self._features, self._settings = problem, features, settings
        self._conditions = conditions_of(settings)

    def explore(
        self, worlds: Worlds, actor: Actor, rng: np.random.Generator, achieved: Tensor | None
    ) -> tuple[Episodes, int]:
        """Noisy episodes, less any whose physics diverged, and the steps that all of them took.

        Given the goals `achieved` so far, they aim at the frontier of those.
        """
        problem, settings = self._problem, self._settings
        seen = [worlds.reset(rng)]
        desired = seen[0].desired_goal
        if achieved is not None:
            desired = frontier_goals(desired, achieved, settings.frontier_step, rng)
        steps = settings.training_steps(problem.episode_steps)
        # Drawn ahead, so that worlds on a GPU need nothing from the host in a step.
        haste, *draws = (like(desired, part) for part in self._draw(len(desired), steps, rng))
        xp, actions = namespace(desired), []
        for noise, at_random, random_action in zip(*draws, strict=True):
            action = _act(
                actor, self._features(seen[-1].observation, seen[-1].achieved_goal, desired)
            )
            action = xp.where(at_random, random_action, (action + noise).clip(-1, 1))
            actions.append(self._conditions.scaled(action, haste))
            seen.append(worlds.step(actions[-1]))

        observations, achieved_goals, _ = (xp.stack(part, 1) for part in zip(*seen, strict=True))
        lengths, failed, sound = (like(desired, part) for part in worlds.endings())
        lengths = lengths.clip(max=steps)
        episodes = Episodes(
            observations, achieved_goals, xp.stack(actions, 1), desired, lengths, failed
        )
        for part in episodes:
            sound = sound & xp.isfinite(part).reshape(len(part), -1).all(1)
        return Episodes(*(part[sound] for part in episodes)), int(lengths.sum())

    def score(self, worlds: Worlds, actor: Actor, rng: np.random.Generator) -> float:
        """The share of noise-free episodes that end at their goal."""
        seen = worlds.reset(rng)
        for _ in range(self._problem.episode_steps):
            seen = worlds.step(self._conditions.scaled(_act(actor, self._features(*seen))))
        return float(self._problem.success(seen.achieved_goal, seen.desired_goal).mean())

    def _draw(self, count: int, steps: int, rng: np.random.Generator) -> list[Array]:
        """Each episode's haste; then for each step the noise, where to act at random, and how."""
        settings, shape = self._settings, (count, self._problem.action_size)
        noise, memory = rng.standard_normal(shape), settings.noise_correlation
        scale = settings.noise_spread ** -rng.random((count, 1))
        # A slow arm seldom stumbles on the object, and the critic learns from fast ones as well.
        haste = rng.random((count, 1)) if settings.speed_limit else 0.0
        draws = []
        for _ in range(steps):
            noise = memory * noise + np.sqrt(1 - memory**2) * rng.standard_normal(shape)
            at_random = rng.random((count, 1)) < scale * settings.random_actions
            draws.append((scale * settings.noise * noise, at_random, rng.uniform(-1, 1, shape)))
        return [haste, *map(np.stack, zip(*draws, strict=True))]


def frontier_goals(
    desired: Array, achieved: Tensor, step: float, rng: np.random.Generator
) -> Array:
    """For each desired goal, the nearest achieved one, moved up to `step` towards it.

    A goal that nothing has come near has a flat value, so aiming at it leads nowhere.
    """
    # Sixteen at a time, which bounds the table of distances.
    parts = torch.split(torch.as_tensor(desired).float(), 16)
    rows = torch.cat([torch.cdist(part, achieved).argmin(1) for part in parts])
    nearest = _returned(desired, achieved[rows])
    gap = length(desired - nearest)[:, None]
    move = like(desired, step * (1 - rng.random(gap.shape)))
    return nearest + (desired - nearest) * move / namespace(gap).maximum(gap, move)


@torch.inference_mode()
def _act(actor: Actor, features: Array) -> Array:
    return _returned(features, actor(torch.as_tensor(features).float()))


def _returned(given: Array, result: Tensor) -> Array:
    return result if isinstance(given, Tensor) else result.numpy()
