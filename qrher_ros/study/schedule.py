"""Getting a study's trials finished, wherever they run: retrying, stopping and going on."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple, Protocol

from qrher_ros.study.plan import Trial
from qrher_ros.study.trial import OUTCOME

log = logging.getLogger(__name__)

ATTEMPTS = 3


class Ending(NamedTuple):
    """How an attempt at a run ended, for when it has left no outcome."""

    cause: str
    refused: bool = False  # bad settings or a diverged loss, which a retry would repeat


class Machines(Protocol):
    """Where runs are trained."""

    slots: int
    """Runs that fit at a time."""

    def attempt(self, folder: Path, given: dict[str, Any], jobs: int, stop: Event) -> Ending:
        """Begin or go on with the run in `folder`, as one of `jobs` that run together."""


def run_study(
    trials: list[Trial], out: Path, machines: Machines, jobs: int, stop: Event
) -> list[Trial]:
    """Finish every trial that can be finished, and return the others."""
    out.mkdir(parents=True, exist_ok=True)

    def unfinished(trial: Trial) -> bool:
        return not (out / trial.name / OUTCOME).exists()

    waiting = list(filter(unfinished, trials))
    log.info("%d of %d runs to do, in %s", len(waiting), len(trials), out)
    jobs = max(1, min(jobs or machines.slots, len(waiting)))

    def finish(trial: Trial) -> None:
        folder = out / trial.name
        for _ in range(ATTEMPTS):
            if stop.is_set():
                return
            ending = machines.attempt(folder, trial.given, jobs, stop)
            if not unfinished(trial):
                log.info("%s", (folder / OUTCOME).read_text().strip())
                return
            cause = "it was stopped" if stop.is_set() else ending.cause
            log.warning("%s ended early: %s", trial.name, cause)
            if ending.refused:
                return

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(finish, waiting))
    return list(filter(unfinished, waiting))
