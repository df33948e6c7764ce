"""Goal environments as a user might write them, sound and otherwise."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict


class Ledge(gymnasium.Env):
    """Walk to a point on a plane. Arriving ends the episode, and so does falling off."""

    observation_space = Dict(
        {name: Box(-9, 9, (2,), float) for name in ("observation", "achieved_goal", "desired_goal")}
    )
    action_space = Box(-0.2, 0.2, (2,))

    def __init__(self, reward="sparse"):
        self.kind = reward

    def compute_reward(self, achieved, desired, info):
        axis = None if self.kind == "unbatched" else -1
        distance = np.linalg.norm(achieved - desired, axis=axis)
        return -distance if self.kind == "dense" else 10.0 * (distance < 0.1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.goal = self.np_random.uniform(-0.8, 0.8, (2, 2))
        return self.seen(), {}

    def step(self, action):
        assert np.abs(action).max() < 0.2001
        self.position = self.position + action
        reward = self.compute_reward(self.position, self.goal, {})
        return self.seen(), reward, reward > 0 or np.abs(self.position).max() > 1, False, {}

    def seen(self):
        return {
            "observation": self.position,
            "achieved_goal": self.position,
            "desired_goal": self.goal,
        }


gymnasium.register("Ledge-v0", Ledge, max_episode_steps=20)
gymnasium.register("Endless-v0", Ledge)
gymnasium.register("Dense-v0", Ledge, max_episode_steps=20, kwargs={"reward": "dense"})
gymnasium.register("Unbatched-v0", Ledge, max_episode_steps=20, kwargs={"reward": "unbatched"})
