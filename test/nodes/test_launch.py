import re
import shutil
import signal
from dataclasses import fields
from pathlib import Path

import pytest

from qrher_ros.learn.settings import Settings

pytest.importorskip("launch_ros", reason="ROS 2's launch_ros is not installed")


def launch(ros, *arguments):
    process = ros.run(shutil.which("ros2"), "launch", "qrher_ros", *arguments)
    return ros.finish(process), process.output()


def test_show_args_explains_every_setting(ros):
    _, output = launch(ros, "train.launch.py", "--show-args")
    for field in fields(Settings):
        assert field.metadata["description"] in output


def test_the_launch_ends_with_training(ros, tmp_path):
    arguments = ["steps:=2e2", "out:=my run", "validation_episodes:=2", "test_episodes:=2"]
    assert launch(ros, "train.launch.py", *arguments)[0] == 0
    assert (tmp_path / "my run" / "policy.onnx").is_file()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_launch_saves_and_the_run_resumes(ros, tmp_path, number):
    arguments = ["train.launch.py", "out:=run", "validation_episodes:=2", "test_episodes:=0"]
    process = ros.run(shutil.which("ros2"), "launch", "qrher_ros", *arguments, "steps:=5e4")
    ros.spin_until(lambda: "of 50000 steps" in process.output())
    trainer = Path("/proc", re.search(r"pid \[(\d+)", process.output())[1], "exe")
    process.send_signal(number)
    ros.spin_until(lambda: not trainer.exists())
    assert (tmp_path / "run" / "policy.onnx").is_file()
    status, output = launch(ros, *arguments, "resume:=true", "steps:=1000")
    assert status == 0
    assert "Resuming at step" in output


@pytest.mark.parametrize(
    ("file", "argument", "message"),
    [
        ("train.launch.py", "tsk:=FetchPush", "did you mean task?"),
        ("train.launch.py", "gamma:=2", "gamma must be"),
        ("train.launch.py", "seed:=1 seed:=2", "'seed' is given twice"),
        ("serve.launch.py", "model:=gone.onnx", "no policy at"),
    ],
)
def test_bad_input_fails_the_launch(ros, file, argument, message):
    status, output = launch(ros, file, *argument.split())
    assert status != 0
    assert message in output


def test_the_demo_reaches_its_goals(ros):
    status, output = launch(ros, "demo.launch.py", "lockstep:=true", "episodes:=3")
    assert status == 0
    assert "3 of 3 goals reached" in output
