"""What only the Warp back end has. test_batch.py holds both back ends to Gymnasium."""

import numpy as np
import pytest
import torch

from qrher_ros.errors import UserError
from qrher_ros.learn.presets import resolve
from qrher_ros.learn.run import train
from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.tasks.catalog import find_task

warp = pytest.importorskip("qrher_ros.sim.warp", reason="needs the extra [warp]")

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def started(name, count):
    starts, rng = BatchedWorlds(find_task(name), count), np.random.default_rng(0)
    starts.reset(rng)
    worlds = warp.WarpWorlds(starts, count, DEVICE)
    worlds.reset(rng)
    return worlds


def test_reach_is_learned_in_warp_and_scored_in_gymnasium(tmp_path):
    outcome = train(resolve({"physics": "warp", "test_episodes": 30, "out": str(tmp_path)}))
    assert outcome.test.rate >= 0.9


def test_an_overflow_drops_its_episodes_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(warp, "CONSTRAINTS", 16)  # the block's corners take them all
    worlds = started("FetchPickAndPlace", 2)
    worlds.step(torch.zeros(2, 4, device=DEVICE))
    assert not worlds.endings().stable.any()
    assert "Dropping 2 of 2 episodes" in caplog.text


@pytest.mark.skipif(DEVICE.type != "cuda", reason="needs a CUDA GPU")
@pytest.mark.parametrize("name", ["FetchPush", "HandManipulatePenRotate"])
def test_a_step_never_waits_for_the_gpu(name):
    worlds = started(name, 2)
    action = torch.zeros(2, worlds.task.action_size, device=DEVICE)
    torch.cuda.set_sync_debug_mode("error")
    try:
        assert worlds.step(action).observation.is_cuda
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("task", ["FetchSlide", "own_envs:Ledge-v0"])
def test_a_task_that_warp_cannot_simulate_is_refused(task):
    with pytest.raises(UserError, match=f"physics warp cannot simulate {task}"):
        resolve({"physics": "warp", "task": task})
