"""Training a study's runs on this machine's cores, each in a process of its own."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any

from qrher_ros.sim.batch import usable_cores
from qrher_ros.study import trial
from qrher_ros.study.schedule import Ending

REFUSED = 2  # the exit status after a UserError
POLL_PERIOD = 0.2  # s


class LocalCores:
    """Implements `Machines`."""

    def __init__(self) -> None:
        self.slots = usable_cores()

    def attempt(self, folder: Path, given: dict[str, Any], jobs: int, stop: Event) -> Ending:
        settings = json.dumps({"threads": max(1, self.slots // jobs)} | given)
        command = [sys.executable, "-m", trial.__name__, str(folder), settings]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as run:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    last_words = run.communicate(timeout=POLL_PERIOD)[1].strip().rpartition("\n")[2]
                    cause = f"status {run.returncode}. {last_words}"
                    return Ending(cause, refused=run.returncode == REFUSED)
                if stop.is_set():
                    run.terminate()  # it saves first
