"""The Shadow Hand, and its fingertip task."""

import numpy as np

from qrher_ros.tasks.arrays import Array, join, length
from qrher_ros.tasks.task import Box, Command, State, Task

_JOINT_COUNTS = {"WR": 2, "FF": 4, "MF": 4, "RF": 4, "LF": 5, "TH": 5}
_JOINTS = tuple(f"{part}J{i}" for part, n in _JOINT_COUNTS.items() for i in reversed(range(n)))
_FOLLOW_TENDONS = ("FFJ0", "MFJ0", "RFJ0", "LFJ0")
_THUMB = 4
TIP_TOLERANCE = 0.01  # m, over all five tips together


class Hand(Task):
    """What all hand tasks share. An action is each actuator's set point across its range."""

    action_parts = {"joint_targets": 20}
    goal_box: Box | None = ((0.8, 0.7, 0.0), (1.2, 1.1, 0.4))  # around the palm
    joint_names = _JOINTS
    commanded_joints = tuple(name for name in _JOINTS if name not in _FOLLOW_TENDONS)
    point_names = ("S_fftip", "S_mftip", "S_rftip", "S_lftip", "S_thtip")
    wrist_name = "palm"

    def command(self, state: State, action: Array, limits: Array) -> Command:
        low, high = limits[:, 0], limits[:, 1]
        targets = (high + low) / 2 + action * ((high - low) / 2)
        return Command(action[:, :0], targets.clip(low, high))


class HandReach(Hand):
    """Bring the thumb and one finger together above the palm, with the others at rest."""

    name = "HandReach"
    env_id = "HandReach-v3"
    observation_parts = {"joint_position": 24, "joint_velocity": 24, "fingertips": 15}
    goal_parts = {"fingertips": 15}
    goal_is_points = True
    episode_steps = 50

    def success(self, achieved: Array, goal: Array) -> Array:
        return length(achieved - goal) < TIP_TOLERANCE

    def jittered(self, goal: Array, noise: Array) -> Array:
        return goal + noise * (TIP_TOLERANCE / self.goal_size**0.5)

    def observe(self, state: State) -> tuple[Array, Array]:
        return join(state.joint_position, state.joint_velocity, state.points), state.points

    def sample_goal(self, home: State, start: State, rng: np.random.Generator) -> Array:
        count = len(start.points)
        tips = home.points.reshape(1, 5, 3).repeat(count, 0)
        meeting = home.wrist_pose[:, :3] + (0, -0.09, 0.05) + rng.normal(0, 0.005, (count, 3))
        worlds = np.arange(count)
        for finger in (_THUMB, rng.integers(_THUMB, size=count)):
            towards = meeting - tips[worlds, finger]
            tips[worlds, finger] = meeting - 0.005 * towards / length(towards)[:, None]
        stay_open = rng.random((count, 1)) < 0.1
        return np.where(stay_open, home.points, tips.reshape(count, 15))
