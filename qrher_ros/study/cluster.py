"""Training a study's runs on a Ray cluster. Their files travel through Ray, not a shared disk."""

import logging
import math
import os
import socket
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError, RayTaskError

import qrher_ros
from qrher_ros.errors import UserError, user_errors
from qrher_ros.files import atomic_write, is_scratch
from qrher_ros.learn.run_folder import RunFolder
from qrher_ros.study.schedule import Ending
from qrher_ros.study.trial import carry_on, mark_finished

POLL_PERIOD = 1.0  # s

Files = dict[str, bytes]


class RayCluster:
    """Implements `Machines`. Each attempt has a `Worker` that reserves `cpus` and `gpus`."""

    def __init__(self, address: str, cpus: int, gpus: float) -> None:
        try:
            if (url := urlsplit(f"//{address.removeprefix('ray://')}")).port:
                # Ray itself would try a wrong address for many minutes.
                socket.create_connection((url.hostname, url.port), timeout=10).close()
            ray.init(address, logging_level=logging.ERROR)
        except (OSError, ValueError, RuntimeError) as error:
            raise UserError(f"cannot join the Ray cluster at {address}: {error}") from None
        self._cpus, self._gpus = cpus, gpus
        self.slots = sum(self._fit(node["Resources"]) for node in ray.nodes() if node["Alive"])
        if not self.slots:
            raise UserError(f"no node of the cluster has {cpus} CPUs and {gpus:g} GPUs")
        # One thread trains, and the other answers.
        self._workers = ray.remote(num_cpus=cpus, num_gpus=gpus, max_concurrency=2)(Worker)

    def attempt(self, folder: Path, given: dict[str, Any], jobs: int, stop: Event) -> Ending:
        worker: Any = self._workers.remote(bool(self._gpus))
        try:
            with user_errors(), RunFolder(folder).claim():
                _follow(worker, folder, {"threads": self._cpus} | given, stop)
            return Ending("")
        except UserError as error:  # also what a worker raised: Ray keeps the type
            return Ending(str(getattr(error, "cause", error)), refused=True)
        except RayTaskError as error:
            return Ending(repr(error.cause))
        except RayError as error:
            return Ending(f"its worker was lost ({type(error).__name__})")
        finally:
            ray.kill(worker)

    def _fit(self, resources: dict[str, float]) -> int:
        runs = resources.get("CPU", 0) // self._cpus
        if self._gpus:
            runs = min(runs, resources.get("GPU", 0) * math.floor(1 / self._gpus))
        return int(runs)


def _follow(worker: Any, folder: Path, given: dict[str, Any], stop: Event) -> None:
    """Send a run's files to a worker, and keep them up to date until it has ended."""
    local = _Folder(folder)
    placed = worker.prepare.remote(qrher_ros.__version__, local.changes())
    while not _is_done(placed):  # until a node has room
        if stop.is_set():
            return
    remote_folder = ray.get(placed)
    training, done = worker.train.remote(given), False
    while not done:
        if stop.is_set():
            worker.stop.remote()
        done = _is_done(training)
        local.receive(ray.get(worker.changes.remote()))
    ray.get(worker.clean_up.remote())
    if outcome := ray.get(training):
        mark_finished(folder, outcome.replace(remote_folder, str(folder)))


def _is_done(call: Any) -> bool:
    return bool(ray.wait([call], timeout=POLL_PERIOD)[0])


class Worker:
    """Trains one run on a node, in a temporary folder."""

    def __init__(self, has_gpu: bool) -> None:
        if not has_gpu:  # or the run would take one that it has not reserved
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self._stop = Event()

    def prepare(self, version: str, files: Files) -> str:
        """Take the files that the run has so far. Returns their folder."""
        if version != qrher_ros.__version__:
            raise UserError(f"a node has qrher_ros {qrher_ros.__version__}, not {version}")
        self._temporary = TemporaryDirectory(prefix="qrher-")
        self._folder = _Folder(Path(self._temporary.name))
        self._folder.receive(files)
        return self._temporary.name

    def train(self, given: dict[str, Any]) -> str | None:
        """The run's outcome, unless it was stopped."""
        with user_errors():
            return carry_on(self._folder.path, given, self._stop)

    def stop(self) -> None:
        """Make `train` save and return."""
        self._stop.set()

    def changes(self) -> Files:
        """The files that the run has written since the last call."""
        return self._folder.changes()

    def clean_up(self) -> None:
        """Remove the temporary folder."""
        self._temporary.cleanup()


class _Folder:
    """One side's copy of a run's files."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen: dict[Path, tuple[int, int]] = {}

    def changes(self) -> Files:
        """The files that the other side lacks."""
        # The checkpoint is read last and written first, so that no other file is ahead of it.
        checkpoint = RunFolder(self.path).checkpoint
        others = [path for path in self.path.iterdir() if path != checkpoint and path.is_file()]
        files = {}
        for path in [*others, checkpoint]:
            with suppress(FileNotFoundError):  # the run may replace or remove it at any moment
                stamp = _stamp(path)
                if not is_scratch(path) and self._seen.get(path) != stamp:
                    files[path.name], self._seen[path] = path.read_bytes(), stamp
        return dict(reversed(files.items()))

    def receive(self, files: Files) -> None:
        """Take the other side's `changes`."""
        for name, content in files.items():
            path = self.path / name
            with atomic_write(path) as scratch:
                scratch.write_bytes(content)
            self._seen[path] = _stamp(path)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
