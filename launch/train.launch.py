"""Train a policy. The launch ends when training does."""

from launch import LaunchDescription

from qrher_ros.learn.settings import Settings
from qrher_ros.nodes.launching import arguments_of, describe, node


def generate_launch_description() -> LaunchDescription:
    """Every training setting is an argument."""
    return describe(
        __file__, arguments_of(Settings), lambda given: [node("trainer", Settings, given)]
    )
