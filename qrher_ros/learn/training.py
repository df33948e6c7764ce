"""The training loop's state, and its two moves: a round of episodes, and a validation."""

import copy
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch

from qrher_ros.errors import UserError
from qrher_ros.learn.hardware import Hardware
from qrher_ros.learn.learner import Learner
from qrher_ros.learn.networks import critic_weights
from qrher_ros.learn.rollout import Rollouts
from qrher_ros.learn.settings import Settings
from qrher_ros.tasks.problem import Problem, Worlds


class Training:
    """Learns a problem, and keeps the best actor that validation has seen. Touches no files."""

    def __init__(
        self,
        problem: Problem,
        make_worlds: Callable[[int], Worlds],
        settings: Settings,
        hardware: Hardware,
        device_worlds: Worlds | None = None,
    ) -> None:
        """`device_worlds`, whose tensors are on the learner's device, are explored if given."""
        torch.manual_seed(settings.seed)
        self._settings = settings
        self.learner = Learner(problem, settings, hardware)
        self._rollouts = Rollouts(problem, self.learner.features, settings)
        self._worlds = device_worlds or make_worlds(settings.envs)
        self._in_turn = device_worlds is not None
        self._physics_device = hardware.device if self._in_turn else torch.device("cpu")
        self._validation_worlds = make_worlds(settings.validation_episodes)
        exploration_seed, self._validation_seed = np.random.SeedSequence(settings.seed).spawn(2)
        self._rng = np.random.default_rng(exploration_seed)

        self._longest_round = settings.envs * settings.training_steps(problem.episode_steps)
        self.steps = self.dropped_episodes = 0
        self._player = copy.deepcopy(self.learner.average_actor).cpu()
        self._explorer = copy.deepcopy(self._player).to(self._physics_device)
        self._updater = ThreadPoolExecutor(1)
        self.best_actor = copy.deepcopy(self._player)
        self.best_critic = critic_weights(self.learner.network_states())
        self.best_success, self.best_steps = -1.0, 0

    @property
    def out_of_steps(self) -> bool:
        """Whether another round could pass the budget."""
        return self.steps + self._longest_round > self._settings.steps

    def play_round(self) -> None:
        """Play an episode in every world while another thread learns from the earlier ones.

        The two share nothing until both are done, so a seed still repeats exactly.
        """
        settings, learner = self._settings, self.learner
        late = max(0.0, 2 * self.steps / settings.steps - 1)
        learner.scale_learning_rates(1 - late * (1 - settings.final_lr))
        due = self.steps * settings.updates_per_step
        if self._in_turn:  # a CUDA graph cannot be captured while physics uses the device
            learner.learn_until(due)
        self._explorer.load_state_dict(learner.actor.state_dict())
        wanted = settings.frontier_step and learner.replay.added
        achieved = learner.replay.achieved_goals().to(self._physics_device) if wanted else None
        updates = self._updater.submit(learner.learn_until, due)
        episodes, steps = self._rollouts.explore(self._worlds, self._explorer, self._rng, achieved)
        updates.result()
        self.steps += steps
        if not learner.is_finite():
            raise UserError(
                f"the loss diverged by step {self.steps}; try a lower critic_lr and actor_lr"
            )
        self.dropped_episodes += settings.envs - len(episodes.action)
        if len(episodes.action):
            learner.remember(episodes)

    def validate(self) -> float:
        """Score the averaged actor, always on the same episodes. A tie goes to the later one."""
        self._player.load_state_dict(self.learner.average_actor.state_dict())
        rng = np.random.default_rng(self._validation_seed)
        success = self._rollouts.score(self._validation_worlds, self._player, rng)
        if success >= self.best_success:
            self.best_success, self.best_steps = success, self.steps
            self.best_actor.load_state_dict(self._player.state_dict())
            self.best_critic = critic_weights(self.learner.network_states())
        return success

    def state_dict(self) -> dict[str, Any]:
        """All that is needed to go on as if there had been no break."""
        on_gpu = self.learner.device.type == "cuda"
        return {
            "steps": self.steps,
            "dropped_episodes": self.dropped_episodes,
            "best_actor": self.best_actor.state_dict(),
            "best_critic": self.best_critic,
            "best_success": self.best_success,
            "best_steps": self.best_steps,
            "learner": self.learner.state_dict(),
            "numpy_rng": self._rng.bit_generator.state,
            "torch_rng": torch.get_rng_state(),
            "cuda_rng": torch.cuda.get_rng_state() if on_gpu else None,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The inverse of `state_dict`."""
        self.steps, self.dropped_episodes = state["steps"], state["dropped_episodes"]
        self.best_actor.load_state_dict(state["best_actor"])
        self.best_critic = {name: w.clone() for name, w in state["best_critic"].items()}
        self.best_success, self.best_steps = state["best_success"], state["best_steps"]
        self.learner.load_state_dict(state["learner"])
        self._rng.bit_generator.state = state["numpy_rng"]
        torch.set_rng_state(state["torch_rng"])
        if self.learner.device.type == "cuda" and state["cuda_rng"] is not None:
            torch.cuda.set_rng_state(state["cuda_rng"])
