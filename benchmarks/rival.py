"""Whole processes on the CPU, beside sb3-contrib's TQC with hindsight replay.

The argument names the race: rate, reach or push.
"""

import csv
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qrher_ros.policy.options import FIRST_SEED

RATE_STEPS = 4000
REACH_CHECK_STEPS = 1000
REACH_EPISODES = 50
PUSH_FACTOR = 20  # the rival trains for this many times as long as we need
PUSH_EPISODES = 200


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


def rival_push_model() -> Any:
    """For FetchPush: 3 x 256, one critic, one update a step."""
    return rival("FetchPush-v4", [256] * 3, normalise=False, learning_starts=100)


def successes(model: Any, env_id: str, seeds: range) -> Iterator[bool]:
    """Whether each seed's episode ends at its goal."""
    import gymnasium

    env, normaliser = gymnasium.make(f"gymnasium_robotics:{env_id}"), model.get_vec_normalize_env()
    for seed in seeds:
        (seen, _), over = env.reset(seed=seed), False
        while not over:
            seen = normaliser.normalize_obs(seen) if normaliser else seen
            seen, _, _, over, info = env.step(model.predict(seen, deterministic=True)[0])
        yield bool(info["is_success"])


def rival_rate() -> None:
    """Print updates per second over a run on FetchPush."""
    model = rival_push_model()
    model.learn(200)
    began = time.perf_counter()
    model.learn(RATE_STEPS // 2, reset_num_timesteps=False)
    print(RATE_STEPS // 2 / (time.perf_counter() - began))


def rival_reach() -> None:
    """Train FetchReach at the Zoo's sizes until it is solved, and print the steps taken."""
    model = rival("FetchReach-v4", [64, 64], normalise=True, learning_starts=1000)
    while not all(successes(model, "FetchReach-v4", range(REACH_EPISODES))):
        model.learn(REACH_CHECK_STEPS, reset_num_timesteps=False)
    print(model.num_timesteps)


def rival_push(seconds: str) -> None:
    """Train FetchPush for so long, and print the steps taken and the success."""
    model, end = rival_push_model(), time.perf_counter() + float(seconds)
    model.learn(10**9, callback=lambda *_: time.perf_counter() < end)
    seeds = range(FIRST_SEED, FIRST_SEED + PUSH_EPISODES)
    print(model.num_timesteps, sum(successes(model, "FetchPush-v4", seeds)) / PUSH_EPISODES)


def timed(*arguments: str) -> tuple[float, str]:
    """The seconds that a Python process takes, and what it prints."""
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    return time.perf_counter() - began, done.stdout


@contextmanager
def ours(flags: str) -> Iterator[tuple[float, list[dict[str, str]], str]]:
    """The seconds that `qrher train` takes, its metrics and its folder."""
    with tempfile.TemporaryDirectory() as out:
        common = ["--device=cpu", "--test-episodes=0", f"--out={out}"]
        seconds, _ = timed("-m", "qrher_ros", "train", *common, *flags.split())
        yield seconds, list(csv.DictReader(Path(out, "metrics.csv").read_text().splitlines())), out


def rate() -> None:
    """Updates per second. Ours also with an update of the actor each time, as TQC has it."""
    theirs = float(timed(__file__, "rival_rate")[1])
    for flag in ("", "--actor-every=1"):
        with ours(
            f"--task=FetchPush --steps={RATE_STEPS * 5 // 4} --updates-per-step=1 --actor-width=256"
            f" --critic-width=256 --validations=5 --validation-episodes=1 {flag}"
        ) as (_, (first, *_, last), _):
            updates, seconds = (float(last[k]) - float(first[k]) for k in ("updates", "seconds"))
        mine = updates / seconds
        print(f"Updates/s {flag}: ours {mine:.0f}, TQC {theirs:.0f}, ratio {mine / theirs:.2f}")


def reach() -> None:
    """Seconds to solve FetchReach."""
    checks = f"--validations=3 --validation-episodes={REACH_EPISODES}"  # as often as the rival's
    with ours(f"--task=FetchReach --stop-at=1 {checks}") as run:
        mine, rows, _ = run
    theirs, steps = timed(__file__, "rival_reach")
    print(
        f"FetchReach: ours {rows[-1]['success']} in {mine:.1f} s and {rows[-1]['steps']} steps,"
        f" TQC 1.0 in {theirs:.1f} s and {steps.strip()} steps, ratio {theirs / mine:.1f}"
    )


def push() -> None:
    """Our seconds to 0.9 on FetchPush, and where the rival stands after many times as long."""
    with ours("--task=FetchPush --stop-at=0.93 --validations=12") as (mine, rows, out):
        score = timed("-m", "qrher_ros", "evaluate", out, f"--episodes={PUSH_EPISODES}")[1].strip()
    print(f"{score}, ours after {mine:.1f} s and {rows[-1]['steps']} steps", flush=True)
    steps, success = timed(__file__, "rival_push", str(PUSH_FACTOR * mine))[1].split()
    print(
        f"FetchPush-v4: success {success}, TQC after {PUSH_FACTOR * mine:.0f} s and {steps} steps"
    )


if __name__ == "__main__":
    parts = {f.__name__: f for f in (rate, reach, push, rival_rate, rival_reach, rival_push)}
    parts[sys.argv[1]](*sys.argv[2:])
