"""Finding a policy file, checking it and running it in onnxruntime."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from qrher_ros.errors import UserError, unknown
from qrher_ros.policy.metadata import OUTPUT_NAME, Metadata
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.catalog import find_task, is_custom
from qrher_ros.tasks.problem import Observation
from qrher_ros.tasks.task import Task

SHIPPED = Path(__file__).parents[1] / "models"
MAX_FILE_BYTES = 2**30
PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
REFERENCE_TOLERANCE = 1e-4  # other processors round differently


class Policy:
    """A policy that has reproduced its own reference outputs. Threads may share it."""

    def __init__(self, content: bytes, provider: str = "cpu", name: str = "the policy") -> None:
        """`content` is the ONNX file's; `name` is for error messages."""
        onnxruntime = require_provider(provider)
        try:
            self._session = open_session(onnxruntime, content, provider)
            properties = self._session.get_modelmeta().custom_metadata_map
            self.metadata = Metadata.from_properties(properties)
            self._check_references()
        except UserError as error:
            raise UserError(f"cannot use {name}: {error}") from None

    @classmethod
    def load(cls, model: str | Path, provider: str = "cpu") -> "Policy":
        """Open a file, a run folder's policy, or the policy that is shipped for a task."""
        path = find_policy(model)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is larger than the limit of {MAX_FILE_BYTES} bytes")
        return cls(path.read_bytes(), provider, str(path))

    @property
    def task(self) -> Task:
        """The policy's task, if it is one of those whose robot we know."""
        if is_custom(self.metadata.task):
            raise UserError(
                f"{self.metadata.task} is not a Fetch or Hand task, so its robot is unknown;"
                " run the policy with 'qrher evaluate' or from Python"
            )
        return find_task(self.metadata.task)

    def act(self, observation: Array, achieved_goal: Array, desired_goal: Array) -> Array:
        """The action for one of Gymnasium's observations, or actions for a batch of them."""
        feed = graph_inputs(observation, achieved_goal, desired_goal)
        (action,) = self._session.run([OUTPUT_NAME], feed)
        return action if np.ndim(observation) > 1 else action[0]

    def _check_references(self) -> None:
        # Opening a file never imports the module of a user's task, so its layout is taken as read.
        reference, task = self.metadata.reference, self.metadata.task
        layout = self.metadata.layout if is_custom(task) else self.task.layout()
        sizes = [sum(parts.values()) for parts in layout.values()]
        try:
            arrays = [np.array(reference[name]) for name in (*Observation._fields, OUTPUT_NAME)]
            error = np.abs(self.act(*arrays[:-1]) - arrays[-1]).max()
        except Exception as failure:  # onnxruntime's errors share no narrower base
            raise UserError(f"it does not run on its reference inputs: {failure}") from None
        if [array.shape[-1] for array in arrays] != sizes:
            raise UserError(f"its inputs and output do not have the sizes of {task}")
        if not error <= REFERENCE_TOLERANCE:
            raise UserError(f"it is damaged: its reference actions come out {error:.2g} off")


def graph_inputs(*arrays: Array) -> dict[str, Array]:
    """An observation's three arrays, and an action for a critic, as batches under their names."""
    named = zip((*Observation._fields, OUTPUT_NAME), arrays, strict=False)
    return {name: np.array(array, dtype=np.float32, ndmin=2) for name, array in named}


def shipped_policies() -> dict[str, Path]:
    """The installed policies, by task."""
    return {path.stem: path for path in sorted(SHIPPED.glob("*.onnx"))}


def find_policy(model: str | Path) -> Path:
    """The file that `Policy.load` opens."""
    path, shipped = Path(model).expanduser(), shipped_policies()
    for candidate in (path, path / "policy.onnx"):
        if candidate.is_file():
            return candidate
    try:
        return shipped[find_task(str(model)).name]
    except (UserError, KeyError):
        raise UserError(
            f"no policy at {str(model)!r}; give a policy file, a run folder that has one,"
            f" or a shipped task: {', '.join(shipped)}"
        ) from None


def require_provider(provider: str) -> Any:
    """The onnxruntime module, if it has this provider."""
    import onnxruntime  # late: it comes from the extra `cpu` or `gpu`

    if provider not in PROVIDERS:
        raise unknown("provider", provider, PROVIDERS)
    if PROVIDERS[provider] not in onnxruntime.get_available_providers():
        raise UserError(
            f"this onnxruntime has no {provider} provider; install the extra 'gpu' in place of"
            " 'cpu', or choose provider cpu"
        )
    return onnxruntime


def open_session(onnxruntime: Any, content: bytes, provider: str) -> Any:
    """A session of one thread for an ONNX file's content."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a pool costs more than so small a network does
    options.log_severity_level = 4  # failures are raised, and need not be printed too
    # A policy is one file: leave no folder in which weights kept outside it could be found.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    tuning = {"use_tf32": "0"} if provider == "cuda" else {}  # TF32 would miss the references
    if provider == "cuda":
        onnxruntime.preload_dlls()  # finds CUDA libraries that pip installed
    try:
        session = onnxruntime.InferenceSession(
            content, options, [(PROVIDERS[provider], tuning)], enable_fallback=False
        )
    except Exception as failure:
        raise UserError(f"onnxruntime cannot load it: {failure}") from None
    if session.get_providers()[0] != PROVIDERS[provider]:
        raise UserError(f"the {provider} provider did not start; check CUDA, or choose cpu")
    return session
