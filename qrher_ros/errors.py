"""The error that bad input raises, and how programs report it."""

import difflib
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Something the user can put right. The message is one line that names the cause."""


def unknown(kind: str, name: object, valid: Collection[str]) -> UserError:
    """The error for a name that is not one of `valid`, with the nearest one first."""
    nearest = difflib.get_close_matches(str(name), valid, n=1)
    hint = f" (did you mean {nearest[0]}?)" if nearest else ""
    return UserError(f"unknown {kind} {name!r}{hint}; choose from {', '.join(valid)}")


@contextmanager
def exit_on_user_error(program: str) -> Iterator[None]:
    """Turn bad input or a file system failure into one line and exit status 2."""
    try:
        yield
    except (UserError, OSError) as error:
        print(f"{program}: error:", *str(error).split(), file=sys.stderr)
        raise SystemExit(2) from None
