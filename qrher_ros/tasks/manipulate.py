"""Turning a block, an egg or a pen in the Shadow Hand."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from qrher_ros.tasks import rotations
from qrher_ros.tasks.arrays import Array, close_up, join, length, namespace
from qrher_ros.tasks.hand import Hand
from qrher_ros.tasks.task import State

ANGLE_TOLERANCE = 0.1  # rad
TOUCH_SENSORS = 92
_GOAL_OFFSETS = ((-0.04, -0.06, 0.0), (0.04, 0.02, 0.06))  # m, around the settled object


@dataclass
class Manipulate(Hand):
    """Bring the object to an orientation, and in the `Full` tasks also to a position.

    As in Gymnasium, q and -q count as a full turn apart.
    """

    name: str
    shape: Literal["Block", "Egg", "Pen"]
    turns: Literal["z", "parallel", "xyz"]
    full: bool
    touch: Literal["Boolean", "Continuous"] | None

    goal_parts = {"position": 3, "quaternion_wxyz": 4}
    episode_steps = 100
    object_name = "object"
    settle_steps = 10
    position_tolerance = 0.01  # m

    def __post_init__(self) -> None:
        self.env_id = f"{self.name}-v1"
        self.has_touch = self.touch is not None
        self.observation_parts = {
            "joint_position": 24,  # 0:24
            "joint_velocity": 24,  # 24:48
            "object_velocity": 3,  # 48:51
            "object_angular_velocity": 3,  # 51:54, in the object's frame
            "object_position": 3,  # 54:57
            "object_quaternion_wxyz": 4,  # 57:61
        } | ({"touch": TOUCH_SENSORS} if self.touch else {})
        if not self.full:
            self.goal_box = None
        super().__init__()

    def observe(self, state: State) -> tuple[Array, Array]:
        pose, twist = state.object_pose, state.object_twist
        spin = rotations.rotate(rotations.conjugate(pose[:, 3:]), twist[:, 3:])
        touch = state.touch > 0 if self.touch == "Boolean" else state.touch
        robot = join(state.joint_position, state.joint_velocity)
        return join(robot, twist[:, :3], spin, pose, touch), pose

    def success(self, achieved: Array, goal: Array) -> Array:
        # The chord between unit quaternions keeps its digits in float32, unlike their dot product.
        chord = length(self._scored(achieved[..., 3:], goal[..., 3:]) - goal[..., 3:])
        turned = chord < 2 * float(np.sin(ANGLE_TOLERANCE / 4))
        if not self.full:
            return turned
        return turned & (length(achieved[..., :3] - goal[..., :3]) < self.position_tolerance)

    def _scored(self, achieved: Array, goal: Array) -> Array:
        """The quaternion that is compared with the goal's."""
        return achieved

    def aligned_goal(self, goal: Array, achieved: Array) -> Array:
        wanted = goal[..., 3:]
        opposed = (self._scored(achieved[..., 3:], wanted) * wanted).sum(-1)[..., None] < 0
        return join(goal[..., :3], namespace(goal).where(opposed, -wanted, wanted))

    def jittered(self, goal: Array, noise: Array) -> Array:
        turn = goal[..., 3:] + noise[..., 3:] * (ANGLE_TOLERANCE / 2)
        position = goal[..., :3] + noise[..., :3] * self.position_tolerance
        return join(position, turn / length(turn)[..., None])

    def sample_object(self, home: State, count: int, rng: np.random.Generator) -> Array:
        pose = home.object_pose.repeat(count, 0)
        pose[:, :3] += rng.normal(0, 0.005, (count, 3))
        if self.shape != "Pen":
            pose[:, 3:] = rotations.multiply(pose[:, 3:], self._sample_turn(count, rng))
        return pose

    def can_start(self, state: State) -> Array:
        return state.object_pose[:, 2] > 0.04  # still on the palm

    def sample_goal(self, home: State, start: State, rng: np.random.Generator) -> Array:
        position = start.object_pose[:, :3]
        if self.full:
            position = position + rng.uniform(*_GOAL_OFFSETS, position.shape)
        return join(position, self._sample_turn(len(position), rng))

    def _sample_turn(self, count: int, rng: np.random.Generator) -> Array:
        axis = rng.uniform(-1, 1, (count, 3)) if self.turns == "xyz" else np.array([0, 0, 1.0])
        turn = rotations.from_axis_angle(axis, rng.uniform(-np.pi, np.pi, count))
        if self.turns == "parallel":
            return rotations.multiply(turn, rng.choice(_quarter_turns(), count))
        return turn

    def state_features(self, observation: Array) -> Array:
        orientation = observation[..., 57:61]
        looks = {
            "Block": rotations.cube_orientation,
            "Egg": rotations.line_orientation,
            "Pen": rotations.z_axis,
        }
        return join(
            observation[..., :51],
            rotations.rotate(orientation, observation[..., 51:54]),
            observation[..., 54:57],
            looks[self.shape](orientation),
            observation[..., 61:],
        )

    def goal_features(self, achieved: Array, goal: Array) -> Array:
        turn = self._turn_features(achieved[..., 3:], goal[..., 3:])
        return join(turn, goal[..., :3] - achieved[..., :3]) if self.full else turn

    def _turn_features(self, achieved: Array, goal: Array) -> Array:
        remaining = rotations.multiply(goal, rotations.conjugate(achieved))  # world frame
        return join(remaining, close_up(2 * remaining[..., 1:], 2 * ANGLE_TOLERANCE))


class ManipulatePen(Manipulate):
    """The pen's spin about its own axis is not scored."""

    position_tolerance = 0.05

    def _scored(self, achieved: Array, goal: Array) -> Array:
        tilt, spin = rotations.to_euler(achieved)[..., :2], rotations.to_euler(goal)[..., 2:]
        return rotations.from_euler(join(tilt, spin))

    def _turn_features(self, achieved: Array, goal: Array) -> Array:
        wanted = rotations.z_axis(goal)
        remaining = wanted - rotations.z_axis(achieved)
        return join(wanted, remaining, close_up(remaining, 2 * ANGLE_TOLERANCE))


@cache
def _quarter_turns() -> Array:
    """The 24 turns that keep a block's faces parallel to the axes, with Gymnasium's signs."""
    from gymnasium_robotics.utils.rotations import get_parallel_rotations

    return rotations.from_euler(np.array(get_parallel_rotations()))
