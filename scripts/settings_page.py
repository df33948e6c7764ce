"""Prints docs/settings.md from the declarations of the settings."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from qrher_ros.declare import valid_values
from qrher_ros.learn.presets import defaults
from qrher_ros.learn.settings import Settings
from qrher_ros.nodes.options import ServerOptions, SimulatorOptions

COLUMNS = {
    "Reach": "FetchReach",
    "Push": "FetchPush",
    "PickAndPlace": "FetchPickAndPlace",
    "Slide": "FetchSlide",
    "HandReach": "HandReach",
    "HandManipulate": "HandManipulate",
    "Your own": "module:EnvId",
}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def reference(declaration: Any) -> str:
    """Every field of a dataclass of settings."""
    rows = [
        (
            f"`{field.name}`",
            "by task" if field.metadata["by_task"] else field.default,
            valid_values(field),
            field.metadata["description"].replace("<", "\\<"),
        )
        for field in fields(declaration)
    ]
    return table(("Name", "Default", "Takes", "Meaning"), rows)


def task_default(name: str, task: str) -> str:
    """The CPU's value; after it the GPU's, and then Warp's, if they differ."""
    cpu, gpu, warp = (
        defaults({"task": task, "physics": physics}, on_gpu).get(name, getattr(Settings, name))
        for on_gpu, physics in ((False, "cpu"), (True, "cpu"), (True, "warp"))
    )
    return f"{cpu}" + f" / {gpu}" * (gpu != cpu) + f" ({warp})" * (warp != gpu)


def main() -> None:
    """Print the page."""
    varying = [field.name for field in fields(Settings) if field.metadata["by_task"]]
    by_task = [[f"`{n}`", *(task_default(n, task) for task in COLUMNS.values())] for n in varying]
    paper = [(f"`{name}`", value) for name, value in defaults({"preset": "paper"}, False).items()]
    print(
        "# Settings\n\n<!-- Written by `make docs`. -->",
        "A name is the same as a flag (`--batch-size 512`), in a config file (`batch_size: 512`),"
        " as a ROS parameter (`-p batch_size:=512`) and as a launch argument (`batch_size:=512`).",
        "## Training",
        reference(Settings),
        "## Preset `fast`, by task",
        "A value after a slash applies on a GPU, and one in brackets with `physics: warp` there.",
        table(["Name", *COLUMNS], by_task),
        "## Preset `paper`\n\nThe same for every task and device.",
        table(("Name", "Value"), paper),
        "## `policy_server`",
        reference(ServerOptions),
        "## `simulator`",
        reference(SimulatorOptions),
        sep="\n\n",
    )


if __name__ == "__main__":
    main()
