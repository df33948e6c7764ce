from dataclasses import replace

import pytest
import torch
from toys import final_success, point_training

from qrher_ros.learn.hardware import Hardware
from qrher_ros.learn.hindsight import Batch
from qrher_ros.learn.presets import BASELINE

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

EAGER = Hardware(torch.device("cuda"), bf16=False, compiled=False, graphed=False)
GRAPHED = replace(EAGER, graphed=True)


def play(training, rounds):
    for _ in range(rounds):
        training.play_round()
    return training


def assert_same_networks(first, second, tolerance):
    torch.testing.assert_close(
        first.state_dict()["networks"],
        second.state_dict()["networks"],
        atol=tolerance,
        rtol=0,
        check_device=False,
    )


def test_cuda_updates_equal_the_cpus_on_the_same_batches():
    cpu, gpu = play(point_training(), 6).learner, point_training(EAGER).learner
    gpu.load_state_dict(cpu.state_dict())
    for _ in range(5):
        batch = cpu.sample(128)
        cpu.update(batch)
        gpu.update(Batch(*(part.cuda() for part in batch)))
    assert gpu.statistics() == pytest.approx(cpu.statistics(), rel=1e-4)
    assert_same_networks(cpu, gpu, 1e-5)


@pytest.mark.parametrize("changes", [{}, {"algorithm": "cher", **BASELINE}], ids=["qrher", "cher"])
def test_a_graph_follows_replay_normalisers_and_learning_rates_as_eager_mode_does(changes):
    eager, graphed = (
        play(point_training(hardware, steps=960, **changes), 10).learner
        for hardware in (EAGER, GRAPHED)
    )
    assert graphed.replay.episodes.action.is_cuda
    assert graphed.updates > 10 * graphed.burst_size
    assert_same_networks(eager, graphed, 1e-5)


def test_a_run_moves_from_the_gpu_to_the_cpu():
    gpu, cpu = play(point_training(GRAPHED), 30), point_training()
    cpu.load_state_dict(gpu.state_dict())
    assert final_success(cpu) >= 0.9


def test_the_fastest_mode_learns():
    assert final_success(point_training(replace(GRAPHED, bf16=True, compiled=True))) >= 0.9


def test_worlds_on_the_gpu_are_learned_from():
    assert final_success(point_training(GRAPHED, in_tensors=True, frontier_step=0.5)) >= 0.9
