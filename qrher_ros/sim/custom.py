"""Users' own tasks: any registered Gymnasium goal environment, named `module:EnvId`."""

from typing import Any

import gymnasium
import numpy as np

from qrher_ros.errors import UserError
from qrher_ros.sim.stock import make_env
from qrher_ros.tasks.arrays import Array, namespace
from qrher_ros.tasks.problem import Endings, Observation, Problem

MAX_EPISODE_STEPS = 10_000
_PROBES = 32  # resets whose goals test the environment's reward
_PROBE_SHARES = (0, 0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 1)


class CustomProblem(Problem):
    """An environment's spaces, and success read from its own sparse reward."""

    def __init__(self, name: str) -> None:
        self.name = self.env_id = name
        try:
            env = make_env(name)
            self._read_spaces(env)
            self._reward = env.get_wrapper_attr("compute_reward")
            self._reward_at_goal = self._check_reward(env)
        except Exception as error:  # the user's code may raise anything
            raise UserError(f"cannot use task {name}: {error}") from None

    def success(self, achieved: Array, goal: Array) -> Array:
        if namespace(achieved) is not np:  # the environment's reward knows only numpy
            met = self.success(achieved.cpu().numpy(), goal.cpu().numpy())
            return achieved.new_tensor(met).bool()
        return np.asarray(self._reward(achieved, goal, {})) == self._reward_at_goal

    def _read_spaces(self, env: Any) -> None:
        spaces = getattr(env.observation_space, "spaces", {})
        if set(spaces) != set(Observation._fields):
            raise UserError(f"its observation must be a dict of {', '.join(Observation._fields)}")
        boxes = spaces["observation"], spaces["desired_goal"], env.action_space
        if not all(isinstance(box, gymnasium.spaces.Box) and len(box.shape) == 1 for box in boxes):
            raise UserError("its observation, goals and action must each be a flat Box")
        self.observation_size, self.goal_size, self.action_size = (box.shape[0] for box in boxes)
        self.episode_steps = env.spec.max_episode_steps or 0
        if not 0 < self.episode_steps <= MAX_EPISODE_STEPS:
            raise UserError(f"register it with max_episode_steps from 1 to {MAX_EPISODE_STEPS}")

    def _check_reward(self, env: Any) -> float:
        """The reward at the goal, once it is known to be sparse and right on batches."""
        starts = [env.reset(seed=seed)[0] for seed in range(_PROBES)]
        first, goal = (np.array([s[key] for s in starts]) for key in Observation._fields[1:])
        # At each goal, at its start, and at points between, some of which just meet it.
        achieved = np.concatenate([goal + share * (first - goal) for share in _PROBE_SHARES])
        goal = np.tile(goal, (len(_PROBE_SHARES), 1))
        singly = np.array(
            [float(self._reward(*pair, {})) for pair in zip(achieved, goal, strict=True)]
        )
        if len(set(singly)) != 2:
            raise UserError(
                "its reward must be sparse: one value at the goal, a lower one elsewhere"
            )
        if not np.array_equal(self._reward(achieved, goal, {}), singly):
            raise UserError("its compute_reward gives other values on a batch than row by row")
        return float(singly.max())


class CustomWorlds:
    """Implements `Worlds` through Gymnasium's vector API."""

    def __init__(self, problem: Problem, count: int) -> None:
        self._problem = problem
        self._envs = gymnasium.vector.SyncVectorEnv(
            [lambda: _HoldAtEnd(make_env(problem.env_id))] * count
        )

    def reset(self, rng: np.random.Generator) -> Observation:
        """Start a new episode in every world."""
        seeds = rng.integers(2**31, 2**32, self._envs.num_envs)  # above any test episode's
        self._seen = Observation(**self._envs.reset(seed=seeds.tolist())[0])
        return self._seen

    def step(self, action: Array) -> Observation:
        """Step the worlds whose episodes have not ended."""
        self._seen = Observation(**self._envs.step(action.astype(np.float32))[0])
        return self._seen

    def endings(self) -> Endings:
        """An episode that terminates away from its goal has failed for good."""
        length, terminated = (
            np.array(self._envs.get_attr(name)) for name in ("steps", "terminated")
        )
        at_goal = self._problem.success(self._seen.achieved_goal, self._seen.desired_goal)
        return Endings(length, terminated & ~at_goal, np.ones_like(terminated))


class _HoldAtEnd(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Repeats an ended episode's last observation, so that all worlds can reset together."""

    def reset(self, **options: Any) -> Any:
        self.steps, self.terminated, self._truncated = 0, False, False
        return self.env.reset(**options)[0], {}

    def step(self, action: Any) -> Any:
        if not (self.terminated or self._truncated):
            self._last, _, terminated, self._truncated, _ = self.env.step(action)
            self.steps, self.terminated = self.steps + 1, bool(terminated)
        return self._last, 0.0, False, False, {}
