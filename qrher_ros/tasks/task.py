"""A problem with a robot in it: how readings become observations, and actions commands."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.problem import Observation, Problem

CONTROL_PERIOD = 0.04  # s
MJCF_PREFIX = "robot0:"  # on every name of the robot in the MJCF files, and on none of ours

Box = tuple[tuple[float, float, float], tuple[float, float, float]]


class State(NamedTuple):
    """Readings of n robots, in Gymnasium's world frame and SI units.

    What a task does not have, such as the object of a reach task, has zero columns.
    """

    joint_position: Array  # [n, joints], in the order of Task.joint_names
    joint_velocity: Array  # [n, joints]
    wrist_pose: Array  # [n, 7]: position, then wxyz
    points: Array  # [n, 3 * points], in the order of Task.point_names
    point_velocity: Array  # [n, 3], of the first point
    object_pose: Array  # [n, 7]
    object_twist: Array  # [n, 6]: linear, then angular
    touch: Array  # [n, sensors]


class Command(NamedTuple):
    """What n robots are told to do for one control period. Unused parts have zero columns."""

    tool_step: Array  # [n, 3]: from the tool to its set point, in metres
    joint_targets: Array  # [n, actuators]: set points, in the order of Task.commanded_joints


class Task(Problem):
    """One of gymnasium-robotics' sparse tasks."""

    joint_names: tuple[str, ...]
    commanded_joints: tuple[str, ...]
    point_names: tuple[str, ...]  # MJCF sites
    wrist_name: str  # an MJCF body
    object_name: str | None = None  # an MJCF body

    observation_parts: dict[str, int]
    """Names and sizes, in order. Likewise the next two."""
    goal_parts: dict[str, int]
    action_parts: dict[str, int]
    goal_box: Box | None = None
    """The lowest and highest corner of where a goal's positions can sensibly be, if they count."""

    goal_is_points: bool = False
    moves_tool: bool = False
    """Whether commands have a tool step."""
    held_joints: tuple[str, ...] = ()
    """Joints that Gymnasium puts back to zero after each step."""
    object_lags: bool = False
    """Whether Gymnasium reads the object's pose from before the last physics substep."""
    has_touch: bool = False
    settle_steps: int = 0
    """Control steps of zero action between placing the object and starting an episode."""

    def __init__(self) -> None:
        self.observation_size = sum(self.observation_parts.values())
        self.goal_size = sum(self.goal_parts.values())
        self.action_size = sum(self.action_parts.values())

    def layout(self) -> dict[str, dict[str, int]]:
        inputs = self.observation_parts, self.goal_parts, self.goal_parts
        return dict(zip(Observation._fields, inputs, strict=True), action=self.action_parts)

    @abstractmethod
    def observe(self, state: State) -> tuple[Array, Array]:
        """Gymnasium's `observation` and `achieved_goal`."""

    @abstractmethod
    def command(self, state: State, action: Array, limits: Array) -> Command:
        """The command for actions in [-1, 1]. `limits` [actuators, 2] bound the set points."""

    @abstractmethod
    def sample_goal(self, home: State, start: State, rng: np.random.Generator) -> Array:
        """A goal for each world in `start`. `home` is one world as Gymnasium sets it up."""

    def sample_object(self, home: State, count: int, rng: np.random.Generator) -> Array:
        """Poses [count, 7] at which the object is placed."""
        return home.object_pose.repeat(count, 0)

    def can_start(self, state: State) -> Array:
        """Whether each world may start an episode, or needs its object placed again."""
        return np.ones(len(state.joint_position), dtype=bool)
