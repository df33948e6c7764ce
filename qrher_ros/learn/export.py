"""Writing an actor, with its features, normaliser and critic, as one self-describing ONNX file."""

import base64
import io
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn

import qrher_ros
from qrher_ros.files import atomic_write
from qrher_ros.learn.inputs import Features, Normaliser
from qrher_ros.learn.networks import Actor, Critic
from qrher_ros.learn.presets import conditions_of
from qrher_ros.learn.settings import Settings
from qrher_ros.policy.evaluate import Played, Score, play_episodes
from qrher_ros.policy.metadata import CRITIC_OUTPUT, OUTPUT_NAME, CriticGraph, Metadata, Success
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.conditions import Conditions
from qrher_ros.sim.problems import find_problem, make_worlds
from qrher_ros.tasks.problem import Observation, Problem
from qrher_ros.tasks.task import CONTROL_PERIOD, Task

OPSET = 17
IR_VERSION = 8  # the oldest that has this opset, so that old runtimes load the file
REFERENCE_ROWS = 4
_LIBRARIES = ("mujoco", "gymnasium", "gymnasium-robotics", "numpy", "torch", "onnx")


class RawActor(nn.Module):
    """An actor that takes Gymnasium's raw values. This is the exported graph."""

    def __init__(self, features: Features, actor: Actor, conditions: Conditions) -> None:
        super().__init__()
        self._features, self.actor, self._conditions = features, actor, conditions

    def forward(self, observation: Tensor, achieved_goal: Tensor, desired_goal: Tensor) -> Tensor:
        output = self.actor(self._features(observation, achieved_goal, desired_goal))
        action: Tensor = self._conditions.scaled(output)
        return action.clamp(-1, 1)  # onnxruntime's tanh can pass 1 by a rounding error


class RawCritic(nn.Module):
    """A critic that takes Gymnasium's raw values and an action. It loads `critic_weights`."""

    def __init__(self, problem: Problem, features: Features, settings: Settings) -> None:
        super().__init__()
        self._features, self._delay = features, conditions_of(settings).delay_steps
        self.normaliser, self.goal_normaliser = map(Normaliser, (features.size, problem.goal_size))
        self.critic = Critic(features.size, problem.action_size, problem.goal_size, settings)

    def forward(
        self, observation: Tensor, achieved: Tensor, goal: Tensor, action: Tensor
    ) -> Tensor:
        inputs = self.normaliser(self._features(observation, achieved, goal))
        # Actions on their way are not known here, and are taken to be like this one.
        actions = action.repeat(1, 1 + self._delay)
        returns: Tensor = self.critic(inputs, actions, self.goal_normaliser(goal)[:, None])[:, 0]
        return returns


class Trained(NamedTuple):
    """The weights to export, and the steps that it took to learn them."""

    actor: dict[str, Tensor]
    critic: dict[str, Tensor] | None
    steps: int


class Exporter:
    """Exports the actors of one run."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._conditions = settings, conditions_of(settings)
        self._task = self._conditions.applied(find_problem(settings.task))
        self._features = Features(self._task, settings)
        worlds, rng = make_worlds(self._task, REFERENCE_ROWS, 1), np.random.default_rng(0)
        worlds.reset(rng)
        moving = worlds.step(rng.uniform(-1, 1, (REFERENCE_ROWS, self._task.action_size)))
        self._reference = tuple(torch.from_numpy(part).float() for part in moving)

    def write(self, path: Path, trained: Trained, success: Success | None) -> None:
        """Replace `path` with the policy of these weights."""
        _save(path, _serialise(*self._build(trained), success))

    def test_and_write(self, path: Path, trained: Trained) -> list[Played]:
        """Like `write`, with the success that the ONNX graph itself has in stock Gymnasium."""
        built = self._build(trained)
        policy = Policy(_serialise(*built, None), name="the exported policy")
        played = play_episodes(policy, self._settings.test_episodes)
        success = Success(rate=Score.of(played).rate, episodes=len(played), measured_in="gymnasium")
        _save(path, _serialise(*built, success))
        return played

    def _build(self, trained: Trained) -> tuple[onnx.ModelProto, Metadata]:
        task = self._task
        robot = task if isinstance(task, Task) else None
        with torch.random.fork_rng(devices=[]):  # exporting must not alter a run's random draws
            actor = Actor(self._features.size, task.action_size, self._settings)
        actor.load_state_dict(trained.actor)
        graph = RawActor(self._features, actor, self._conditions).requires_grad_(False)
        names = (*Observation._fields, OUTPUT_NAME)
        reference = (*self._reference, graph(*self._reference))
        metadata = Metadata(
            task=task.env_id,
            joint_names=list(robot.joint_names) if robot else [],
            commanded_joints=list(robot.commanded_joints) if robot else [],
            layout=task.layout(),
            control_period=CONTROL_PERIOD if robot else None,
            versions={"qrher_ros": qrher_ros.__version__} | {n: version(n) for n in _LIBRARIES},
            settings=self._settings.portable(),
            trained_steps=trained.steps,
            success=None,
            reference={name: rows.tolist() for name, rows in zip(names, reference, strict=True)},
            critic=self._critic(trained.critic, names, reference) if trained.critic else None,
        )
        return _trace(graph, Observation._fields, self._reference, OUTPUT_NAME), metadata

    def _critic(
        self, weights: dict[str, Tensor], names: Sequence[str], example: tuple[Tensor, ...]
    ) -> CriticGraph:
        with torch.random.fork_rng(devices=[]):
            graph = RawCritic(self._task, self._features, self._settings).requires_grad_(False)
        graph.load_state_dict(weights)
        content = _trace(graph, names, example, CRITIC_OUTPUT).SerializeToString()
        return CriticGraph(
            gamma=self._settings.gamma,
            episode_steps=self._task.episode_steps,
            onnx=base64.b64encode(content).decode(),
        )


def _serialise(model: onnx.ModelProto, metadata: Metadata, success: Success | None) -> bytes:
    properties = metadata.model_copy(update={"success": success}).to_properties()
    onnx.helper.set_model_props(model, properties)
    content: bytes = model.SerializeToString()
    return content


def _save(path: Path, content: bytes) -> None:
    Policy(content, name="the exported policy")  # a file that would not load is not written
    with atomic_write(path) as scratch:
        scratch.write_bytes(content)


def _trace(
    graph: nn.Module, inputs: Sequence[str], example: tuple[Tensor, ...], output: str
) -> onnx.ModelProto:
    # The tracing exporter takes a tenth of a second where the default one takes several,
    # and a run exports each time its policy improves.
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns that it is not the default
        torch.onnx.export(
            graph,
            example,
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=[output],
            dynamic_axes={name: {0: "batch"} for name in (*inputs, output)},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    # Declared anew, because tracing drops an input that the features do not use.
    del model.graph.input[:]
    model.graph.input.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", rows.shape[1]])
        for name, rows in zip(inputs, example, strict=True)
    )
    model.ir_version = IR_VERSION
    return model
