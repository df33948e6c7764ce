"""Running a study's trials on this machine's cores, each in a process of its own."""

import json
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

from qrher_ros.sim.batch import usable_cores
from qrher_ros.study import trial as trial_process
from qrher_ros.study.plan import Trial

log = logging.getLogger(__name__)

ATTEMPTS = 3
REFUSED = 2  # the exit status of bad settings or a diverged loss, which a retry would repeat
POLL_PERIOD = 0.2  # s


def run_study(trials: list[Trial], out: Path, jobs: int, stop: Event) -> list[Trial]:
    """Finish every trial that can be finished, and return the others."""
    out.mkdir(parents=True, exist_ok=True)

    def unfinished(trial: Trial) -> bool:
        return not (out / trial.name / trial_process.OUTCOME).exists()

    waiting = list(filter(unfinished, trials))
    log.info("%d of %d runs to do, in %s", len(waiting), len(trials), out)
    jobs = max(1, min(jobs or usable_cores(), len(waiting)))
    threads = max(1, usable_cores() // jobs)

    def finish(trial: Trial) -> None:
        folder = out / trial.name
        for _ in range(ATTEMPTS):
            if stop.is_set():
                return
            status, last_words = _attempt(folder, {"threads": threads} | trial.given, stop)
            if not unfinished(trial):
                log.info("%s", (folder / trial_process.OUTCOME).read_text().strip())
                return
            log.warning("%s ended early with status %d. %s", trial.name, status, last_words)
            if status == REFUSED:
                return

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(finish, waiting))
    return list(filter(unfinished, waiting))


def _attempt(folder: Path, given: dict[str, object], stop: Event) -> tuple[int, str]:
    """The exit status of one process, and the last line of its errors."""
    command = [sys.executable, "-m", trial_process.__name__, str(folder), json.dumps(given)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as process:
        while True:
            with suppress(subprocess.TimeoutExpired):
                errors = process.communicate(timeout=POLL_PERIOD)[1]
                return process.returncode, errors.strip().rpartition("\n")[2]
            if stop.is_set():
                process.terminate()  # it saves first
