import numpy as np
import onnx
import pytest
import torch
from toys import CPU

from qrher_ros.learn.export import Exporter, RawActor, Trained
from qrher_ros.learn.inputs import Features
from qrher_ros.learn.networks import critic_weights
from qrher_ros.learn.settings import Settings
from qrher_ros.learn.training import Training
from qrher_ros.policy.forecast import Forecaster
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.sim.conditions import Conditions
from qrher_ros.tasks.catalog import find_task


@pytest.mark.parametrize(
    ("name", "geometry"),
    [
        ("FetchReach", True),
        ("FetchPush", False),
        ("FetchSlide", True),
        ("FetchPickAndPlace", True),
        ("HandReach", True),
        ("HandManipulateBlockFull", True),
        ("HandManipulateEgg_ContinuousTouchSensors", True),
        ("HandManipulatePenRotate", True),
    ],
)
def test_onnxruntime_matches_the_actor_outliers_included(name, geometry, tmp_path):
    task, rng = find_task(name), np.random.default_rng(0)
    settings = Settings(task=name, geometry=geometry, envs=2, validation_episodes=1)
    training = Training(task, lambda count: BatchedWorlds(task, count), settings, CPU)
    for _ in range(3):
        training.play_round()
    actor = training.learner.actor
    trained = Trained(actor.state_dict(), critic_weights(training.learner.network_states()), 0)
    Exporter(settings).write(tmp_path / "policy.onnx", trained, None)

    stored = training.learner.replay.episodes
    real = stored.observation[0], stored.achieved_goal[0], stored.achieved_goal[1]
    inputs = [np.tile(part.numpy(), (8, 1)) for part in real]
    for part in inputs:
        wild = rng.random(part.shape) < np.linspace(0, 0.3, len(part))[:, None]
        part[wild] = rng.choice([-np.inf, -1e30, -1e4, -30, 0, 7, 1e6, np.inf], wild.sum())
    with torch.no_grad():
        expected = RawActor(Features(task, settings), actor, Conditions())(
            *map(torch.from_numpy, inputs)
        )
    action = Policy.load(tmp_path).act(*inputs)
    assert action.dtype == np.float32
    assert np.abs(action).max() <= 1
    np.testing.assert_allclose(action, expected, rtol=0, atol=1e-5, equal_nan=False)

    learner, chosen = training.learner, torch.from_numpy(action[: len(real[0])])
    features = actor.normaliser(learner.features(*real))
    returns = learner.target_critic(features, chosen, learner._goal_normaliser(real[2])[:, None])
    exported = Forecaster(Policy.load(tmp_path)).returns([r.numpy() for r in real], chosen.numpy())
    np.testing.assert_allclose(exported, returns[:, 0].sort().values, rtol=0, atol=1e-3)


def test_the_file_is_alone_valid_and_describes_itself(untrained):
    path = untrained("FetchPickAndPlace")
    assert all(other.suffix == ".onnx" for other in path.parent.iterdir())
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, model.opset_import[0].version) == (8, 17)
    shapes = {
        value.name: [d.dim_param or d.dim_value for d in value.type.tensor_type.shape.dim]
        for value in [*model.graph.input, *model.graph.output]
    }
    assert shapes == {
        "observation": ["batch", 25],
        "achieved_goal": ["batch", 3],
        "desired_goal": ["batch", 3],
        "action": ["batch", 4],
    }
    metadata = Policy.load(path).metadata
    assert (metadata.task, metadata.control_period) == ("FetchPickAndPlace-v4", 0.04)
    assert metadata.versions["mujoco"] == "3.11.0"
    assert metadata.joint_names[0] == "torso_lift_joint"
    assert sum(metadata.layout["observation"].values()) == 25
    assert "out" not in metadata.settings
