"""Reading run folders, and grouping those that differ only in their seed."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

import numpy as np

from qrher_ros.errors import UserError
from qrher_ros.learn.presets import defaults
from qrher_ros.learn.run_folder import RunFolder
from qrher_ros.learn.settings import Settings
from qrher_ros.policy.runtime import Policy
from qrher_ros.tasks.arrays import Array
from qrher_ros.validate import checked_values, read_yaml

DEFAULTS = "defaults"
CURVE = ("steps", "seconds", "success")
# These have no bearing on what is learned, or have their own place in a report.
_UNLABELLED = {"task", "seed", "steps", "threads", "compile", "out", "resume"}
_UNLABELLED |= {"validations", "validation_episodes", "test_episodes"}


class Run(NamedTuple):
    """What a report needs of a run."""

    seed: int
    curve: Array  # [validations, len(CURVE)]
    score: float | None  # in stock Gymnasium; None until the run has ended with one
    episodes: Array | None = None  # of that score: rows of success, start and goal


class Group(NamedTuple):
    """The seeds of one experiment."""

    task: str
    label: str  # the settings that are not the defaults
    budget: int
    runs: list[Run]

    @property
    def legend(self) -> str:
        """What a plot calls it."""
        return fill(f"{self.label or DEFAULTS}, {self.budget:,} steps (n={len(self.runs)})", 55)

    @property
    def scores(self) -> list[float]:
        """Of the runs that have one."""
        return [run.score for run in self.runs if run.score is not None]

    def tested(self) -> "Group":
        """Without the runs that have no test episodes."""
        return self._replace(runs=[run for run in self.runs if run.episodes is not None])

    def episodes(self) -> tuple[Array, Array, Array]:
        """Success, start and goal of the test episodes of all its runs, which are `tested`."""
        rows = np.concatenate([run.episodes for run in self.runs])
        start, goal = np.split(rows[:, 1:], 2, axis=1)
        return rows[:, 0], start, goal

    def spread(self, axis: str) -> tuple[Array, Array]:
        """Points [n] along an axis of `CURVE`, and each run's success [runs, n] at them.

        They end where the shortest run does, so that every point has all the seeds.
        """
        along = [run.curve[:, CURVE.index(axis)] for run in self.runs]
        points = min(along, key=lambda values: values[-1])
        curves = zip(along, self.runs, strict=True)
        return points, np.array([np.interp(points, x, run.curve[:, -1]) for x, run in curves])


def read_groups(folders: Iterable[Path]) -> list[Group]:
    """Every run in or under the folders that has been validated at least once."""
    found: set[Path] = set()
    for folder in folders:
        runs = {path.parent.resolve() for path in folder.rglob("metrics.csv")}
        if not runs:
            raise UserError(f"{folder} holds no run with a metrics.csv")
        found |= runs
    grouped = defaultdict(list)
    for run in map(RunFolder, sorted(found)):
        settings = Settings(**checked_values(Settings, read_yaml(run.config)))
        key = settings.task, _label(settings), settings.steps
        curve = _columns(run.metrics, lambda names: CURVE)
        tested = run.episodes.exists()
        episodes = _columns(run.episodes, lambda names: names[1:]) if tested else None
        grouped[key].append(Run(settings.seed, curve, _score(run), episodes))
    groups = [Group(*key, sorted(runs, key=lambda run: run.seed)) for key, runs in grouped.items()]
    return sorted(groups, key=lambda group: (group.task, _by_number(group.label), group.budget))


def _by_number(label: str) -> list[str | float]:
    """A sort key that puts 50 before 100."""
    parts = re.split(r"(\d+(?:\.\d+)?(?:e[-+]\d+)?)", label)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def _label(settings: Settings) -> str:
    """How they differ from the CPU's defaults, or from the GPU's if that is shorter to say."""
    values = asdict(settings)

    def differences(on_gpu: bool) -> list[str]:
        usual = asdict(Settings()) | defaults(values, on_gpu)
        return ["GPU defaults"] * on_gpu + [
            f"{name} {value}".lower()
            for name, value in values.items()
            if name not in _UNLABELLED and value != usual[name]
        ]

    shorter = min(differences(False), differences(True), key=len)
    return ", ".join(shorter)


def _columns(path: Path, choose: Callable[[Sequence[str]], Sequence[str]]) -> Array:
    rows = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
    names = choose(rows.fieldnames or ())
    try:
        return np.stack([[float(row[name]) for name in names] for row in rows])
    except (KeyError, TypeError, ValueError):
        raise UserError(f"{path} needs rows with numbers under {', '.join(names)}") from None


def _score(run: RunFolder) -> float | None:
    success = Policy.load(str(run.policy)).metadata.success if run.policy.exists() else None
    return success.rate if success and success.measured_in == "gymnasium" else None
