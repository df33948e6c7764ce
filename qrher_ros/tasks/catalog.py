"""Every task, by name."""

from collections.abc import Iterator
from typing import Literal

from qrher_ros.errors import UserError, unknown
from qrher_ros.tasks.fetch import DIAGONAL, LEFT_RIGHT, NEAR_FAR, FetchObject, FetchReach
from qrher_ros.tasks.hand import HandReach
from qrher_ros.tasks.manipulate import Manipulate, ManipulatePen
from qrher_ros.tasks.task import Task

# Shape, the name's ending, and the turns. With no ending a task is the same as its `Full`.
_VARIANTS: list[tuple[Literal["Block", "Egg", "Pen"], str, Literal["z", "parallel", "xyz"]]] = [
    ("Block", "RotateZ", "z"),
    ("Block", "RotateParallel", "parallel"),
    ("Block", "RotateXYZ", "xyz"),
    ("Block", "Full", "xyz"),
    ("Block", "", "xyz"),
    ("Egg", "Rotate", "xyz"),
    ("Egg", "Full", "xyz"),
    ("Egg", "", "xyz"),
    ("Pen", "Rotate", "xyz"),
    ("Pen", "Full", "xyz"),
    ("Pen", "", "xyz"),
]


def _all_tasks() -> Iterator[Task]:
    yield FetchReach()
    yield FetchObject("FetchPush", (1.3631, 0.7491, 0.4160), (LEFT_RIGHT, NEAR_FAR, DIAGONAL))
    yield FetchObject(
        "FetchSlide",
        (1.0133, 0.7492, 0.4155),
        (LEFT_RIGHT,),
        object_range=0.1,
        goal_range=0.3,
        goal_shift=0.4,
        puck=True,
    )
    yield FetchObject(
        "FetchPickAndPlace", (1.3419, 0.7491, 0.5347), (LEFT_RIGHT, NEAR_FAR), grasps=True
    )
    yield HandReach()
    for shape, ending, turns in _VARIANTS:
        kind = ManipulatePen if shape == "Pen" else Manipulate
        name, full = f"HandManipulate{shape}{ending}", not ending.startswith("Rotate")
        yield kind(name, shape, turns, full, None)
        if ending != "Full":
            yield kind(f"{name}_BooleanTouchSensors", shape, turns, full, "Boolean")
            yield kind(f"{name}_ContinuousTouchSensors", shape, turns, full, "Continuous")


TASKS = {task.name: task for task in _all_tasks()}


def is_custom(name: str) -> bool:
    """Whether this names a user's own environment, as `module:EnvId`."""
    return ":" in name


def find_task(name: str) -> Task:
    """The task with this Gymnasium id, with or without its version, in any letter case."""
    for task in TASKS.values():
        if name.lower() in (task.name.lower(), task.env_id.lower()):
            return task
    plain = [task.name for task in TASKS.values() if not task.has_touch]
    raise UserError(
        f"{unknown('task', name, plain)}; HandManipulate names other than Full"
        " may end in _BooleanTouchSensors or _ContinuousTouchSensors; your own is module:EnvId"
    )
