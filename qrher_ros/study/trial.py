"""One run of a study, and its process: `python -m qrher_ros.study.trial FOLDER SETTINGS`."""

import json
import logging
import sys
from pathlib import Path
from threading import Event
from typing import Any

from qrher_ros.errors import exit_on_user_error
from qrher_ros.files import atomic_write
from qrher_ros.learn.presets import resolve
from qrher_ros.signals import stop_on_signals

OUTCOME = "outcome.txt"  # in the run folder, once the run has ended of its own accord


def carry_on(folder: Path, given: dict[str, Any], stop: Event) -> str | None:
    """Begin the run or go on with it. Returns its outcome, unless it was stopped."""
    from qrher_ros.learn.run import train  # late: a cluster's driver needs no torch

    outcome = train(resolve(given | {"out": str(folder), "resume": True}), stop)
    return None if stop.is_set() else str(outcome)


def mark_finished(folder: Path, outcome: str) -> None:
    """From now on a study leaves this run alone."""
    with atomic_write(folder / OUTCOME) as scratch:
        scratch.write_text(f"{outcome}\n")


def main(folder: str, settings: str) -> None:
    """`settings` is JSON."""
    logging.basicConfig(format="%(message)s")
    stop = stop_on_signals()
    with exit_on_user_error("qrher"):
        if outcome := carry_on(Path(folder), json.loads(settings), stop):
            mark_finished(Path(folder), outcome)


if __name__ == "__main__":
    main(*sys.argv[1:])
