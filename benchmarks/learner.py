"""Updates per second, with sampling, on FetchPush: 3 x 256 networks, batch 256.

Times each way of running the one update function on this machine's best device.
"""

import statistics
import time
from dataclasses import replace

import torch

from qrher_ros.learn.hardware import Hardware, choose_hardware, torch_threads
from qrher_ros.learn.settings import Settings
from qrher_ros.learn.training import Training
from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.tasks.catalog import find_task

SETTINGS = Settings(
    task="FetchPush", updates_per_step=1.0, actor_width=256, critic_width=256, compile="always"
)
REPEATS = 5
SECONDS = 1.0  # of each repeat


def updates_per_second(hardware: Hardware) -> float:
    """The median of the repeats, after compiling and capturing."""
    task = find_task(SETTINGS.task)
    training = Training(task, lambda count: BatchedWorlds(task, count), SETTINGS, hardware)
    training.play_round()
    learner, rates = training.learner, []
    for _ in range(1 + REPEATS):
        first, began = learner.updates, time.perf_counter()
        while time.perf_counter() - began < SECONDS:
            learner.learn_until(learner.updates + 4 * learner.burst_size)
            learner.statistics()  # waits for the device
        rates.append((learner.updates - first) / (time.perf_counter() - began))
    return statistics.median(rates[1:])


def main() -> None:
    """Print a line for each mode, from the plainest to the fastest."""
    best = choose_hardware(SETTINGS)
    torch.set_num_threads(torch_threads(SETTINGS, best))
    modes = [
        replace(best, bf16=False, compiled=False, graphed=False, two_lanes=False),
        replace(best, bf16=False, compiled=False),
        replace(best, compiled=False),
        best,
    ]
    for hardware in dict.fromkeys(modes):
        print(f"{hardware}: {updates_per_second(hardware):.0f} updates/s", flush=True)


if __name__ == "__main__":
    main()
