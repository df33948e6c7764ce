"""Scoring a policy in stock Gymnasium."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple

import mujoco
import numpy as np

from qrher_ros.policy.options import FIRST_SEED
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.batch import usable_cores
from qrher_ros.sim.conditions import Conditions, Link
from qrher_ros.sim.problems import find_problem
from qrher_ros.sim.stock import make_env
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.problem import Observation
from qrher_ros.tasks.task import Task

MAX_THREADS = 4  # Gymnasium holds the GIL for part of each step, so more gain nothing
_Z_95 = 1.959964


class Played(NamedTuple):
    """One episode in stock Gymnasium."""

    seed: int
    success: bool
    start: Array  # the achieved goal before the first action
    goal: Array


class Score(NamedTuple):
    """How many episodes were at their goal on the last step."""

    successes: int
    episodes: int

    @classmethod
    def of(cls, played: Sequence[Played]) -> "Score":
        """The score of these episodes."""
        return cls(sum(episode.success for episode in played), len(played))

    @property
    def rate(self) -> float:
        """The share of successes."""
        return self.successes / self.episodes

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% confidence interval, which stays sound at rates of 0 and 1."""
        prior = _Z_95**2 / self.episodes
        spread = math.sqrt(prior * (self.rate * (1 - self.rate) + prior / 4))
        centre = self.rate + prior / 2
        return max(0.0, (centre - spread) / (1 + prior)), min(1.0, (centre + spread) / (1 + prior))

    def __str__(self) -> str:
        low, high = self.interval
        return (
            f"success {self.rate:.3f} ({self.successes} of {self.episodes} episodes,"
            f" 95% interval {low:.3f} to {high:.3f})"
        )


def make_referee(policy: Policy, conditions: Conditions) -> Any:
    """The policy's stock environment, with episodes as long as the conditions ask."""
    problem = conditions.applied(find_problem(policy.metadata.task))
    return make_env(problem.env_id, max_episode_steps=problem.episode_steps)


def play_episode(
    env: Any,
    policy: Policy,
    conditions: Conditions,
    seed: int,
    after_step: Callable[[], None] = lambda: None,
) -> Played:
    """Play the stock episode of this seed."""
    problem = find_problem(policy.metadata.task)
    if isinstance(problem, Task):
        # The hand's reset keeps the solver's warm start, which would tie an episode to the last.
        mujoco.mj_resetData(env.unwrapped.model, env.unwrapped.data)
    link = Link(problem, conditions, np.random.default_rng(seed).spawn(1)[0])
    (seen, _), over = env.reset(seed=seed), False
    start, goal = np.array(seen["achieved_goal"]), np.array(seen["desired_goal"])
    while not over:
        action = policy.act(*link.sense(Observation(**seen)))
        seen, _, terminated, truncated, info = env.step(link.send(conditions.limited(action)))
        over = terminated or truncated
        after_step()
    if isinstance(problem, Task):
        success = info["is_success"]
    else:
        success = problem.success(seen["achieved_goal"], seen["desired_goal"])
    return Played(seed, bool(success), start, goal)


def evaluate(
    policy: Policy,
    episodes: int,
    first_seed: int = FIRST_SEED,
    conditions: Conditions | None = None,
) -> Score:
    """The score of `play_episodes`."""
    return Score.of(play_episodes(policy, episodes, first_seed, conditions))


def play_episodes(
    policy: Policy,
    episodes: int,
    first_seed: int = FIRST_SEED,
    conditions: Conditions | None = None,
) -> list[Played]:
    """Play the episodes of consecutive seeds, by default under the conditions of training.

    The result does not depend on the cores.
    """
    seeds = range(first_seed, first_seed + episodes)
    problem = find_problem(policy.metadata.task)
    conditions = conditions or Conditions.of(policy.metadata.settings)
    # A user's environment may not be safe to run on two threads.
    threads = min(usable_cores(), MAX_THREADS, episodes) if isinstance(problem, Task) else 1
    envs = [make_referee(policy, conditions) for _ in range(threads)]
    waiting = iter(seeds)

    def play(env: Any) -> list[Played]:
        return [play_episode(env, policy, conditions, seed) for seed in waiting]

    with ThreadPoolExecutor(len(envs)) as pool:
        try:
            return sorted(chain.from_iterable(pool.map(play, envs)))
        finally:
            list(waiting)  # on Ctrl-C, leave the threads nothing more to play
