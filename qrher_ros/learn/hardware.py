"""Making the one update function fast on the machine at hand."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass

import torch

from qrher_ros.errors import UserError
from qrher_ros.learn.settings import Settings
from qrher_ros.sim.batch import usable_cores
from qrher_ros.tasks.catalog import is_custom

log = logging.getLogger(__name__)

# Updates after which compiling has won back the time that it takes with a cold cache.
COMPILE_PAYS_AFTER = {"cpu": 50_000, "cuda": 100_000}
PRODUCTS_PER_THREAD = 256 * 128**2  # in one layer; a smaller share is not worth handing over


@dataclass(frozen=True)
class Hardware:
    """Where and how updates run."""

    device: torch.device
    bf16: bool
    compiled: bool
    graphed: bool  # sampling and updates replay as a CUDA graph
    two_lanes: bool = False  # targets and the actor have a thread of their own, beside the critic

    def __str__(self) -> str:
        on_gpu = self.device.type == "cuda"
        words = [
            f"cuda ({torch.cuda.get_device_name(self.device)})" if on_gpu else "cpu",
            "bf16" if self.bf16 else "fp32",
            "compiled" if self.compiled else "not compiled",
        ]
        return ", ".join(words + ["CUDA graph"] * self.graphed + ["two lanes"] * self.two_lanes)


def uses_gpu(device: str) -> bool:
    """What the `device` setting comes to on this machine."""
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError(
            f"device cuda was asked for, but torch {torch.__version__} finds no CUDA GPU;"
            " choose from auto, cpu"
        )
    return device != "cpu" and torch.cuda.is_available()


def choose_hardware(settings: Settings) -> Hardware:
    """Settle each `auto`, and refuse what was asked for and cannot be had."""
    on_gpu = uses_gpu(settings.device)
    device = torch.device("cuda" if on_gpu else "cpu")
    bf16 = _has_bf16(device) if settings.precision == "auto" else settings.precision == "bf16"

    pays = settings.steps * settings.updates_per_step >= COMPILE_PAYS_AFTER[device.type]
    compiled = pays if settings.compile == "auto" else settings.compile == "always"
    if compiled and (obstacle := _compile_obstacle(device)):
        if settings.compile == "always":
            raise UserError(f"cannot compile ({obstacle}); choose compile auto or never")
        log.info("Not compiling: %s", obstacle)
        compiled = False
    # A user's own reward function runs on the host, which a graph cannot hold.
    graphed = on_gpu and not is_custom(settings.task)
    return Hardware(device, bf16, compiled, graphed, not on_gpu and cpu_threads(settings) > 1)


def cpu_threads(settings: Settings) -> int:
    """What the `threads` setting comes to on this machine."""
    return settings.threads or usable_cores()


def torch_threads(settings: Settings, hardware: Hardware) -> int:
    """Threads for the matrix products of each lane."""
    if not hardware.two_lanes:
        return 1
    worthwhile = settings.batch_size * settings.critic_width**2 // PRODUCTS_PER_THREAD
    # They spin while they wait, so they never take the last core from physics.
    return max(1, min((cpu_threads(settings) - 1) // 2, worthwhile))


def require_memory(needed: int, device: torch.device, purpose: str) -> None:
    """Refuse now what would otherwise run out of memory later in the run."""
    if device.type == "cuda":
        present = torch.cuda.mem_get_info(device)[0]
    else:
        present = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if needed > present:
        raise UserError(
            f"{purpose} needs {needed / 1e9:.1f} GB, and the {device.type} device has"
            f" {present / 1e9:.1f} GB; choose a smaller one"
        )


def _has_bf16(device: torch.device) -> bool:
    """Whether bf16 is native. Where it is emulated it is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def _compile_obstacle(device: torch.device) -> str | None:
    """Compile a trifle, since a compiler, Python's headers or Triton may each be missing."""
    try:
        torch.compile(lambda x: x + 1)(torch.ones(2, device=device))
    except RuntimeError as error:
        return str(error).strip().splitlines()[0]
    return None


class CudaGraphed:
    """Calls a function as it is a few times, then replays its kernels as one CUDA graph."""

    WARM_UP_CALLS = 2  # compiling and allocating optimiser state cannot be captured

    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function
        self._calls = 0
        self._graph = torch.cuda.CUDAGraph()
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]

    def __call__(self) -> None:
        self._calls += 1
        if self._calls <= self.WARM_UP_CALLS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._function()
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        if self._calls == self.WARM_UP_CALLS + 1:
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._function()  # recorded, not run
        self._graph.replay()
