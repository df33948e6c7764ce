"""From a study file to the runs that it asks for."""

import math
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from qrher_ros.errors import UserError
from qrher_ros.learn.presets import checked
from qrher_ros.learn.settings import Settings
from qrher_ros.validate import read_yaml

MAX_RUNS = 10_000


class Trial(NamedTuple):
    """One run of a study."""

    name: str  # of its folder
    given: dict[str, Any]  # checked settings; the rest are the task's defaults


def read_study(path: Path, steps: int = 0) -> list[Trial]:
    """Each variant's grid, with the first seed of every run ahead of the second of any.

    `steps`, if given, takes the place of the file's budgets.
    """
    if not (shared := read_yaml(path)):
        raise UserError(f"{path} is empty")
    variants = shared.pop("variants", None) or [{}]
    if not (isinstance(variants, list) and all(isinstance(v, dict | None) for v in variants)):
        raise UserError(f"{path}: variants must be a list, each of 'name: value' pairs")
    budget = {"steps": steps} if steps else {}
    grids = [_axes(shared | (variant or {}) | budget) for variant in variants]
    if sum(math.prod(map(len, grid.values())) for grid in grids) > MAX_RUNS:
        raise UserError(f"{path} asks for more than the limit of {MAX_RUNS} runs")
    points = [
        {"task": Settings.task} | checked(dict(zip(grid, values, strict=True)))
        for grid in grids
        for values in product(*grid.values())
    ]
    trials = {_name(given): given for given in sorted(points, key=lambda p: p.get("seed", 0))}
    if len(trials) < len(points):
        raise UserError(f"{path} asks for the same run twice")
    return [Trial(*item) for item in trials.items()]


def _axes(values: dict[str, Any]) -> dict[str, list[Any]]:
    for name, value in values.items():
        if name in ("out", "resume"):
            raise UserError(f"a study sets {name} itself; remove it")
        if value == []:
            raise UserError(f"{name} is an empty list")
    return {name: v if isinstance(v, list) else [v] for name, v in values.items()}


def _name(given: dict[str, Any]) -> str:
    """Depends on the run alone, so adding runs to a study leaves the finished ones in place."""
    others = sorted(given.keys() - {"task", "seed"})
    parts = [given["task"], *(f"{name}={given[name]}" for name in others)]
    return "/".join(quote(part, safe="=") for part in [*parts, f"seed={given.get('seed', 0)}"])
