"""A window onto a simulation."""

import os

from qrher_ros.errors import UserError
from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.sim.stock import make_stock
from qrher_ros.tasks.task import Task


class Viewer:
    """Draws the first world in Gymnasium's own window, whose model has the visual parts."""

    def __init__(self, task: Task) -> None:
        if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise UserError("the viewer needs a display; without one, use 'qrher render'")
        self._stage = make_stock(task, render_mode="human", width=960, height=720)

    def show(self, worlds: BatchedWorlds) -> None:
        """Draw the present state and goal."""
        self._stage.data.qpos[:], self._stage.goal = worlds.qpos[0], worlds.goal[0]
        self._stage.render()
