"""How far MuJoCo Warp is from MuJoCo: in ten steps of motion, and in a shipped policy's success.

Both play the same starts and goals, on the GPU if there is one.
"""

import argparse

import numpy as np
import torch

from qrher_ros.policy.runtime import Policy, shipped_policies
from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.sim.warp import WarpWorlds
from qrher_ros.tasks.arrays import length, like

STEPS = 10  # after which the two are compared


def compare(name: str, episodes: int) -> str:
    """A row of the table."""
    policy = Policy.load(name)
    task, device = policy.task, torch.device("cuda" if torch.cuda.is_available() else "cpu")
    mujoco = BatchedWorlds(task, episodes)
    seen = mujoco.reset(np.random.default_rng(0))
    warp = WarpWorlds(mujoco, episodes, device)
    other = [part.cpu().numpy() for part in warp.begin(np.arange(episodes), mujoco.goal)]
    for step in range(1, task.episode_steps + 1):
        seen = mujoco.step(policy.act(*seen))
        other = [part.cpu().numpy() for part in warp.step(like(warp.qpos, policy.act(*other)))]
        if step == STEPS:
            gap = np.median(length((seen.achieved_goal - other[1])[:, :3]))
    rates = [task.success(achieved, goal).mean() for _, achieved, goal in (seen, other)]
    dropped = (~warp.endings().stable).sum()
    return f"| {name} | {1e3 * gap:.2f} | {rates[0]:.2f} | {rates[1]:.2f} | {dropped} |"


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(shipped_policies()))
    parser.add_argument("--episodes", type=int, default=100)
    args = parser.parse_args()
    print("| Task | Median gap, mm | MuJoCo | Warp | Dropped |\n|---|---|---|---|---|")
    for name in args.tasks:
        print(compare(name, args.episodes), flush=True)


if __name__ == "__main__":
    main()
