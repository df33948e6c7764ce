import csv
import ctypes.util
import json
import os
import signal
import subprocess
import sys

import imageio.v3 as imageio
import pytest
import torch

from qrher_ros.cli import main
from qrher_ros.policy.runtime import Policy

TINY = [
    "--steps",
    "600",
    "--validations",
    "3",
    "--validation-episodes",
    "4",
    "--test-episodes",
    "3",
]


@pytest.fixture(autouse=True)
def _own_folder_and_signals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


def qrher(*arguments, **environment):
    command = [sys.executable, "-m", "qrher_ros", *arguments]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    result = qrher("train", "--out", str(folder), *TINY)
    assert result.returncode == 0, result.stderr
    return folder, result


def test_train_fills_the_run_folder(run):
    folder, result = run
    assert "Training FetchReach on c" in result.stderr
    assert "100%" in result.stderr
    assert "in Gymnasium" in result.stdout
    rows = list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))
    assert [row["steps"] for row in rows] == ["200", "400", "600"]
    assert {"updates", "seconds", "success", "acceptance"} <= set(rows[0])
    (events,) = folder.glob("events.out.tfevents.*")
    assert events.read_bytes().count(b"critic_loss") == 3
    metadata = Policy.load(folder).metadata
    best = max(rows, key=lambda row: (float(row["success"]), int(row["steps"])))
    assert metadata.trained_steps == int(best["steps"])
    assert (metadata.success.episodes, metadata.success.measured_in) == (3, "gymnasium")


@pytest.mark.skipif(torch.cuda.is_available(), reason="only CPU runs repeat exactly")
def test_the_saved_config_repeats_the_run(run):
    folder, _ = run
    main(["train", "--config", str(folder / "config.yaml"), "--out", "again"])
    assert Policy.load("again").metadata == Policy.load(folder).metadata


def test_export_gives_the_best_actor_or_the_latest(run):
    folder, _ = run
    main(["export", str(folder), "--out", "best.onnx", "--episodes", "3"])
    main(["export", str(folder), "--out", "latest.onnx", "--episodes", "0", "--latest"])
    assert Policy.load("best.onnx").metadata == Policy.load(folder).metadata
    assert Policy.load("latest.onnx").metadata.trained_steps == 600


@pytest.mark.parametrize("command", ["", "train", "evaluate", "export", "inspect", "render"])
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert capsys.readouterr().out.startswith(f"usage: qrher {command}")


def test_evaluate_and_inspect(capsys):
    main(["evaluate", "fetchreach", "--episodes", "5"])
    assert "5 of 5 episodes, 95% interval 0.566 to 1.000" in capsys.readouterr().out
    main(["inspect", "FetchReach"])
    assert json.loads(capsys.readouterr().out)["task"] == "FetchReach-v4"


@pytest.mark.skipif(not ctypes.util.find_library("EGL"), reason="needs libEGL")
@pytest.mark.parametrize("name", ["clip.gif", "clip.mp4"])
def test_render_needs_no_display(name):
    result = qrher(
        "render", "FetchReach", "--out", name, "--episodes", "1", "--size", "65", DISPLAY=""
    )
    assert result.returncode == 0, result.stderr
    frames = imageio.imread(name, index=None)
    assert frames[0].std() > 10
    assert (frames[0] != frames[-1]).any()


def test_training_needs_no_compiler(tmp_path):
    absent = {"CXX": "/no/compiler", "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    long_enough = ["--steps", "1e6", "--validations", "10000", "--stop-at", "0.01"]
    result = qrher(
        "train",
        "--device",
        "cpu",
        *long_enough,
        "--task",
        "FetchPush",
        "--test-episodes",
        "0",
        **absent,
    )
    assert result.returncode == 0, result.stderr
    assert "Not compiling" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "train|evaluate|export|inspect|render"),
        (["train", "--task", "FetchPuhs"], "did you mean FetchPush?"),
        (["train", "--step", "5"], "did you mean --steps?"),
        (["train", "--seed", "-1"], "seed must be a whole number, at least 0"),
        (["train", "--quantiles", "1e3", "--batch-size", "6e4"], "batch_size needs"),
        (["train", "--out", "taken"], "run folder taken is not empty"),
        (["train", "--out", "taken/notes.gif"], "Not a directory"),
        (["train", "--config", "gone.yaml"], "No such file or directory: 'gone.yaml'"),
        (["evaluate", "taken/notes.gif"], "cannot use taken/notes.gif"),
        (["evaluate", "FetchReach", "--episodes", "0"], "episodes must be"),
        (["export", "taken"], "not a run folder"),
        (["export", "taken", "--out", "taken/notes.gif"], "already exists"),
        (["render", "FetchReach", "--out", "taken/notes.gif"], "already exists"),
        (["render", "FetchReach", "--out", "clip.avi"], "choose from .gif, .mp4"),
        pytest.param(
            ["train", "--device", "cuda"],
            "finds no CUDA GPU; choose from auto, cpu",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(arguments, message, tmp_path, capfd):
    notes = tmp_path / "taken" / "notes.gif"
    notes.parent.mkdir()
    notes.write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    (line,) = capfd.readouterr().err.splitlines()
    assert message in line
    assert sorted(tmp_path.rglob("*")) == [notes.parent, notes]
    assert notes.read_text() == "mine"
