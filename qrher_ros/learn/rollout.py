"""Playing episodes with an actor on the CPU: noisily to explore, and plainly to score it."""

import numpy as np
import torch

from qrher_ros.learn.inputs import Features
from qrher_ros.learn.networks import Actor
from qrher_ros.learn.settings import Settings
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.problem import Episodes, Problem, Worlds


class Rollouts:
    """Plays one episode in every world at a time."""

    def __init__(self, problem: Problem, features: Features, settings: Settings) -> None:
        self._problem, self._features, self._settings = problem, features, settings

    def explore(
        self, worlds: Worlds, actor: Actor, rng: np.random.Generator
    ) -> tuple[Episodes, int]:
        """Noisy episodes, less any whose physics diverged, and the steps that all of them took."""
        problem, settings = self._problem, self._settings
        seen = [worlds.reset(rng)]
        desired = seen[0].desired_goal
        shape = len(desired), problem.action_size
        noise, memory = rng.standard_normal(shape), settings.noise_correlation
        actions = []
        for _ in range(problem.episode_steps):
            action = _act(actor, self._features(*seen[-1]))
            noise = memory * noise + np.sqrt(1 - memory**2) * rng.standard_normal(shape)
            action = (action + settings.noise * noise).clip(-1, 1)
            at_random = rng.random((len(desired), 1)) < settings.random_actions
            actions.append(np.where(at_random, rng.uniform(-1, 1, shape), action))
            seen.append(worlds.step(actions[-1]))

        observations, achieved_goals, _ = (np.stack(part, 1) for part in zip(*seen, strict=True))
        length, failed, stable = worlds.endings()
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
            seen = worlds.step(_act(actor, self._features(*seen)))
        return float(self._problem.success(seen.achieved_goal, seen.desired_goal).mean())


@torch.inference_mode()
def _act(actor: Actor, features: Array) -> Array:
    return actor(torch.from_numpy(features).float()).numpy()
