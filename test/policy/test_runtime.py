import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

from qrher_ros.errors import UserError
from qrher_ros.policy.runtime import Policy


def set_property(model, key, value):
    properties = {entry.key: entry.value for entry in model.metadata_props} | {key: value}
    onnx.helper.set_model_props(model, {k: v for k, v in properties.items() if v is not None})


def change_a_weight(model):
    bias = next(t for t in model.graph.initializer if t.name.endswith("head.bias"))
    bias.raw_data = (onnx.numpy_helper.to_array(bias) + np.float32(0.01)).tobytes()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model.ClearField("metadata_props"), "no qrher metadata"),
        (lambda model: set_property(model, "qrher.layout", None), "metadata layout"),
        (lambda model: set_property(model, "qrher.task", "{"), "metadata is damaged"),
        (lambda model: set_property(model, "qrher.task", '"FetchPush"'), "sizes of FetchPush"),
        (lambda model: set_property(model, "qrher.reference", "{}"), "reference inputs"),
        (lambda model: set_property(model, "qrher.format_version", "2"), "version 2.*upgrade"),
        (change_a_weight, "damaged: its reference actions"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(untrained, damage, message):
    model = onnx.load(untrained("FetchReach"))
    damage(model)
    with pytest.raises(UserError, match=message):
        Policy(model.SerializeToString())


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(untrained, kept):
    content = untrained("FetchReach").read_bytes()
    with pytest.raises(UserError, match="cannot use"):
        Policy(content[: int(kept * len(content))])


def test_weights_outside_the_file_are_not_read(untrained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load(untrained("FetchReach")), "p.onnx", save_as_external_data=True)
    with pytest.raises(UserError, match=r"(?i)external"):
        Policy.load("p.onnx")


def test_a_missing_model_lists_the_shipped_ones():
    with pytest.raises(UserError, match=r"no policy at 'nowhere\.onnx'.*FetchReach"):
        Policy.load("nowhere.onnx")


@pytest.mark.skipif(
    "CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="CUDA is there"
)
def test_a_missing_provider_is_an_error():
    with pytest.raises(UserError, match="no cuda provider"):
        Policy.load("FetchReach", "cuda")


def test_one_observation_gives_one_action(untrained):
    policy, arrays = Policy.load(untrained("FetchReach")), (np.ones(10), np.ones(3), np.zeros(3))
    assert policy.act(*arrays).tolist() == policy.act(*(a[None] for a in arrays))[0].tolist()


def test_serving_does_not_import_torch():
    script = (
        "import sys, qrher_ros.nodes.policy_server, qrher_ros.nodes.simulator, qrher_ros.cli;"
        "qrher_ros.cli.main(['evaluate', 'FetchReach', '--episodes', '1']);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
