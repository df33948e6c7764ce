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


def point_training(hardware=CPU, worlds=PointWorlds, **changes):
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
    return Training(Point(), worlds, Settings(**small | changes), hardware)


def final_success(training):
    while not training.out_of_steps:
        training.play_round()
    return training.validate()
