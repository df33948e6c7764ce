"""Control steps per second beside envpool: random actions, whole episodes, equal threads."""

import argparse
import statistics
import time
from collections.abc import Callable

import envpool
import numpy as np

from qrher_ros.sim.batch import BatchedWorlds, usable_cores
from qrher_ros.tasks.catalog import find_task

TASKS = ("FetchPush", "FetchSlide", "HandManipulatePenRotate")


def compare(name: str, worlds: int, threads: int, repeats: int) -> tuple[float, float]:
    """Our median rate and envpool's. They take turns, so a slow spell hits both."""
    task, rng = find_task(name), np.random.default_rng(0)
    ours = BatchedWorlds(task, worlds, threads)
    theirs = envpool.make_gymnasium(task.env_id, num_envs=worlds, num_threads=threads)

    def rate(reset: Callable[[], object], step: Callable[[np.ndarray], object]) -> float:
        actions = rng.uniform(-1, 1, (task.episode_steps, worlds, task.action_size))
        began = time.perf_counter()
        reset()
        for action in actions.astype(np.float32):
            step(action)
        return worlds * task.episode_steps / (time.perf_counter() - began)

    rates = [
        (rate(lambda: ours.reset(rng), ours.step), rate(theirs.reset, theirs.step))
        for _ in range(repeats)
    ]
    return statistics.median(r[0] for r in rates), statistics.median(r[1] for r in rates)


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, nargs="+", default=[8, 64])
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    print("| Task | Worlds | Ours | envpool | Ratio |\n|---|---|---|---|---|")
    for name in TASKS:
        for worlds in args.worlds:
            ours, theirs = compare(name, worlds, args.threads, args.repeats)
            print(f"| {name} | {worlds} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
