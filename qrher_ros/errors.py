"""The error that bad input raises, and how programs report it."""

import difflib
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager

_EXTRAS: dict[str | None, str] = {
    **dict.fromkeys(("torch", "onnx", "tensorboardX", "tqdm"), "the extra [train]"),
    "onnxruntime": "the extra [cpu] or [gpu]",
    **dict.fromkeys(("matplotlib", "scipy"), "the extra [report]"),
    **dict.fromkeys(("mujoco_warp", "warp"), "the extra [warp]"),
    "ray": "the extra [ray]",
    "imageio_ffmpeg": "the extra [video]",
}


class UserError(Exception):
    """Something the user can put right. The message is one line that names the cause."""


def unknown(kind: str, name: object, valid: Collection[str]) -> UserError:
    """The error for a name that is not one of `valid`, with the nearest one first."""
    nearest = difflib.get_close_matches(str(name), valid, n=1)
    hint = f" (did you mean {nearest[0]}?)" if nearest else ""
    return UserError(f"unknown {kind} {name!r}{hint}; choose from {', '.join(valid)}")


@contextmanager
def user_errors() -> Iterator[None]:
    """Turn a missing extra or a file system failure into a `UserError`."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        extra = _EXTRAS[error.name]
        raise UserError(f"this needs {error.name}: install qrher_ros with {extra}") from None
    except OSError as error:
        raise UserError(str(error)) from None


@contextmanager
def exit_on_user_error(program: str) -> Iterator[None]:
    """Turn those and bad input into one line and exit status 2."""
    try:
        with user_errors():
            yield
    except UserError as error:
        print(f"{program}: error:", *str(error).split(), file=sys.stderr)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
