"""Check a GPU machine, and print its figures. Rows that need MuJoCo Warp need the extra [warp]."""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from threading import Event, Timer

import learner
import numpy as np
import torch

from qrher_ros.learn.presets import resolve
from qrher_ros.learn.run import train
from qrher_ros.sim.batch import BatchedWorlds, usable_cores
from qrher_ros.sim.worlds import RobotWorlds
from qrher_ros.tasks.arrays import like
from qrher_ros.tasks.catalog import find_task

PEN = "HandManipulatePenRotate"
HAS_WARP = find_spec("mujoco_warp") is not None
TIMED_STEPS = 40


def tests() -> None:
    """The tests that need a GPU. One holds the CUDA learner equal to the CPU's."""
    command = [sys.executable, "-m", "pytest", "-q", "test/learn", "test/sim", "-k", "cuda or warp"]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)


def physics() -> None:
    """Control steps per second of the pen, with random actions and observations."""
    starts, rng = BatchedWorlds(find_task(PEN), 512), np.random.default_rng(0)
    starts.reset(rng)

    def rate(worlds: RobotWorlds) -> str:
        shape = TIMED_STEPS, worlds.count, worlds.task.action_size
        actions, began = like(worlds.qpos, rng.uniform(-1, 1, shape)), time.perf_counter()
        for action in actions:
            worlds.step(action)
        torch.cuda.synchronize()
        return f"{TIMED_STEPS * worlds.count / (time.perf_counter() - began):.0f} steps/s"

    if HAS_WARP:
        from qrher_ros.sim.warp import WarpWorlds

        for count in (1024, 4096):
            warp = WarpWorlds(starts, count, torch.device("cuda"))
            warp.reset(rng)
            print(f"Hand physics, Warp, {count} worlds: {rate(warp)}", flush=True)
    print(
        f"Hand physics, {usable_cores()} cores, {starts.count} worlds: {rate(starts)}", flush=True
    )


def push() -> None:
    """Seconds to the first validation of 0.9, and the stock success of that policy."""
    for seed in range(3):
        with tempfile.TemporaryDirectory() as out:
            given = {"task": "FetchPush", "seed": seed, "stop_at": 0.9, "validations": 14}
            outcome = train(resolve(given | {"test_episodes": 200, "out": out}))
            *_, last = csv.DictReader(Path(out, "metrics.csv").read_text().splitlines())
        print(
            f"FetchPush, seed {seed}: validation {last['success']} after {last['steps']} steps and"
            f" {float(last['seconds']):.1f} s; in Gymnasium, {outcome.test}",
            flush=True,
        )


def pen() -> None:
    """Where the pen's default run stands after two and a half minutes, or at its end."""
    stop = Event()
    timer = Timer(150, stop.set)
    timer.daemon = True
    timer.start()
    with tempfile.TemporaryDirectory() as out:
        print(
            train(
                resolve({"task": PEN, "physics": "warp" if HAS_WARP else "cpu", "out": out}), stop
            )
        )


def main() -> None:
    """Run the parts that were asked for, or all."""
    parts = {"tests": tests, "updates": learner.main, "physics": physics, "push": push, "pen": pen}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    chosen = parser.parse_args().parts
    if not torch.cuda.is_available():
        sys.exit(f"torch {torch.__version__} finds no CUDA GPU")
    print(f"{torch.cuda.get_device_name()}, {usable_cores()} cores, torch {torch.__version__}")
    if not HAS_WARP:
        print("MuJoCo Warp is not installed, so physics is on the CPU alone", flush=True)
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
