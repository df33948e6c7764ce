"""A run's whole state in one file, which loads without executing code."""

from pathlib import Path
from typing import Any, NamedTuple

import torch

from qrher_ros.errors import UserError
from qrher_ros.files import atomic_write
from qrher_ros.learn.networks import critic_weights

FORMAT_VERSION = 3


class Checkpoint(NamedTuple):
    """Tensors and plain values only."""

    settings: dict[str, Any]
    training: dict[str, Any]  # Training.state_dict()
    metrics: list[dict[str, float]]
    seconds: float

    def save(self, path: Path) -> None:
        """Replace the file at `path`."""
        with atomic_write(path) as scratch, scratch.open("wb") as file:
            try:
                torch.save({"format_version": FORMAT_VERSION, **self._asdict()}, file)
            except RuntimeError as error:  # torch's own clean-up hides why a write failed
                raise (error.__context__ or error) from None

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """Read the file at `path`. Tensors are mapped, and cost nothing until they are used."""
        if not path.is_file():
            raise UserError(f"{path.parent} is not a run folder: it has no {path.name}")
        try:
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
            version = content.pop("format_version")
        except Exception:  # damage can surface as almost any error
            raise UserError(f"{path} is damaged, or is not a qrher checkpoint") from None
        if version not in range(1, FORMAT_VERSION + 1):
            raise UserError(
                f"{path} has format version {version}, and this release reads up to version"
                f" {FORMAT_VERSION}; upgrade qrher_ros"
            )
        # The settings that an older version lacks default to what it did.
        if version == 1:  # it kept no critic with its best actor
            training = content["training"]
            training["best_critic"] = critic_weights(training["learner"]["networks"])
        return cls(**content)
