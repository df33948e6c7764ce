"""Success by where the goal lies, from the episodes of each run's final test."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qrher_ros.policy.evaluate import Score
from qrher_ros.study.groups import Group
from qrher_ros.tasks import rotations
from qrher_ros.tasks.arrays import Array, length
from qrher_ros.tasks.catalog import TASKS
from qrher_ros.tasks.fetch import Fetch
from qrher_ros.tasks.manipulate import Manipulate, ManipulatePen

REGIONS = 6  # along each coordinate, with equal shares of the episodes

Regions = dict[str, list[tuple[float, Score]]]  # for each coordinate: mean positions and scores


def coordinates(task_name: str, start: Array, goal: Array) -> dict[str, Array]:
    """Two ways to place each goal, given what was achieved at the start."""
    task = TASKS.get(task_name)
    if isinstance(task, ManipulatePen):
        axis, wanted = rotations.z_axis(start[:, 3:]), rotations.z_axis(goal[:, 3:])
        return {
            "turn of the pen's axis (°)": _degrees((axis * wanted).sum(1)),
            "goal's tilt from upright (°)": _degrees(wanted[:, 2]),
        }
    if isinstance(task, Manipulate):  # Gymnasium counts up to a full turn
        return {
            "turn (°)": 2 * _degrees((start[:, 3:] * goal[:, 3:]).sum(1)),
            "goal's tilt from upright (°)": _degrees(rotations.z_axis(goal[:, 3:])[:, 2]),
        }
    offset = goal - start
    if isinstance(task, Fetch):
        return {
            "distance from the start (m)": length(offset),
            "bearing, left of ahead (°)": np.degrees(np.arctan2(offset[:, 1], offset[:, 0])),
        }
    widest = goal.std(0).argmax()
    return {"distance from the start": length(offset), f"goal[{widest}]": goal[:, widest]}


def by_region(position: Array, success: Array) -> list[tuple[float, Score]]:
    """The mean position and the score of each region that has episodes."""
    edges = np.quantile(position, np.linspace(0, 1, REGIONS + 1)[1:-1])
    region = np.digitize(position, edges)
    members = (region == number for number in np.unique(region))
    return [(position[m].mean(), Score(int(success[m].sum()), int(m.sum()))) for m in members]


def regions_of(group: Group) -> Regions:
    """The regions along each coordinate, with the episodes of all its seeds pooled."""
    success, start, goal = group.episodes()
    placed = coordinates(group.task, start, goal).items()
    return {name: by_region(position, success) for name, position in placed}


def plot_regions(placed: list[tuple[Group, Regions]]) -> Figure:
    """A row of panels for each task."""
    tasks = list(dict.fromkeys(group.task for group, _ in placed))
    figure = Figure((11, 3.6 * len(tasks)), layout="constrained")
    rows = figure.subplots(len(tasks), 2, sharey=True, squeeze=False)
    for group, regions in placed:
        panels = rows[tasks.index(group.task)]
        for axes, (name, along) in zip(panels, regions.items(), strict=True):
            _draw(axes, along, group.legend)
            axes.set(xlabel=name)
    for task, (left, right) in zip(tasks, rows, strict=True):
        left.set(ylabel="success in Gymnasium", ylim=(0, None))
        left.set_title(task, loc="left", parse_math=False)
        right.legend(fontsize="small")
    return figure


def _draw(axes: Axes, regions: list[tuple[float, Score]], label: str) -> None:
    points, scores = zip(*regions, strict=True)
    (line,) = axes.plot(points, [score.rate for score in scores], ".-", label=label)
    low, high = zip(*(score.interval for score in scores), strict=True)
    axes.fill_between(points, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.grid(True, alpha=0.3)


def _degrees(cosine: Array) -> Array:
    return np.degrees(np.arccos(cosine.clip(-1, 1)))
