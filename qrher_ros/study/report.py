"""A table and plots from groups of runs."""

import csv
import math
import re
from collections.abc import Iterable
from pathlib import Path
from statistics import variance
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from scipy import stats  # type: ignore[import-untyped]

from qrher_ros.policy.evaluate import Score
from qrher_ros.study.groups import CURVE, DEFAULTS, Group
from qrher_ros.study.regions import plot_regions, regions_of

_HEADINGS = (
    *("Task", "Settings", "Steps"),
    *("Median", "Mean, 95% interval", "Each seed", "Curve", "Lead, 95% interval"),
)


def write_report(groups: list[Group], out: Path) -> str:
    """Write the table, the curves and the plots into a new folder. Returns the table."""
    lines = [_HEADINGS, ("---",) * len(_HEADINGS), *(_row(group, groups) for group in groups)]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    out.mkdir()
    (out / "table.md").write_text(table, encoding="utf-8")
    points = (
        (group, run.seed, int(steps), round(seconds, 1), success)
        for group in groups
        for run in group.runs
        for steps, seconds, success in run.curve.tolist()
    )
    _write_csv(out / "curves.csv", ("seed", *CURVE), points)
    for axis in ("steps", "seconds"):
        _plot(groups, axis).savefig(out / f"{axis}.png", dpi=90)
    if placed := [(group, regions_of(group)) for group in map(Group.tested, groups) if group.runs]:
        plot_regions(placed).savefig(out / "goals.png", dpi=90)
        scores = (
            (group, name, round(position, 3), *score)
            for group, regions in placed
            for name, along in regions.items()
            for position, score in along
        )
        _write_csv(out / "goals.csv", ("coordinate", "mean", *Score._fields), scores)
    return table


def _write_csv(path: Path, names: tuple[str, ...], rows: Iterable[tuple[Any, ...]]) -> None:
    """Each row begins with its group."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["task", "settings", "budget", *names])
        writer.writerows([group.task, group.label, group.budget, *rest] for group, *rest in rows)


def _row(group: Group, groups: list[Group]) -> tuple[str, ...]:
    peers = (peer for peer in groups if (peer.task, peer.budget) == (group.task, group.budget))
    reference = min(peers, key=lambda peer: len(peer.label.split()))  # nearest to the defaults
    scores = group.scores
    return (
        re.sub(r"([^\w :./-])", r"\\\1", group.task),
        group.label or DEFAULTS,
        f"{group.budget:,}",
        f"{np.median(scores):.3f}" if scores else "",
        _mean(scores),
        ", ".join("none" if run.score is None else f"{run.score:.3f}" for run in group.runs),
        _mean(group.spread("steps")[1].mean(1).tolist()),
        "reference" if group is reference else _lead(scores, reference.scores),
    )


def _mean(values: list[float]) -> str:
    """With Student's 95% interval over the seeds, which one seed cannot have."""
    if len(values) < 2:
        return "".join(f"{value:.2f}" for value in values)
    return f"{np.mean(values):.2f} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.2f}"


def _lead(scores: list[float], reference: list[float]) -> str:
    """The difference of the means, with Welch's 95% interval: their spreads may be unequal."""
    if min(len(scores), len(reference)) < 2:
        return ""
    # By hand, because SciPy's test warns of equal scores, as a solved task has.
    counts = np.array([len(scores), len(reference)])
    variances = np.array([variance(scores), variance(reference)]) / counts  # of the means
    margin = 0.0
    if total := variances.sum():
        freedom = total**2 / (variances**2 / (counts - 1)).sum()
        margin = stats.t.ppf(0.975, freedom) * math.sqrt(total)
    return f"{np.mean(scores) - np.mean(reference):+.2f} ± {margin:.2f}"


def _plot(groups: list[Group], axis: str) -> Figure:
    """A panel for each task: the median over seeds, shaded from the worst seed to the best."""
    tasks = list(dict.fromkeys(group.task for group in groups))
    columns = min(len(tasks), 2)
    rows = math.ceil(len(tasks) / columns)
    figure = Figure((10, (2.6 if columns > 1 else 5) * rows), layout="constrained")
    for number, task in enumerate(tasks, start=1):
        axes = figure.add_subplot(rows, columns, number)
        for group in (group for group in groups if group.task == task):
            points, success = group.spread(axis)
            (line,) = axes.plot(points, np.median(success, 0), ".-", label=group.legend)
            low, high = success.min(0), success.max(0)
            axes.fill_between(points, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        axes.set(xlabel=axis, ylabel="validation success", xlim=(0, None), ylim=(0, None))
        axes.set_title(task, loc="left", parse_math=False)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    return figure
