"""A window onto a simulation."""

import os
import threading

from qrher_ros.errors import UserError
from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.sim.stock import make_stock
from qrher_ros.tasks.task import Task


class Viewer:
    """Draws the first world in MuJoCo's viewer, whose own thread keeps it off the control loop."""

    def __init__(self, task: Task) -> None:
        if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise UserError("the viewer needs a display; without one, use 'qrher render'")
        import mujoco.viewer  # late: it loads GLFW

        self._stage = stage = make_stock(task)  # its model has the visual parts
        before = set(threading.enumerate())
        self._window = mujoco.viewer.launch_passive(
            stage.model, stage.data, show_left_ui=False, show_right_ui=False
        )
        self._threads = set(threading.enumerate()) - before
        for name, value in stage.mujoco_renderer.default_cam_config.items():
            setattr(self._window.cam, name, value)

    def show(self, worlds: BatchedWorlds) -> None:
        """Draw the present state and goal, unless the window has been closed."""
        with self._window.lock():
            self._stage.data.qpos[:], self._stage.goal = worlds.qpos[0], worlds.goal[0]
            self._stage._render_callback()  # moves Gymnasium's goal markers
        self._window.sync()

    def close(self) -> None:
        """Close the window. Its thread would crash the interpreter if still drawing at exit."""
        self._window.close()
        for thread in self._threads:
            thread.join()
