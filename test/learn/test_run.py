import csv
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from threading import Event

import numpy as np
import pytest
import torch

from qrher_ros.errors import UserError
from qrher_ros.learn.checkpoint import Checkpoint
from qrher_ros.learn.presets import resolve
from qrher_ros.learn.run import export, train
from qrher_ros.learn.run_folder import RunFolder
from qrher_ros.learn.training import Training
from qrher_ros.policy.evaluate import evaluate
from qrher_ros.policy.forecast import Forecaster
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.conditions import Conditions
from qrher_ros.tasks.fetch import TOP_SPEED

KILLS = int(os.environ.get("QRHER_KILLS", "3"))
# A validation after every round, so that much of the time goes to writing; and replay wraps.
SMALL = {
    "device": "cpu",
    "steps": 500 + 400 * KILLS,
    "validations": 10_000,
    "validation_episodes": 1,
    "test_episodes": 0,
    "replay_size": 700,
    "actor_width": 16,
    "critic_width": 16,
    "batch_size": 16,
}


def run(folder, **changes):
    return train(resolve(SMALL | {"out": str(folder), "resume": True} | changes))


def spawn(folder, **options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    command = [sys.executable, "-m", "qrher_ros", "train", "--resume", f"--out={folder}", *flags]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
    assert process.stderr.readline().startswith("Training")
    return process


def result(folder):
    """All that a run leaves, but for how long it took."""
    training = Checkpoint.load(folder / "checkpoint.pt").training
    rows = list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))
    plain = [training.pop("numpy_rng"), [row | {"seconds": None} for row in rows]]
    return training, plain, (folder / "policy.onnx").read_bytes()


def assert_same(first, second):
    torch.testing.assert_close(first[0], second[0], rtol=0, atol=0)
    assert first[1:] == second[1:]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    run(folder)
    return folder


def test_a_run_that_is_killed_again_and_again_equals_an_unbroken_one(unbroken, tmp_path):
    moments, reached = random.Random(0), 0
    for _ in range(KILLS):
        with spawn(tmp_path) as process:
            time.sleep(moments.uniform(0, 1.2))
            process.kill()
        if (tmp_path / "policy.onnx").exists():
            Policy.load(tmp_path)
        if (tmp_path / "checkpoint.pt").exists():
            steps = Checkpoint.load(tmp_path / "checkpoint.pt").training["steps"]
            assert steps >= reached
            reached = steps
    print(f"{KILLS} kills took the run to step {reached} of {SMALL['steps']}")
    run(tmp_path)
    assert_same(result(tmp_path), result(unbroken))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_exports_and_the_run_goes_on(unbroken, tmp_path, number):
    with spawn(tmp_path) as process:
        while not (tmp_path / "metrics.csv").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        process.communicate()
    assert process.returncode == 0
    assert Policy.load(tmp_path).metadata.trained_steps > 0
    run(tmp_path)
    assert_same(result(tmp_path), result(unbroken))


def test_a_write_that_fails_is_one_line_and_the_run_goes_on(unbroken, tmp_path):
    # Room for the first checkpoints only: they grow with replay.
    limit = (unbroken / "checkpoint.pt").stat().st_size - 10_000

    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    with spawn(tmp_path, preexec_fn=restrict) as process:
        errors = process.communicate()[1]
    assert process.returncode == 2
    assert "checkpoint.pt" in errors.splitlines()[-1]
    assert "File too large" in errors.splitlines()[-1]
    assert Checkpoint.load(tmp_path / "checkpoint.pt").training["steps"] > 0
    run(tmp_path)
    assert_same(result(tmp_path), result(unbroken))


def test_divergence_leaves_the_last_good_state(tmp_path, monkeypatch):
    play_round = Training.play_round

    def poisoned(training):
        if training.steps == 300:
            training.learner.critic.head.weight.data[0] = torch.nan
        play_round(training)

    monkeypatch.setattr(Training, "play_round", poisoned)
    with pytest.raises(UserError, match="diverged by step 400"):
        run(tmp_path)
    saved = Checkpoint.load(tmp_path / "checkpoint.pt").training
    assert saved["steps"] == 300
    assert saved["learner"]["networks"]["critic"]["head.weight"].isfinite().all()
    assert Policy.load(tmp_path).metadata.trained_steps <= 300


