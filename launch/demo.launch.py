"""Run the policy server against the simulator."""

from launch import LaunchDescription
from launch_ros.actions import Node

from qrher_ros.nodes.launching import arguments_of, describe, node
from qrher_ros.nodes.options import ServerOptions, SimulatorOptions


def generate_launch_description() -> LaunchDescription:
    """Every parameter of both nodes is an argument."""
    return describe(__file__, arguments_of(ServerOptions) | arguments_of(SimulatorOptions), _nodes)


def _nodes(given: dict[str, str]) -> list[Node]:
    # Either of `model` and `task` implies the other.
    either = given.get("model", given.get("task", ServerOptions.model))
    given = {"model": either, "task": either} | given
    return [
        node("simulator", SimulatorOptions, given),
        node("policy_server", ServerOptions, given | {"use_sim_time": "true"}),
    ]
