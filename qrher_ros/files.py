"""Writing files so that a crash leaves the old content or the new, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qrher_ros.errors import UserError


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` once it is complete and on disk."""
    # The suffix stays, because image and video writers choose their format by it.
    scratch = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        scratch.unlink(missing_ok=True)


def is_scratch(path: Path) -> bool:
    """Whether this is what a killed `atomic_write` leaves behind."""
    return path.match(".*.partial.*")


def require_new(path: Path) -> None:
    """Refuse an output path that is taken or has no folder, before any work is done."""
    if path.exists():
        raise UserError(f"{path} already exists; remove it or choose another --out")
    if not path.parent.is_dir():
        raise UserError(f"folder {path.parent} does not exist")
