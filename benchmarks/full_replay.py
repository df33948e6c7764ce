"""The time of an update as replay fills, and the memory of a run with 10^6 transitions.

Replay is filled with copies of one round, since playing so many steps would take an hour.
"""

import resource
import statistics
import sys
import tempfile
import time

import torch
from rival import timed

from qrher_ros.learn.checkpoint import Checkpoint
from qrher_ros.learn.hardware import choose_hardware
from qrher_ros.learn.presets import resolve
from qrher_ros.learn.run_folder import RunFolder
from qrher_ros.learn.training import Training
from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.tasks.catalog import find_task
from qrher_ros.tasks.problem import Episodes

BURSTS = 9


def main(name: str) -> None:
    """Fill a replay by stages, then resume the run in a process of its own."""

    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as out:
        given = {"task": name, "out": out, "device": "cpu", "compile": "never"}
        settings, task = resolve(given | {"steps": 5000, "validations": 1}), find_task(name)
        training = Training(
            task, lambda count: BatchedWorlds(task, count), settings, choose_hardware(settings)
        )
        training.play_round()
        learner, replay = training.learner, training.learner.replay
        played = Episodes(*(part[: replay.added].numpy().copy() for part in replay.episodes))
        for share in (0.01, 1.0):
            while replay.added < share * replay.capacity:
                replay.add(played)
            seconds = []
            for _ in range(BURSTS):
                began = time.perf_counter()
                learner.learn_until(learner.updates + learner.burst_size)
                seconds.append((time.perf_counter() - began) / learner.burst_size)
            print(f"{name}, {share:.0%} full: {1e3 * statistics.median(seconds):.2f} ms an update")
        state = Checkpoint(settings.portable(), training.state_dict(), [], 0.0)
        state.save(RunFolder(out).checkpoint)
        del training, learner, replay, state
        timed("-m", "qrher_ros", "train", f"--out={out}", "--resume", "--test-episodes=4")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    print(f"{name}: resumed with a full replay, {peak / 1e9:.2f} GB at most")


if __name__ == "__main__":
    main(*sys.argv[1:])
