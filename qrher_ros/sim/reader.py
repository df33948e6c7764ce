"""Reading a `State` out of MuJoCo's arrays."""

from collections.abc import Callable, Iterable
from functools import partial

import mujoco
import numpy as np

from qrher_ros.tasks import rotations
from qrher_ros.tasks.arrays import Array, join, like, namespace
from qrher_ros.tasks.task import MJCF_PREFIX, State, Task

TOUCH_PREFIX = MJCF_PREFIX + "TS_"  # the sensors that the touch variants observe
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3))  # as a tensor: np.cross is slow on few rows


def joint_ids(model: mujoco.MjModel, names: Iterable[str]) -> Array:
    """The model's indices of the robot's joints."""
    return np.array([model.joint(MJCF_PREFIX + name).id for name in names], dtype=int)


class StateReader:
    """Reads the current state of a batch, or of one `MjData`, each time it is called."""

    def __init__(self, task: Task, model: mujoco.MjModel, bind: Callable[[str], Array]) -> None:
        """`bind` gives a live [worlds, ...] view of the `MjData` field of that name."""
        self._task = task
        self._qpos, self._qvel = bind("qpos"), bind("qvel")
        self._xpos, self._xquat, self._sites = bind("xpos"), bind("xquat"), bind("site_xpos")
        self._cdof, self._centres = bind("cdof"), bind("subtree_com")
        self._nothing = self._qpos[:, :0]
        kept = partial(like, self._qpos)  # beside the arrays, so that reading copies nothing over
        self._cross = kept(_CROSS)

        joints = joint_ids(model, task.joint_names)
        self.joint_qpos = kept(model.jnt_qposadr[joints])
        self.joint_qvel = kept(model.jnt_dofadr[joints])
        self._wrist = model.body(MJCF_PREFIX + task.wrist_name).id
        points = [model.site(MJCF_PREFIX + name).id for name in task.point_names]
        self._points = kept(points)

        carrier = model.site_bodyid[points[0]]
        self._root = int(model.body_rootid[carrier])
        self._chain = kept(np.isin(model.dof_bodyid, _ancestors(model, carrier)))

        self.object_qpos = self._object_qvel = slice(0)
        if task.object_name:
            self._xmat = bind("xmat")
            self._object = model.body(task.object_name).id
            joint = model.joint(model.body_jntadr[self._object])
            self.object_qpos = slice(joint.qposadr[0], joint.qposadr[0] + 7)
            self._object_qvel = slice(joint.dofadr[0], joint.dofadr[0] + 6)

        self._sensors = bind("sensordata") if task.has_touch else self._nothing
        is_touch = [model.sensor(i).name.startswith(TOUCH_PREFIX) for i in range(model.nsensor)]
        self._touch = kept(model.sensor_adr[np.array(is_touch, dtype=bool)])

    @classmethod
    def of_data(cls, task: Task, model: mujoco.MjModel, data: mujoco.MjData) -> "StateReader":
        """A reader of one world, as a batch of one."""
        return cls(task, model, lambda field: getattr(data, field)[None])

    def __call__(self) -> State:
        points = self._sites[:, self._points]
        return State(
            self._qpos[:, self.joint_qpos],
            self._qvel[:, self.joint_qvel],
            self._body_pose(self._wrist),
            points.reshape(len(points), -1),
            self._velocity(points[:, 0]),
            *self._read_object(),
            self._sensors[:, self._touch],
        )

    def _body_pose(self, body: int) -> Array:
        return join(self._xpos[:, body], self._xquat[:, body])

    def _velocity(self, point: Array) -> Array:
        """The point's Jacobian times the joint velocities.

        `cdof` is each joint's motion, angular then linear, about the robot's centre of mass.
        """
        motion = ((self._qvel * self._chain)[:, None] @ self._cdof)[:, 0]
        arm = point - self._centres[:, self._root]
        return motion[:, 3:] + namespace(arm).einsum(
            "ijk,nj,nk->ni", self._cross, motion[:, :3], arm
        )

    def _read_object(self) -> tuple[Array, Array]:
        if not self._task.object_name:
            return self._nothing, self._nothing
        velocity = self._qvel[:, self._object_qvel]  # a free joint spins in its own frame
        if self._task.object_lags:
            pose = self._body_pose(self._object)
            spin = self._xmat[:, self._object].reshape(-1, 3, 3) @ velocity[:, 3:, None]
            return pose, join(velocity[:, :3], spin[..., 0])
        pose = join(self._qpos[:, self.object_qpos])  # a copy
        return pose, join(velocity[:, :3], rotations.rotate(pose[:, 3:], velocity[:, 3:]))


def _ancestors(model: mujoco.MjModel, body: int) -> list[int]:
    return [body, *_ancestors(model, model.body_parentid[body])] if body else []
