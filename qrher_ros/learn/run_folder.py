"""The folder that a run owns, and the records in it."""

import csv
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from qrher_ros.errors import UserError
from qrher_ros.files import atomic_write, is_scratch
from qrher_ros.learn.settings import Settings
from qrher_ros.policy.evaluate import Played


class RunFolder:
    """The paths of a run's files."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.policy = self.path / "policy.onnx"
        self.checkpoint = self.path / "checkpoint.pt"
        self.config = self.path / "config.yaml"
        self.metrics = self.path / "metrics.csv"
        self.episodes = self.path / "episodes.csv"

    def require_unused(self) -> None:
        """Refuse a folder that holds anything a new run could overwrite."""
        if self.path.exists() and not all(map(is_scratch, self.path.iterdir())):
            resume = ", or resume its run" if self.checkpoint.exists() else ""
            raise UserError(f"run folder {self.path} is not empty; choose a new one{resume}")

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Create the folder and keep other runs out. The lock ends with the process."""
        self.path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(f"another process is training in {self.path}") from None
            yield
        finally:
            os.close(descriptor)

    def write_config(self, settings: Settings) -> None:
        """Write the file that repeats this run when given to `--config`."""
        with atomic_write(self.config) as scratch:
            YAML().dump(settings.portable(), scratch)

    def write_metrics(self, rows: list[dict[str, float]]) -> None:
        """Write all rows anew, so that a resumed run neither loses nor doubles one."""
        _write_table(self.metrics, rows)

    def write_episodes(self, played: list[Played]) -> None:
        """Write where each episode of the final test began and aimed, and whether it got there."""
        rows = [
            {"seed": seed, "success": int(success)}
            | {f"start_{i}": value for i, value in enumerate(start.tolist())}
            | {f"goal_{i}": value for i, value in enumerate(goal.tolist())}
            for seed, success, start, goal in played
        ]
        _write_table(self.episodes, rows)


def _write_table(path: Path, rows: list[dict[str, Any]]) -> None:
    with atomic_write(path) as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: round(value, 4) for key, value in row.items()} for row in rows)
