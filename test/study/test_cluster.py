import os
import socket
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

from qrher_ros.cli import main
from qrher_ros.learn.presets import resolve
from qrher_ros.learn.run import train
from qrher_ros.study.groups import read_groups

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the extra [ray]")

TINY = {"steps": 4000, "validations": 20, "validation_episodes": 1, "batch_size": 16}
TINY |= {"test_episodes": 2, "device": "cpu"}


@pytest.fixture(scope="module")
def cluster():
    """A head that runs nothing. All is on loopback, and Ray tells nobody about it."""
    # A short path, for the names of Ray's sockets.
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # Without this file, Ray asks cloud metadata servers where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        for name, value in {
            "HOME": home,
            "TMPDIR": home,
            "RAY_TMPDIR": home,
            "PYTHONPATH": os.pathsep.join(sys.path),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # or it would report that they are off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: bind to loopback alone
        }.items():
            patch.setenv(name, value)
        from ray.cluster_utils import Cluster

        quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
        head = {"num_cpus": 0, "include_dashboard": False, "_system_config": quick}
        started = Cluster(initialize_head=True, head_node_args=head)
        assert started.address.startswith("127.0.0.1:")
        yield started
        started.shutdown()


def study(cluster, folder, *flags):
    command = [sys.executable, "-m", "qrher_ros", "study", "study.yaml", f"--ray={cluster.address}"]
    return subprocess.Popen([*command, *flags], cwd=folder, stderr=subprocess.PIPE, text=True)


def wait_for(folder, pattern, process):
    while not list(folder.rglob(pattern)):
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.01)


def test_an_address_where_nothing_listens_is_refused(cluster, tmp_path, capsys):
    (tmp_path / "study.yaml").write_text("seed: 0")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(SystemExit):
            main(
                ["study", str(tmp_path / "study.yaml"), f"--ray=127.0.0.1:{ours.getsockname()[1]}"]
            )
    assert "cannot join the Ray cluster" in capsys.readouterr().err


def test_a_cluster_without_room_is_refused(cluster, tmp_path):
    (tmp_path / "study.yaml").write_text("seed: 0")
    process = study(cluster, tmp_path, "--gpus=0.5")
    assert "no node of the cluster has 1 CPUs and 0.5 GPUs" in process.communicate()[1]
    assert process.returncode == 2


def test_a_study_outlives_a_stop_a_lost_node_and_a_bad_run(cluster, tmp_path):
    variants = [{"seed": 0}, {"seed": 1, "steps": 10}]
    (tmp_path / "study.yaml").write_text(str(TINY | {"variants": variants}))
    first = cluster.add_node(num_cpus=1)

    process = study(cluster, tmp_path)
    wait_for(tmp_path, "metrics.csv", process)
    process.terminate()
    assert "2 of 2 runs are unfinished" in process.communicate()[1]
    (metrics,) = tmp_path.rglob("metrics.csv")
    metrics.unlink()  # to see when the run has gone on

    process = study(cluster, tmp_path)
    wait_for(tmp_path, "metrics.csv", process)
    cluster.remove_node(first, allow_graceful=False)
    kept = metrics.read_text()
    cluster.add_node(num_cpus=1)
    errors = process.communicate()[1]
    assert "seed=0 ended early: its worker was lost" in errors
    assert errors.count("ended early: steps must be at least one episode") == 1
    assert "1 of 2 runs are unfinished" in errors
    assert f"Saved {metrics.parent.relative_to(tmp_path)}/policy.onnx after 4000 steps" in errors
    assert metrics.read_text().startswith(kept)  # its times too, so it did not start again

    train(resolve(TINY | {"threads": 1, "out": str(tmp_path / "unbroken")}))
    (group,) = read_groups([tmp_path])
    assert group.runs[0].episodes.tolist() == group.runs[1].episodes.tolist()
    last = [path.read_text().splitlines()[-1].split(",") for path in tmp_path.rglob("metrics.csv")]
    assert last[0][3:] == last[1][3:]  # all but the seconds
