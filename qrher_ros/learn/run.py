"""A training run from start to finish, as the command line and the trainer node both do it."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import NamedTuple

import numpy as np
import torch
from tensorboardX import SummaryWriter

from qrher_ros.learn.checkpoint import Checkpoint
from qrher_ros.learn.export import Exporter, Trained
from qrher_ros.learn.hardware import Hardware, choose_hardware, cpu_threads, torch_threads
from qrher_ros.learn.networks import critic_weights
from qrher_ros.learn.presets import conditions_of
from qrher_ros.learn.run_folder import RunFolder
from qrher_ros.learn.settings import Settings
from qrher_ros.learn.training import Training
from qrher_ros.policy.evaluate import Score
from qrher_ros.policy.metadata import Success
from qrher_ros.policy.runtime import require_provider
from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.sim.conditions import Conditions, LinkedWorlds
from qrher_ros.sim.problems import find_problem, make_worlds
from qrher_ros.tasks.catalog import find_task
from qrher_ros.tasks.problem import Worlds

log = logging.getLogger(__name__)

CHECKPOINT_PERIOD = 30.0  # s
CHECKPOINT_SHARE = 0.02  # of the run's time, which lengthens the period for a large replay
WARP_STARTS = 2048  # settled states that episodes in Warp begin from


class Progress(NamedTuple):
    """Where a run stands."""

    steps: int
    total_steps: int
    updates: int
    seconds: float
    success: float | None  # of the latest validation
    best_success: float | None


class Outcome(NamedTuple):
    """What a run leaves."""

    policy: Path
    progress: Progress
    test: Score | None  # in stock Gymnasium; None if the run was stopped or has no test episodes
    conditions: Conditions  # of both scores

    def __str__(self) -> str:
        validation = f"validation success {self.progress.best_success:.2f}"
        score = f"{self.test} in Gymnasium" if self.test else validation
        score += f" with {self.conditions}" if any(self.conditions) else ""
        steps, seconds = self.progress.steps, self.progress.seconds
        return f"Saved {self.policy} after {steps} steps and {seconds:.0f} s: {score}"


def train(
    settings: Settings,
    stop: Event | None = None,
    report: Callable[[Progress], None] = lambda progress: None,
) -> Outcome:
    """Train until the budget is spent or `stop` is set, then save and export.

    `settings` come from `presets.resolve`. `report` is called after each round of episodes.
    """
    run = _Run(settings)  # refuses what the machine cannot do, before any file is made
    with run.folder.claim():
        run.open()
        with closing(SummaryWriter(settings.out, purge_step=run.training.steps + 1)) as board:
            return run.finish(stop or Event(), report, board)


class _Run:
    def __init__(self, settings: Settings) -> None:
        self._started = time.monotonic()
        self._settings, conditions = settings, conditions_of(settings)
        task = conditions.applied(find_problem(settings.task))
        self.folder = RunFolder(settings.out)
        threads = cpu_threads(settings)
        hardware = choose_hardware(settings)
        torch.set_num_threads(torch_threads(settings, hardware))

        def worlds(count: int) -> LinkedWorlds:
            return LinkedWorlds(task, make_worlds(task, count, threads), conditions)

        on_device = None
        if settings.physics == "warp":
            on_device = LinkedWorlds(task, warp_worlds(settings, hardware), conditions)
        self.training = Training(task, worlds, settings, hardware, on_device)
        self._exporter = Exporter(settings)
        require_provider("cpu")  # exporting needs it: better to hear now than after training
        self._metrics: list[dict[str, float]] = []
        self._next_checkpoint = 0.0
        physics = " in Warp" if on_device else ""
        log.info("Training %s%s on %s, into %s", task.name, physics, hardware, settings.out)

    def open(self) -> None:
        """Take up the run in the claimed folder, or begin one."""
        if self._settings.resume and self.folder.checkpoint.exists():
            saved = Checkpoint.load(self.folder.checkpoint)
            self.training.load_state_dict(saved.training)
            self._metrics = saved.metrics
            self._started -= saved.seconds
            log.info("Resuming at step %d", self.training.steps)
        else:
            self.folder.require_unused()
        self._checkpoint()
        self.folder.write_config(self._settings)

    def finish(
        self, stop: Event, report: Callable[[Progress], None], board: SummaryWriter
    ) -> Outcome:
        """Train to the end, and test the best policy."""
        settings, training = self._settings, self.training
        while not (training.out_of_steps or stop.is_set() or self._good_enough()):
            stage = training.steps * settings.validations // settings.steps
            training.play_round()
            if training.steps * settings.validations // settings.steps > stage:
                self._validate(board)
            elif time.monotonic() >= self._next_checkpoint:
                self._checkpoint()
            report(self._progress())

        if self._metrics and self._metrics[-1]["steps"] == training.steps:
            self._publish()  # a run that was killed may not have got this far
        else:
            if stop.is_set():
                self._checkpoint()  # at once: whoever stopped us may not wait for long
            self._validate(board)
        progress = self._progress()
        report(progress)
        test = None
        if settings.test_episodes and not stop.is_set():
            played = self._exporter.test_and_write(self.folder.policy, self._best())
            self.folder.write_episodes(played)
            test = Score.of(played)
        return Outcome(self.folder.policy, progress, test, conditions_of(settings))

    def _good_enough(self) -> bool:
        return 0 < self._settings.stop_at <= self.training.best_success

    def _validate(self, board: SummaryWriter) -> None:
        training = self.training
        success = training.validate()
        row = {
            "steps": training.steps,
            "updates": training.learner.updates,
            "seconds": time.monotonic() - self._started,
            "success": success,
            **training.learner.statistics(),
            "dropped_episodes": training.dropped_episodes,
        }
        self._metrics.append(row)
        self._checkpoint()  # first, so that no other file is ever ahead of it
        self._publish()
        for name, value in row.items():
            board.add_scalar(name, value, training.steps)
        board.flush()

    def _publish(self) -> None:
        training = self.training
        self.folder.write_metrics(self._metrics)
        self.folder.episodes.unlink(missing_ok=True)  # they are those of the policy to be replaced
        episodes = self._settings.validation_episodes
        success = Success(rate=training.best_success, episodes=episodes, measured_in="validation")
        self._exporter.write(self.folder.policy, self._best(), success)

    def _best(self) -> Trained:
        training = self.training
        return Trained(training.best_actor.state_dict(), training.best_critic, training.best_steps)

    def _checkpoint(self) -> None:
        began = time.monotonic()
        settings, state = self._settings.portable(), self.training.state_dict()
        Checkpoint(settings, state, self._metrics, began - self._started).save(
            self.folder.checkpoint
        )
        cost = time.monotonic() - began
        self._next_checkpoint = began + max(CHECKPOINT_PERIOD, cost / CHECKPOINT_SHARE)

    def _progress(self) -> Progress:
        training, validated = self.training, bool(self._metrics)
        return Progress(
            training.steps,
            self._settings.steps,
            training.learner.updates,
            time.monotonic() - self._started,
            self._metrics[-1]["success"] if validated else None,
            training.best_success if validated else None,
        )


def warp_worlds(settings: Settings, hardware: Hardware) -> Worlds:
    """The worlds that a run explores in MuJoCo Warp."""
    from qrher_ros.sim.warp import WarpWorlds  # late: it comes from the extra `warp`

    task = conditions_of(settings).applied(find_task(settings.task))
    episodes = settings.steps // settings.training_steps(task.episode_steps)
    starts = BatchedWorlds(task, min(WARP_STARTS, episodes), cpu_threads(settings))
    starts.reset(np.random.default_rng(settings.seed))
    return WarpWorlds(starts, settings.envs, hardware.device)


def export(folder: RunFolder, path: Path, latest: bool, test_episodes: int) -> Score | None:
    """Write a policy from a run's checkpoint: its best actor, or its latest."""
    saved = Checkpoint.load(folder.checkpoint)
    state = saved.training
    trained = Trained(state["best_actor"], state["best_critic"], state["best_steps"])
    if latest or not saved.metrics:
        networks = state["learner"]["networks"]
        trained = Trained(networks["average_actor"], critic_weights(networks), state["steps"])
    exporter = Exporter(replace(Settings(**saved.settings), test_episodes=test_episodes))
    if test_episodes:
        return Score.of(exporter.test_and_write(path, trained))
    exporter.write(path, trained, None)
    return None
