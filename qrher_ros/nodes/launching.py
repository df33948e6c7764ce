"""What the launch files are made of. Needs only the standard library and ROS's launch."""

import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from qrher_ros.declare import help_text
from qrher_ros.errors import UserError, unknown

SAVE_TIME = "120"  # s that launch waits after a signal before it sends a harsher one


def arguments_of(declaration: Any) -> dict[str, str]:
    """Launch arguments for a dataclass of settings: help by name."""
    return {field.name: help_text(field) for field in fields(declaration)}


def describe(
    launch_file: str, arguments: Mapping[str, str], nodes: Callable[[dict[str, str]], list[Node]]
) -> LaunchDescription:
    """Declare the arguments, and start the nodes made from those that were given."""

    def start(context: LaunchContext) -> list[Node]:
        _refuse_unknown(launch_file, context.argv, arguments)
        values = context.launch_configurations
        return nodes({name: values[name] for name in arguments if values[name]})

    # Empty by default, so that the node alone decides what an unset argument means.
    declared = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def node(executable: str, declaration: Any, given: Mapping[str, str]) -> Node:
    """One of our nodes, with its share of the arguments. The launch ends as the node does."""
    parameters: dict[str, Any] = {
        field.name: ParameterValue(given[field.name], value_type=str)
        for field in fields(declaration)
        if field.name in given
    }
    if "use_sim_time" in given:
        parameters["use_sim_time"] = ParameterValue(
            TextSubstitution(text=given["use_sim_time"]), value_type=bool
        )

    def on_exit(event: Any, context: LaunchContext) -> list[Shutdown]:
        if event.returncode and not context.is_shutdown:
            raise RuntimeError(f"{executable} failed")  # only this makes launch exit non-zero
        return [Shutdown(reason=f"{executable} ended")]

    return Node(
        package="qrher_ros",
        executable=executable,
        exec_name=executable,  # the label of its output, which would be the prefix's
        parameters=[parameters] if parameters else None,
        output="screen",
        emulate_tty=True,
        # On SIGTERM launch exits without a word to its nodes, which would run on unseen.
        prefix="setpriv --pdeathsig TERM",
        sigterm_timeout=SAVE_TIME,
        on_exit=on_exit,
    )


def _refuse_unknown(launch_file: str, typed: Collection[str], valid: Collection[str]) -> None:
    """Launch itself lets a misspelt or repeated argument pass in silence."""
    if Path(launch_file).name not in (Path(word).name for word in sys.argv):
        return  # included by another file, whose arguments these are
    names = [argument.partition(":=")[0] for argument in typed]
    for name in names:
        if name not in valid:
            raise unknown("argument", name, valid)
        if names.count(name) > 1:
            raise UserError(f"argument {name!r} is given twice")
