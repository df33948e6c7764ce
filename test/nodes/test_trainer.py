from dataclasses import fields

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import GetParameters
from std_srvs.srv import Trigger

from qrher_ros.learn.settings import Settings
from qrher_ros.policy.runtime import Policy

pytest.importorskip("torch")


def call(ros, kind, name, request):
    client = ros.node.create_client(kind, name)
    ros.spin_until(client.service_is_ready)
    future = client.call_async(request)
    ros.spin_until(future.done)
    return future.result()


def test_it_shows_its_settings_and_progress_and_saves_when_told_to_stop(ros, tmp_path):
    progress = ros.record(DiagnosticStatus, "/trainer/progress")
    trainer = ros.start(
        "trainer", out="run", steps="1e6", kappa=2, compile="never", validation_episodes=4
    )
    ros.spin_until(lambda: len(progress) >= 3)
    reported = {pair.key: pair.value for pair in progress[-1].values}
    assert int(reported["steps"]) > 0
    assert reported["total_steps"] == "1000000"

    names = [field.name for field in fields(Settings)]
    reply = call(ros, GetParameters, "/trainer/get_parameters", GetParameters.Request(names=names))
    values = dict(zip(names, reply.values, strict=True))
    assert (values["steps"].integer_value, values["kappa"].double_value) == (1_000_000, 2.0)
    assert values["task"].string_value == "FetchReach"

    stopped = call(ros, Trigger, "/trainer/stop", Trigger.Request())
    assert stopped.success
    assert "run/policy.onnx" in stopped.message
    assert 0 < Policy.load(tmp_path / "run").metadata.trained_steps < 1_000_000
    assert ros.finish(trainer) == 0