@pytest.mark.parametrize(
    "given",
    [
        {"task": "HandManipulatePenRotate_BooleanTouchSensors"},
        {"task": "FetchSlide", "preset": "paper"},
    ],
    ids=["touch", "paper"],
)
def test_other_kinds_of_run_update_export_and_evaluate(tmp_path, given):
    outcome = run(tmp_path, steps=300, envs=1, updates_per_step=0.2, test_episodes=1, **given)
    assert outcome.progress.updates > 0
    assert outcome.test.episodes == 1


def test_a_policy_for_a_slow_robot_keeps_its_limit_and_is_scored_under_its_conditions(tmp_path):
    given = {"speed_limit": 0.1, "action_delay": 0.04, "observation_noise": 0.002}
    sizes = {"batch_size": 128, "actor_width": 64, "critic_width": 64, "replay_size": 10_000}
    outcome = run(tmp_path, steps=6000, validations=1, test_episodes=10, **given, **sizes)
    policy = Policy.load(outcome.policy)
    assert Conditions.of(policy.metadata.settings) == (0.1, 0.04, 0.002, 250)
    wild = np.random.default_rng(0).normal(0, 3, (100, 16))
    tool = policy.act(wild[:, :10], wild[:, 10:13], wild[:, 13:])[:, :3]
    assert np.linalg.norm(tool, axis=1).max() * TOP_SPEED == pytest.approx(0.1)
    assert outcome.test.rate >= 0.8
    assert evaluate(policy, 10, conditions=Conditions(episode_steps=5)).rate <= 0.3


def test_a_run_stopped_before_its_first_round_still_leaves_a_policy(tmp_path):
    stop = Event()
    stop.set()
    outcome = train(resolve(SMALL | {"out": str(tmp_path)}), stop)
    assert Policy.load(outcome.policy).metadata.trained_steps == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": "FetchPush"}, "with task FetchReach, not FetchPush"),
        ({"critic_width": 32}, "with critic_width 16, not 32"),
        ({"resume": False}, "not empty; choose a new one, or resume"),
    ],
)
def test_another_experiment_cannot_take_the_folder(unbroken, change, message):
    with pytest.raises(UserError, match=message):
        run(unbroken, **change)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with RunFolder(tmp_path).claim(), pytest.raises(UserError, match="another process"):
        run(tmp_path)


def test_a_damaged_newer_or_executable_checkpoint_is_refused(unbroken, tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "executed",)

    path = tmp_path / "checkpoint.pt"
    path.write_bytes((unbroken / "checkpoint.pt").read_bytes()[:-99])
    with pytest.raises(UserError, match="damaged"):
        run(tmp_path)
    torch.save({"format_version": 4}, path)
    with pytest.raises(UserError, match=r"format version 4.*upgrade"):
        run(tmp_path)
    torch.save({"format_version": 1, "settings": Payload()}, path)
    with pytest.raises(UserError, match="not a qrher checkpoint"):
        run(tmp_path)
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_files_of_each_format_still_open_export_and_extend(tmp_path, version):
    """The files in test/format_* stand for users' own. Never write them anew."""
    folder = shutil.copytree(Path(__file__).parents[1] / f"format_{version}", tmp_path / "run")
    stored = Policy.load(folder).metadata
    export(RunFolder(folder), tmp_path / "again.onnx", latest=False, test_episodes=0)
    *inputs, action = stored.reference.values()
    again = Policy.load(tmp_path / "again.onnx").act(*inputs)
    torch.testing.assert_close(again.tolist(), action, rtol=0, atol=1e-5)
    assert (Forecaster(Policy.load(tmp_path / "again.onnx"))(inputs, action).expected > 0).all()
    with pytest.raises(UserError, match=r"with action_delay 0\.0, not"):
        resolve({"out": str(folder), "resume": True, "action_delay": 0.04})

    outcome = train(resolve({"out": str(folder), "resume": True, "steps": 400}))
    assert (outcome.progress.steps, outcome.progress.updates) == (400, 160)
    assert [row["steps"] for row in result(folder)[1][1]] == ["200", "400"]
