import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import pytest
from scipy import stats

from qrher_ros.cli import main
from qrher_ros.errors import UserError
from qrher_ros.learn.presets import defaults, resolve
from qrher_ros.learn.run_folder import RunFolder
from qrher_ros.learn.settings import Settings
from qrher_ros.study.groups import Group, Run, read_groups
from qrher_ros.study.plan import read_study
from qrher_ros.study.regions import by_region, coordinates
from qrher_ros.study.report import write_report

TINY = """
steps: 2400
validations: 12
validation_episodes: 1
test_episodes: 2
batch_size: 16
device: cpu
"""


def plan(tmp_path, text):
    (tmp_path / "study.yaml").write_text(text)
    return read_study(tmp_path / "study.yaml")


def test_lists_make_a_grid_and_variants_override_it(tmp_path):
    text = "task: fetchpush\nseed: [0, 1]\nvariants:\n- {}\n- {kappa: [1, 2e0], seed: 0}"
    assert [trial.name for trial in plan(tmp_path, text)] == [
        "FetchPush/seed=0",
        "FetchPush/kappa=1.0/seed=0",
        "FetchPush/kappa=2.0/seed=0",
        "FetchPush/seed=1",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("variants: [{kapa: 1}]", r"unknown setting 'kapa' \(did you mean kappa"),
        ("seed: [0, -1]", "seed must be a whole number"),
        ("# nothing", "is empty"),
        ("seed: []", "seed is an empty list"),
        ("seed: [1, 1]", "the same run twice"),
        ("task: [FetchPush, FetchPull]", "FetchPull"),
        ("algorithm: [qrher, her]\nquantiles: 50", "algorithm her has quantiles 1"),
        ("out: here", "sets out itself"),
        ("variants: {kappa: 1}", "variants must be a list"),
        (f"seed: {[*range(200)]}\nbatch_size: {[*range(1, 200)]}", "limit of 10000 runs"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_study_is_refused_before_any_run(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        plan(tmp_path, text)


STUDIES = sorted((Path(__file__).parents[2] / "studies").rglob("*.yaml"))


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_the_projects_studies_resolve(path):
    assert all(resolve(trial.given).test_episodes >= 200 for trial in read_study(path))
    assert {trial.given["steps"] for trial in read_study(path, steps=5000)} == {5000}


def children(process):
    threads = Path(f"/proc/{process.pid}/task").iterdir()
    return [int(pid) for thread in threads for pid in (thread / "children").read_text().split()]


def test_a_study_outlives_a_stop_a_lost_process_and_a_bad_run(tmp_path):
    plan(tmp_path, TINY + "variants:\n- seed: [0, 1]\n- {steps: 10, seed: 2}")
    command = [sys.executable, "-m", "qrher_ros", "study", "study.yaml", "--jobs=1"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}

    def study(seed, disturb):
        with subprocess.Popen(
            command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
        ) as process:
            while not list(tmp_path.rglob(f"seed={seed}/metrics.csv")) and process.poll() is None:
                time.sleep(0.01)
            disturb(process)
            errors = process.communicate()[1]
        assert process.returncode == 1
        return errors

    errors = study(1, lambda process: process.terminate())
    assert "2 of 3 runs are unfinished" in errors
    next(tmp_path.rglob("seed=1/metrics.csv")).unlink()  # to see when the run writes it again

    errors = study(1, lambda process: os.kill(*children(process), signal.SIGKILL))
    assert "2 of 3 runs to do" in errors
    assert "seed=1 ended early: status -9" in errors
    assert errors.count("steps must be at least one episode") == 1
    assert "1 of 3 runs are unfinished" in errors

    (group,) = read_groups([tmp_path / "runs", tmp_path / "runs" / "study"])
    assert (group.task, group.label, group.budget) == (
        "FetchReach",
        "device cpu, batch_size 16",
        2400,
    )
    assert [(run.seed, run.curve[-1, 0]) for run in group.runs] == [(0, 2400), (1, 2400)]
    assert {run.score for run in group.runs} <= {0, 0.5, 1}
    main(["report", str(tmp_path / "runs"), f"--out={tmp_path / 'report'}"])
    assert "| FetchReach | device cpu" in (tmp_path / "report" / "table.md").read_text()
    assert group.episodes()[0].mean() == np.mean([run.score for run in group.runs])
    assert imageio.imread(tmp_path / "report" / "goals.png").std() > 0


def test_a_report_by_hand(tmp_path):
    runs = [
        Run(0, np.array([[100, 1, 0.0], [200, 2, 0.4]]), 0.5),
        Run(1, np.array([[100, 1, 0.2], [300, 9, 1.0]]), 0.6),
        Run(2, np.array([[100, 1, 0.4], [200, 2, 0.8]]), 1.0),
    ]
    unscored = [runs[0]._replace(score=None)]
    groups = [Group("FetchPush", "", 300, runs), Group("a|b:$x_$", "kappa 1.0", 300, unscored)]
    # t is 4.30 for three seeds. The scores' standard error is 0.153, and the curves' 0.115.
    assert write_report(groups, tmp_path / "out").splitlines()[2:] == [
        "| FetchPush | defaults | 300 | 0.600 | 0.70 ± 0.66 | 0.500, 0.600, 1.000 | 0.40 ± 0.50 |"
        " reference |",
        r"| a\|b:\$x_\$ | kappa 1.0 | 300 |  |  | none | 0.20 | reference |",
    ]
    rows = list(csv.reader((tmp_path / "out" / "curves.csv").read_text().splitlines()))
    assert rows[4] == ["FetchPush", "", "300", "1", "300", "9.0", "1.0"]
    assert imageio.imread(tmp_path / "out" / "steps.png").std() > 0


def test_a_lead_is_over_the_plainest_group_of_the_same_task_and_budget(tmp_path):
    def group(label, scores, budget=300):
        runs = [Run(seed, np.ones((1, 3)), score) for seed, score in enumerate(scores)]
        return Group("FetchPush", label, budget, runs)

    ahead, behind = [0.5, 0.6, 1.0], [0.1, 0.2, 0.3, 0.2]
    groups = [
        group("algorithm her, preset paper", ahead),
        group("preset paper", behind),
        group("preset paper, kappa 2.0", [0.9, None]),
        group("", [1.0, 1.0], 900),
        group("kappa 1.0", [0.7, 0.7, 0.7], 900),
    ]
    rows = write_report(groups, tmp_path / "out").splitlines()[2:]
    high = stats.ttest_ind(ahead, behind, equal_var=False).confidence_interval().high
    assert [row.split("|")[-2].strip() for row in rows] == [
        f"+0.50 ± {high - 0.5:.2f}",
        "reference",
        "",
        "reference",
        "-0.30 ± 0.00",
    ]


def test_groups_are_in_the_order_of_their_numbers(tmp_path):
    chosen = [{}, {"actor_lr": 1e-5}, {"actor_lr": 0.002}, {"quantiles": 50}, {"quantiles": 100}]
    for number, values in enumerate(reversed(chosen)):
        folder = RunFolder(tmp_path / str(number))
        folder.path.mkdir()
        folder.write_config(Settings(**defaults(values, False) | values))
        folder.write_metrics([{"steps": 1, "seconds": 1, "success": 1}])
    labels = [group.label for group in read_groups([tmp_path])]
    assert labels == ["", "actor_lr 1e-05", "actor_lr 0.002", "quantiles 50", "quantiles 100"]


def test_success_by_region_by_hand():
    regions = by_region(np.arange(12.0), np.arange(12) < 5)
    assert [centre for centre, _ in regions] == [0.5, 2.5, 4.5, 6.5, 8.5, 10.5]
    assert [score.rate for _, score in regions] == [1, 1, 0.5, 0, 0, 0]
    assert by_region(np.ones(3), np.ones(3)) == [(1, (3, 3))]


@pytest.mark.parametrize(
    ("task", "start", "goal", "expected"),
    [
        ("FetchSlide", [1, 1, 0], [2, 2, 0], [2**0.5, 45]),
        ("HandManipulatePenRotate", [0, 0, 0, 1, 0, 0, 0], [0, 0, 0, 0.5, 0.5, 0.5, 0.5], [90, 90]),
        ("HandManipulateEgg", [0, 0, 0, 1, 0, 0, 0], [0, 0, 0, -0.5, 0, 0, 0.75**0.5], [240, 0]),
        ("own:Task", [0, 0], [3, 4], [5, 3]),
    ],
)
def test_where_a_goal_lies(task, start, goal, expected):
    placed = coordinates(task, np.array([start]), np.array([goal]))
    assert np.concatenate([*placed.values()]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("on_gpu", "label"), [(False, "kappa 1.0"), (True, "GPU defaults, kappa 1.0")]
)
def test_a_label_is_short_on_either_device(tmp_path, on_gpu, label):
    chosen = {"task": "FetchPush", "kappa": 1.0}
    RunFolder(tmp_path).write_config(Settings(**defaults(chosen, on_gpu) | chosen))
    RunFolder(tmp_path).write_metrics([{"steps": 1, "seconds": 1, "success": 1}])
    assert [group.label for group in read_groups([tmp_path])] == [label]


def test_a_folder_without_runs_is_refused(tmp_path):
    with pytest.raises(UserError, match="holds no run"):
        read_groups([tmp_path])
