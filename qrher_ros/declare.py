"""Declaring a setting once, as a dataclass field with its default, range and help.

Flags, ROS parameters, launch arguments and the reference tables derive from these
fields. Launch files import this module, so it needs the standard library alone.
"""

from dataclasses import Field, field
from typing import Any, Literal, TypeVar, get_args, get_origin

T = TypeVar("T")

_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def setting(default: T, description: str, *, by_task: bool = False, **bounds: float) -> T:
    """A dataclass field. `bounds` are `ge`, `gt`, `le` and `lt`.

    `by_task` says that some tasks have another default.
    """
    metadata = {"description": description, "by_task": by_task, "bounds": bounds}
    return field(default=default, metadata=metadata)


def valid_values(declared: Field[Any]) -> str:
    """What a setting accepts, in words."""
    if get_origin(declared.type) is Literal:
        return "one of " + ", ".join(get_args(declared.type))
    kinds: dict[object, str] = {
        bool: "true or false",
        int: "a whole number",
        float: "a number",
        str: "text",
    }
    limits = [f"{_BOUNDS[key]} {bound}" for key, bound in declared.metadata["bounds"].items()]
    return ", ".join([kinds[declared.type], *limits])


def help_text(declared: Field[Any]) -> str:
    """A setting's description, what it accepts, and its default."""
    text = f"{declared.metadata['description']} Takes {valid_values(declared)}."
    if declared.default == "":
        return text
    varies = ", but tasks differ" if declared.metadata["by_task"] else ""
    return f"{text} Default: {declared.default}{varies}."
