"""Playing episodes with an actor on the CPU: noisily to explore, and plainly to score it."""

import numpy as np
import torch
from torch import Tensor

from qrher_ros.learn.inputs import Features
from qrher_ros.learn.networks import Actor
from qrher_ros.learn.presets import conditions_of
from qrher_ros.learn.settings import Settings
from qrher_ros.tasks.arrays import Array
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
        shape = len(desired), problem.action_size
        noise, memory = rng.standard_normal(shape), settings.noise_correlation
        scale = settings.noise_spread ** -rng.random((len(desired), 1))
        # A slow arm seldom stumbles on the object, and the critic learns from fast ones as well.
        haste = rng.random((len(desired), 1)) if settings.speed_limit else 0.0
        actions = []
        for _ in range(steps := settings.training_steps(problem.episode_steps)):
            action = _act(
                actor, self._features(seen[-1].observation, seen[-1].achieved_goal, desired)
            )
            noise = memory * noise + np.sqrt(1 - memory**2) * rng.standard_normal(shape)
            action = (action + scale * settings.noise * noise).clip(-1, 1)
            at_random = rng.random((len(desired), 1)) < scale * settings.random_actions
            action = np.where(at_random, rng.uniform(-1, 1, shape), action)
            actions.append(self._conditions.scaled(action, haste))
            seen.append(worlds.step(actions[-1]))

        observations, achieved_goals, _ = (np.stack(part, 1) for part in zip(*seen, strict=True))
        length, failed, stable = worlds.endings()
        length = length.clip(max=steps)
        episodes = Episodes(
            observations, achieved_goals, np.stack(actions, 1), desired, length, failed
        )
        finite = [np.isfinite(part).reshape(len(part), -1).all(1) for part in episodes]
        sound = stable & np.all(finite, axis=0)
        return Episodes(*(part[sound] for part in episodes)), int(length.sum())

    def score(self, worlds: Worlds, actor: Actor, rng: np.random.Generator) -> float:
        """The share of noise-free episodes that end at their goal."""
        seen = worlds.reset(rng)
        for _ in range(self._problem.episode_steps):
            seen = worlds.step(self._conditions.scaled(_act(actor, self._features(*seen))))
        return float(self._problem.success(seen.achieved_goal, seen.desired_goal).mean())


def frontier_goals(
    desired: Array, achieved: Tensor, step: float, rng: np.random.Generator
) -> Array:
    """For each desired goal, the nearest achieved one, moved up to `step` towards it.

    A goal that nothing has come near has a flat value, so aiming at it leads nowhere.
    """
    # Sixteen at a time, which bounds the table of distances.
    parts = torch.split(torch.from_numpy(desired).float(), 16)
    nearest = achieved[torch.cat([torch.cdist(part, achieved).argmin(1) for part in parts])].numpy()
    gap = np.linalg.norm(desired - nearest, axis=1, keepdims=True)
    move = step * (1 - rng.random(gap.shape))
    return nearest + (desired - nearest) * move / np.maximum(gap, move)


@torch.inference_mode()
def _act(actor: Actor, features: Array) -> Array:
    return actor(torch.from_numpy(features).float()).numpy()
