"""A robot's `State` from the readings of its joints."""

import mujoco

from qrher_ros.sim.reader import StateReader
from qrher_ros.sim.scene import Scene
from qrher_ros.tasks.arrays import Array, join
from qrher_ros.tasks.task import MJCF_PREFIX, State, Task


class Kinematics:
    """Forward kinematics of one robot. Joints that the task does not read stay at home."""

    def __init__(self, task: Task) -> None:
        self.scene = Scene(task)
        self._data = mujoco.MjData(self.scene.model)
        self._data.qpos[:] = self.scene.home_qpos
        self._read = StateReader.of_data(task, self.scene.model, self._data)

    def home_pose(self, body: str) -> Array:
        """The position and wxyz of `world`, or of a body that the robot stands on."""
        mujoco.mj_kinematics(self.scene.model, self._data)
        found = self._data.body(body if body == "world" else MJCF_PREFIX + body)
        return join(found.xpos, found.xquat)

    def state(self, position: Array, velocity: Array) -> State:
        """A batch of one, from values in the order of `Task.joint_names`. The object is at home."""
        self._data.qpos[self._read.joint_qpos] = position
        self._data.qvel[self._read.joint_qvel] = velocity
        mujoco.mj_kinematics(self.scene.model, self._data)
        mujoco.mj_comPos(self.scene.model, self._data)
        return self._read()
