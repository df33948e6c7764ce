from dataclasses import fields

import pytest

from qrher_ros.errors import UserError
from qrher_ros.learn.presets import CUSTOM, FAST, FAST_IN_WARP, FAST_ON_GPU, PAPER, resolve
from qrher_ros.learn.settings import Settings
from qrher_ros.validate import checked_values, read_yaml


def test_presets_obey_the_ranges_and_help_knows_which_defaults_vary():
    by_task = [*FAST.values(), *FAST_ON_GPU.values(), *FAST_IN_WARP.values()]
    for values in [Settings().portable(), PAPER, CUSTOM, *by_task]:
        assert checked_values(Settings, values) == values
    varying = {name for values in by_task for name in values}
    assert {field.name for field in fields(Settings) if field.metadata["by_task"]} == varying


def test_the_user_overrides_the_task_which_overrides_the_declaration():
    settings = resolve({"task": "fetchreach-v4", "envs": "3"})
    assert (settings.task, settings.envs) == ("FetchReach", 3)
    assert settings.steps == FAST["FetchReach"]["steps"] != Settings.steps


def test_a_speed_limit_stretches_time_unless_the_user_says_otherwise():
    slow = resolve({"task": "FetchPush", "speed_limit": 0.25, "steps": 1000})
    assert (slow.episode_steps, slow.steps) == (100, 1000)
    assert slow.gamma**2 == pytest.approx(Settings.gamma, abs=1e-3)


def test_a_small_budget_takes_fewer_worlds():
    assert resolve({"task": "HandReach", "steps": 120}).envs == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stpes": 5}, r"unknown setting 'stpes' \(did you mean steps\?\); choose from task"),
        ({"gamma": 1}, "gamma must be a number, above 0, below 1; got 1"),
        ({"steps": "2.5"}, "steps must be a whole number"),
        ({"steps": True}, "steps must be a whole number"),
        ({"steps": None}, "steps must be a whole number"),
        ({"steps": 10}, "steps must be at least one episode, 50"),
        ({"kappa": "nan"}, "kappa must be a number"),
        ({"device": "gpu"}, "device must be one of auto, cpu, cuda"),
        ({"envs": "1e9"}, "envs must be .* at most 16384"),
        ({"resume": True}, "resume needs out"),
    ],
)
def test_a_bad_setting_is_named_with_what_it_takes(given, message):
    with pytest.raises(UserError, match=message):
        resolve(given)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_as_people_save_it(tmp_path, encoding):
    text = (
        "# café\r\nsteps: 1e6  # long\r\nactor_lr: 1e-3\r\nkappa: 2\r\nmirror: no\r\nout: ~/a é\r\n"
    )
    (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
    settings = resolve(read_yaml(tmp_path / "c.yaml"))
    assert (settings.steps, settings.actor_lr, settings.mirror) == (1_000_000, 0.001, False)
    assert (type(settings.steps), type(settings.kappa)) == (int, float)
    assert settings.out.endswith("/a é")
    assert "~" not in settings.out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2\n", 'line 2: found duplicate key "seed"'),
        ("- seed\n", "must hold 'name: value' pairs"),
        ("seed: [1\n", "line 2"),
        ("#" * 2**21, "larger than the limit"),
    ],
    ids=["repeated", "list", "syntax", "huge"],
)
def test_a_bad_config_is_refused_with_the_place(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        read_yaml(tmp_path / "c.yaml")
