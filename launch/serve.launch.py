"""Serve a policy."""

from launch import LaunchDescription

from qrher_ros.nodes.launching import arguments_of, describe, node
from qrher_ros.nodes.options import ServerOptions


def generate_launch_description() -> LaunchDescription:
    """Every parameter of the server is an argument."""
    return describe(
        __file__,
        arguments_of(ServerOptions) | {"use_sim_time": "Follow /clock. Default: false."},
        lambda given: [node("policy_server", ServerOptions, given)],
    )
