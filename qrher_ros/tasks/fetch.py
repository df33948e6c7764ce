"""The Fetch arm: Reach, Push, Slide and PickAndPlace."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from qrher_ros.tasks import rotations
from qrher_ros.tasks.arrays import Array, close_up, join, length, like
from qrher_ros.tasks.problem import Episodes, Observation
from qrher_ros.tasks.task import CONTROL_PERIOD, Command, State, Task

MAX_TOOL_STEP = 0.05  # m, at action 1
TOP_SPEED = 0.65 * MAX_TOOL_STEP / CONTROL_PERIOD  # m/s: the tool covers that share of a step
GOAL_RADIUS = 0.05  # m

Mirror = tuple[tuple[int, int, int], ...]
LEFT_RIGHT: Mirror = ((1, 0, 0), (0, -1, 0), (0, 0, 1))
NEAR_FAR: Mirror = ((-1, 0, 0), (0, 1, 0), (0, 0, 1))
DIAGONAL: Mirror = ((0, 1, 0), (1, 0, 0), (0, 0, 1))

_ARM = (
    "torso_lift_joint",
    "shoulder_pan_joint",
    "shoulder_lift_joint",
    "upperarm_roll_joint",
    "elbow_flex_joint",
    "forearm_roll_joint",
    "wrist_flex_joint",
    "wrist_roll_joint",
)
_FINGERS = ("r_gripper_finger_joint", "l_gripper_finger_joint")


class Fetch(Task):
    """What the four tasks share. Observed velocities are per control period."""

    goal_parts = {"position": 3}
    action_parts = {"tool_step": 3, "finger_step": 1}
    goal_box = ((0.7, 0.3, 0.38), (1.95, 1.2, 1.0))  # over the tables of all four
    episode_steps = 50
    joint_names = _ARM + _FINGERS
    commanded_joints: tuple[str, ...] = ()
    held_joints: tuple[str, ...] = _FINGERS
    point_names = ("grip",)
    wrist_name = "gripper_link"
    moves_tool = True

    def success(self, achieved: Array, goal: Array) -> Array:
        return length(achieved - goal) < GOAL_RADIUS

    def command(self, state: State, action: Array, limits: Array) -> Command:
        fingers = state.joint_position[:, len(self.joint_names) - len(self.commanded_joints) :]
        targets = (fingers + action[:, 3:]).clip(limits[:, 0], limits[:, 1])
        return Command(action[:, :3] * MAX_TOOL_STEP, targets)

    @abstractmethod
    def misread(self, true: Observation, grip_error: Array, object_error: Array) -> Observation:
        """The observation when the two positions are measured with these errors."""


class FetchReach(Fetch):
    """Move the gripper to a point."""

    name = "FetchReach"
    env_id = "FetchReach-v4"
    observation_parts = {"grip": 3, "fingers": 2, "grip_velocity": 3, "finger_velocity": 2}

    def observe(self, state: State) -> tuple[Array, Array]:
        velocity = join(state.point_velocity, state.joint_velocity[:, -2:]) * CONTROL_PERIOD
        return join(state.points, state.joint_position[:, -2:], velocity), state.points

    def sample_goal(self, home: State, start: State, rng: np.random.Generator) -> Array:
        return home.points + rng.uniform(-0.15, 0.15, start.points.shape)

    def misread(self, true: Observation, grip_error: Array, object_error: Array) -> Observation:
        grip = true.achieved_goal + grip_error
        return Observation(join(grip, true.observation[..., 3:]), grip, true.desired_goal)

    def state_features(self, observation: Array) -> Array:
        return join(observation[..., 0:3], observation[..., 5:8])

    def goal_features(self, achieved: Array, goal: Array) -> Array:
        return goal - achieved


@dataclass
class FetchObject(Fetch):
    """Bring an object to a point."""

    name: str
    home: tuple[float, float, float]  # m: the gripper's, about which starts and goals are drawn
    mirrors: tuple[Mirror, ...]  # upright ones through `home`, in which the task looks the same
    object_range: float = 0.15  # m, in x and y from the gripper's home
    goal_range: float = 0.15  # m
    goal_shift: float = 0.0  # m, along x
    grasps: bool = False  # the fingers move, and half of the goals are in the air
    puck: bool = False

    observation_parts = {
        "grip": 3,  # 0:3
        "object": 3,  # 3:6
        "object_minus_grip": 3,  # 6:9
        "fingers": 2,  # 9:11
        "object_euler_angles": 3,  # 11:14
        "object_minus_grip_velocity": 3,  # 14:17
        "object_angular_velocity": 3,  # 17:20
        "grip_velocity": 3,  # 20:23
        "finger_velocity": 2,  # 23:25
    }
    object_name = "object0"
    object_lags = True

    def __post_init__(self) -> None:
        super().__init__()
        self.env_id = f"{self.name}-v4"
        if self.grasps:
            self.commanded_joints, self.held_joints = _FINGERS, ()

    def observe(self, state: State) -> tuple[Array, Array]:
        grip, position = state.points, state.object_pose[:, :3]
        grip_velocity = state.point_velocity * CONTROL_PERIOD
        twist = state.object_twist * CONTROL_PERIOD
        observation = join(
            grip,
            position,
            position - grip,
            state.joint_position[:, -2:],
            rotations.to_euler(state.object_pose[:, 3:]),
            twist[:, :3] - grip_velocity,
            twist[:, 3:],
            grip_velocity,
            state.joint_velocity[:, -2:] * CONTROL_PERIOD,
        )
        return observation, position

    def misread(self, true: Observation, grip_error: Array, object_error: Array) -> Observation:
        grip, position = true.observation[..., :3] + grip_error, true.achieved_goal + object_error
        observation = join(grip, position, position - grip, true.observation[..., 9:])
        return Observation(observation, position, true.desired_goal)

    def sample_object(self, home: State, count: int, rng: np.random.Generator) -> Array:
        offset = np.zeros((count, 2))
        while (close := length(offset) < 0.1).any():
            offset[close] = rng.uniform(-self.object_range, self.object_range, (close.sum(), 2))
        pose = home.object_pose.repeat(count, 0)
        pose[:, :2] = home.points[:, :2] + offset
        return pose

    def sample_goal(self, home: State, start: State, rng: np.random.Generator) -> Array:
        count = len(start.points)
        goal = home.points + rng.uniform(-self.goal_range, self.goal_range, (count, 3))
        goal[:, 0] += self.goal_shift
        goal[:, 2] = home.object_pose[0, 2]
        if self.grasps:
            goal[:, 2] += (rng.random(count) < 0.5) * rng.uniform(0, 0.45, count)
        return goal

    def state_features(self, observation: Array) -> Array:
        orientation = rotations.from_euler(observation[..., 11:14])
        shape = rotations.line_orientation if self.puck else rotations.cube_orientation
        fingers = [observation[..., 9:11], observation[..., 23:25]] if self.grasps else []
        return join(
            observation[..., 0:9],
            close_up(observation[..., 6:9], GOAL_RADIUS),
            shape(orientation) * 0.05,  # as small as a length, so a slight tilt is not blown up
            observation[..., 14:23],
            *fingers,
        )

    def jittered(self, goal: Array, noise: Array) -> Array:
        lift = noise[..., 2:] * self.grasps  # other goals stay on the table
        return goal + GOAL_RADIUS * join(noise[..., :2], lift)

    def goal_features(self, achieved: Array, goal: Array) -> Array:
        return join(goal - achieved, close_up(goal - achieved, GOAL_RADIUS))

    def mirrored(self, episodes: Episodes) -> list[Episodes]:
        images = [episodes]
        for mirror in self.mirrors:
            images += [_reflect(image, mirror, self.home) for image in images]
        return images[1:]


def _reflect(episodes: Episodes, matrix: Mirror, through: tuple[float, ...]) -> Episodes:
    """Episodes as seen in an upright mirror [3, 3] that passes through a point."""
    observation, achieved, action, goal = map(join, episodes[:4])  # copies
    mirror, centre = like(goal, np.array(matrix, dtype=float)), like(goal, through)
    for point in (observation[..., 0:3], observation[..., 3:6], achieved, goal):
        point[:] = (point - centre) @ mirror + centre
    for vector in (*(observation[..., i : i + 3] for i in (6, 14, 20)), action[..., :3]):
        vector[:] = vector @ mirror
    # Axes of rotation are reflected and then reversed.
    observation[..., 17:20] = -observation[..., 17:20] @ mirror
    turn = rotations.from_euler(observation[..., 11:14])
    observation[..., 11:14] = rotations.to_euler(join(turn[..., :1], -turn[..., 1:] @ mirror))
    if matrix[1][1] < 0:  # the fingers change places
        observation[..., [9, 10, 23, 24]] = observation[..., [10, 9, 24, 23]]
    return Episodes(observation, achieved, action, goal, episodes.length, episodes.failed)
