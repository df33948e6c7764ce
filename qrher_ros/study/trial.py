"""The process of one run in a study: `python -m qrher_ros.study.trial FOLDER SETTINGS`."""

import json
import logging
import sys
from pathlib import Path

from qrher_ros.errors import exit_on_user_error
from qrher_ros.files import atomic_write
from qrher_ros.learn.presets import resolve
from qrher_ros.signals import stop_on_signals

OUTCOME = "outcome.txt"  # in the run folder, once the run has ended of its own accord


def main(folder: str, settings: str) -> None:
    """Begin the run or go on with it. `settings` is JSON."""
    logging.basicConfig(format="%(message)s")
    stop = stop_on_signals()
    with exit_on_user_error("qrher"):
        from qrher_ros.learn.run import train

        outcome = train(resolve(json.loads(settings) | {"out": folder, "resume": True}), stop)
        if not stop.is_set():
            with atomic_write(Path(folder, OUTCOME)) as scratch:
                scratch.write_text(f"{outcome}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
