"""A problem small enough to learn in seconds, and helpers to train on it."""

import numpy as np
import torch

from qrher_ros.learn.hardware import Hardware
from qrher_ros.learn.settings import Settings
from qrher_ros.learn.training import Training
from qrher_ros.tasks.arrays import length
from qrher_ros.tasks.problem import Endings, Observation, Problem

CPU = Hardware(torch.device("cpu"), bf16=False, compiled=False, graphed=False)


class Point(Problem):
    """Steer a point to a small ball in six dimensions, which chance all but never finds."""

    observation_size = goal_size = action_size = 6
    episode_steps = 12

    def success(self, achieved, goal):
        return length(achieved - goal) < 0.15


class PointWorlds:
    def __init__(self, count):
        self.count = count

    def reset(self, rng):
        self.position, self.goal = rng.uniform(-0.5, 0.5, (2, self.count, 6))
        return Observation(self.position, self.position, self.goal)

    def step(self, action):
        self.position = self.position + 0.15 * action
        return Observation(self.position, self.position, self.goal)

    def endings(self):
        stable = np.ones(self.count, dtype=bool)
        return Endings(np.full(self.count, Point.episode_steps), ~stable, stable)


class TensorWorlds(PointWorlds):
    """The same in tensors, as physics on the learner's device has them."""

    def __init__(self, count, device):
        self.count, self.device = count, device

    def reset(self, rng):
        super().reset(rng)
        self.position, self.goal = (
            torch.tensor(part, dtype=torch.float32, device=self.device)
            for part in (self.position, self.goal)
        )
        return Observation(self.position, self.position, self.goal)


def point_training(hardware=CPU, worlds=PointWorlds, in_tensors=False, **changes):
    small = {
        "steps": 6000,
        "envs": 8,
        "actor_width": 64,
        "critic_width": 64,
        "depth": 2,
        "batch_size": 128,
        "updates_per_step": 0.3,
        "gamma": 0.9,
        "replay_size": 20_000,
    }
    settings = Settings(**small | changes)
    on_device = TensorWorlds(settings.envs, hardware.device) if in_tensors else None
    return Training(Point(), worlds, settings, hardware, on_device)


def final_success(training):
    while not training.out_of_steps:
        training.play_round()
    return training.validate()
