"""A robot's `State` from the readings of its joints."""

import mujoco
import numpy as np

from qrher_ros.sim.reader import joint_ids
from qrher_ros.sim.scene import Scene
from qrher_ros.tasks.arrays import Array, join
from qrher_ros.tasks.task import MJCF_PREFIX, State, Task


class Kinematics:
    """Forward kinematics of one robot. Joints that the task does not read stay at home.

    It is on the path from reading to command, where the batched `StateReader` takes twice as long.
    """

    def __init__(self, task: Task) -> None:
        self.scene = Scene(task)
        self._model = model = self.scene.model
        self._data = data = mujoco.MjData(model)
        data.qpos[:] = self.scene.home_qpos
        joints = joint_ids(model, task.joint_names)
        self._joint_qpos, self._joint_qvel = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._points = np.array([model.site(MJCF_PREFIX + name).id for name in task.point_names])
        self._first_point, self._jacobian = int(self._points[0]), np.zeros((3, model.nv))
        wrist = data.body(MJCF_PREFIX + task.wrist_name)
        self._qpos, self._sites, self._wrist = data.qpos, data.site_xpos, (wrist.xpos, wrist.xquat)

    def home_pose(self, body: str) -> Array:
        """The position and wxyz of `world`, or of a body that the robot stands on."""
        mujoco.mj_kinematics(self._model, self._data)
        found = self._data.body(body if body == "world" else MJCF_PREFIX + body)
        return join(found.xpos, found.xquat)

    def state(self, position: Array, velocity: Array) -> State:
        """A batch of one, from values in the order of `Task.joint_names`. The object is at home."""
        position, velocity = np.array([position]), np.array([velocity])
        self._qpos[self._joint_qpos] = position
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_jacSite(self._model, self._data, self._jacobian, None, self._first_point)
        home = self.scene.home
        return State(
            position,
            velocity,
            np.concatenate(self._wrist)[None],
            self._sites.take(self._points, 0).reshape(1, -1),
            velocity.dot(self._jacobian.take(self._joint_qvel, 1).T),
            home.object_pose,
            home.object_twist,
            home.touch,
        )
