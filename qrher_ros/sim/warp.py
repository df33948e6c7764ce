"""Many worlds of one task in MuJoCo Warp, read and driven through tensors that share its memory."""

import logging
import warnings
from collections.abc import Callable
from functools import partial

import mujoco
import mujoco_warp as mjw
import numpy as np
import torch
import warp as wp

from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.sim.scene import Scene
from qrher_ros.sim.worlds import RobotWorlds
from qrher_ros.tasks.arrays import Array, like
from qrher_ros.tasks.problem import Endings, Observation
from qrher_ros.tasks.task import State

log = logging.getLogger(__name__)

CONSTRAINTS = 256  # room for each world; random actions need about 60
_POLYHEDRA = [int(mujoco.mjtGeom.mjGEOM_BOX), int(mujoco.mjtGeom.mjGEOM_MESH)]


class WarpWorlds(RobotWorlds):
    """Implements `Worlds` in float32 tensors. A step neither reads from nor waits for the host."""

    def __init__(self, starts: BatchedWorlds, count: int, device: torch.device) -> None:
        """Episodes begin in the states that the worlds of `starts` are in now."""
        task, scene = starts.task, Scene(starts.task)
        wp.config.log_level = wp.LOG_WARNING
        wp.init()
        self._device = wp.device_from_torch(device)
        with wp.ScopedDevice(self._device):
            self._model = model = _put_model(scene.model)
            # Room for every pair that can touch: Warp reads out of bounds if more are near.
            pairs = len(model.nxn_geom_pair_filtered)
            self._data = data = mjw.make_data(scene.model, count, nconmax=pairs, njmax=CONSTRAINTS)
            self._substep, self._forward, self._kinematics, self._clear = (
                self._recorded(partial(function, model, data))
                for function in (mjw.step, mjw.forward, _kinematics, mjw.reset_data)
            )
        super().__init__(task, scene, lambda field: wp.to_torch(getattr(data, field)))
        self._overflow = wp.to_torch(data.overflow)
        self._start_state = starts.state
        self._starts = [like(self.qpos, part) for part in (starts.qpos, starts.qvel, starts.ctrl)]

    def reset(self, rng: np.random.Generator) -> Observation:
        """Start a new episode in every world, from a stored state and with a fresh goal."""
        picks = rng.integers(len(self._start_state.points), size=self.count)
        start = State(*(part[picks] for part in self._start_state))
        return self.begin(picks, self.task.sample_goal(self.scene.home, start, rng))

    def begin(self, picks: Array, goal: Array) -> Observation:
        """Start each world from the stored state of this index."""
        self._clear()
        picks = like(self.qpos, picks)
        for live, stored in zip((self.qpos, self.qvel, self.ctrl), self._starts, strict=True):
            live[:] = stored[picks]
        self._forward()
        self.state, self.goal = self._read(), like(self.qpos, goal)
        return self.observe()

    def endings(self) -> Endings:
        """A world is stable unless it has diverged, or lost contacts for want of room."""
        overflowed = self._overflow.cpu().numpy() != 0
        if overflowed.any():
            log.warning(
                "Dropping %d of %d episodes: a contact or constraint buffer of Warp's overflowed",
                overflowed.sum(),
                self.count,
            )
        bounded = (self.qvel.abs() < mujoco.mjMAXVAL).all(1).cpu().numpy()
        length = np.full(self.count, self.task.episode_steps)
        return Endings(length, np.zeros_like(bounded), bounded & ~overflowed)

    def _advance(self) -> None:
        for _ in range(self.scene.substeps):
            self._substep()

    def _refresh_kinematics(self) -> None:
        self._kinematics()

    def _recorded(self, function: Callable[[], None]) -> Callable[[], None]:
        """The function as a graph. It runs on torch's stream, so in order with our tensors."""
        function()  # compiles its kernels
        wp.synchronize_device()
        with wp.ScopedCapture() as capture:
            function()
        stream = wp.stream_from_torch(str(self._device)) if self._device.is_cuda else None
        return partial(wp.capture_launch, capture.graph, stream)


def _put_model(model: mujoco.MjModel) -> mjw.Model:
    # Warp refuses contact margins between boxes and meshes. They are 1 mm at most.
    polyhedra = np.isin(model.geom_type, _POLYHEDRA)
    model.geom_margin[polyhedra] = 0
    model.pair_margin[polyhedra[model.pair_geom1] & polyhedra[model.pair_geom2]] = 0
    with warnings.catch_warnings():
        # A capsule or cylinder gets one contact on a mesh. docs/gpu.md has what that costs.
        warnings.filterwarnings("ignore", "MULTICCD is enabled")
        placed = mjw.put_model(model)
    placed.opt.warn_overflow = False  # `endings` reports it, once for a round
    return placed


def _kinematics(model: mjw.Model, data: mjw.Data) -> None:
    mjw.kinematics(model, data)
    mjw.com_pos(model, data)
