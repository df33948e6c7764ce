"""Whole processes on the CPU, beside sb3-contrib's TQC with hindsight replay."""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

RATE_STEPS = 2000
REACH_CHECK_STEPS = 1000
REACH_EPISODES = 50


def rival(env_id: str, net_arch: list[int], normalise: bool, **settings: Any) -> Any:
    """TQC with hindsight replay and one critic, with the discount and rates of the RL Zoo."""
    import gymnasium
    from sb3_contrib import TQC
    from stable_baselines3 import HerReplayBuffer
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = DummyVecEnv([lambda: gymnasium.make(f"gymnasium_robotics:{env_id}")])
    return TQC(
        "MultiInputPolicy",
        VecNormalize(env, norm_reward=False) if normalise else env,
        replay_buffer_class=HerReplayBuffer,
        policy_kwargs={"net_arch": net_arch, "n_critics": 1},
        gamma=0.95,
        learning_rate=1e-3,
        batch_size=256,
        device="cpu",
        seed=0,
        **settings,
    )


def rival_rate() -> None:
    """Print updates per second over a run on FetchPush: 3 x 256, one critic, one update a step."""
    model = rival("FetchPush-v4", [256] * 3, normalise=False, learning_starts=100)
    model.learn(200)
    began = time.perf_counter()
    model.learn(RATE_STEPS, reset_num_timesteps=False)
    print(RATE_STEPS / (time.perf_counter() - began))


def rival_reach() -> None:
    """Train FetchReach at the Zoo's sizes until it is solved, and print the steps taken."""
    import gymnasium

    model = rival("FetchReach-v4", [64, 64], normalise=True, learning_starts=1000)
    env = gymnasium.make("gymnasium_robotics:FetchReach-v4")

    def reaches(seed: int) -> bool:
        (seen, _), over = env.reset(seed=seed), False
        while not over:
            action, _ = model.predict(model.env.normalize_obs(seen), deterministic=True)
            seen, _, _, over, info = env.step(action)
        return bool(info["is_success"])

    while not all(map(reaches, range(REACH_EPISODES))):
        model.learn(REACH_CHECK_STEPS, reset_num_timesteps=False)
    print(model.num_timesteps)


def timed(*arguments: str) -> tuple[float, str]:
    """The seconds that a Python process takes, and what it prints."""
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    return time.perf_counter() - began, done.stdout


def ours(flags: str) -> tuple[float, list[dict[str, str]]]:
    """The seconds that `qrher train` takes, and its metrics."""
    with tempfile.TemporaryDirectory() as out:
        common = ["--device=cpu", "--test-episodes=0", f"--out={out}"]
        seconds, _ = timed("-m", "qrher_ros", "train", *common, *flags.split())
        return seconds, list(csv.DictReader(Path(out, "metrics.csv").read_text().splitlines()))


def main() -> None:
    """Print both comparisons."""
    _, (first, *_, last) = ours(
        f"--task=FetchPush --steps={RATE_STEPS * 3 // 2} --updates-per-step=1 --actor-width=256"
        " --critic-width=256 --validations=3 --validation-episodes=1"
    )
    updates, seconds = (float(last[key]) - float(first[key]) for key in ("updates", "seconds"))
    mine, theirs = updates / seconds, float(timed(__file__, "rate")[1])
    print(f"Updates/s with physics: ours {mine:.0f}, TQC {theirs:.0f}, ratio {mine / theirs:.1f}")

    mine, rows = ours(f"--task=FetchReach --stop-at=1 --validation-episodes={REACH_EPISODES}")
    theirs, steps = timed(__file__, "reach")
    print(
        f"FetchReach: ours {rows[-1]['success']} in {mine:.1f} s and {rows[-1]['steps']} steps,"
        f" TQC 1.0 in {theirs:.1f} s and {steps.strip()} steps, ratio {theirs / mine:.1f}"
    )


if __name__ == "__main__":
    {"": main, "rate": rival_rate, "reach": rival_reach}["".join(sys.argv[1:])]()
