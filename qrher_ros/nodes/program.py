"""What the three nodes share: starting ROS, taking parameters, and ending cleanly."""

import logging
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields
from itertools import takewhile
from threading import Event
from typing import Any, NamedTuple

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from qrher_ros.declare import help_text
from qrher_ros.errors import UserError, exit_on_user_error
from qrher_ros.signals import stop_on_signals

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class Program(NamedTuple):
    """A running node."""

    node: Node
    executor: Executor
    given: dict[str, Any]  # the parameters that the user set
    stop: Event  # set by SIGINT and SIGTERM

    def declare(self, settings: Any, writable: Collection[str] = ()) -> None:
        """Show each field of the settings in force as a parameter, by default a read-only one."""
        for name in self.given:
            self.node.undeclare_parameter(name)
        for field in fields(settings):
            fixed = field.name not in writable
            descriptor = ParameterDescriptor(description=help_text(field), read_only=fixed)
            value = getattr(settings, field.name)
            self.node.declare_parameter(field.name, value, descriptor, ignore_override=True)


@contextmanager
def program(
    name: str,
    declaration: Any,
    make_node: Callable[..., Node] = Node,
    make_executor: Callable[[], Executor] = SingleThreadedExecutor,
) -> Iterator[Program]:
    """Run a node whose parameters are the fields of `declaration`."""
    with exit_on_user_error(name):
        _refuse_plain_arguments(declaration)
        # We take the signals ourselves: rclpy's handlers would end ROS before a last message.
        stop = stop_on_signals()
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:
            raise UserError(str(error)) from None
        node = make_node(name, automatically_declare_parameters_from_overrides=True)
        executor = make_executor()
        executor.add_node(node)
        logger = logging.getLogger("qrher_ros")
        logger.setLevel(logging.INFO)
        logger.addHandler(_RosLog(node))
        given = {
            key: parameter.value
            for key, parameter in node.get_parameters_by_prefix("").items()
            if not key.startswith(_ROS_OWN)
        }
        try:
            yield Program(node, executor, given, stop)
        finally:
            executor.shutdown()
            node.destroy_node()
            rclpy.shutdown()


def _refuse_plain_arguments(declaration: Any) -> None:
    """ROS would take `task:=X` without `-p` for a topic remapping, and run with defaults."""
    plain = list(takewhile(lambda argument: argument != "--ros-args", sys.argv[1:]))
    usage = "give parameters as --ros-args -p NAME:=VALUE"
    if plain in (["-h"], ["--help"]):
        print(declaration.__doc__, f"\nTo change a default, {usage}\n")
        for field in fields(declaration):
            print(f"{field.name}: {help_text(field)}")
        raise SystemExit(0)
    if plain:
        raise UserError(f"unexpected argument {plain[0]!r}; {usage}")


class _RosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        self._logger.info(record.getMessage())
