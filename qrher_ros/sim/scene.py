"""A task's MuJoCo model, less the parts that cost time and cannot affect its motion.

The motion stays the same to the last bit. That matters: contacts amplify a difference in
rounding, such as dropping the hand's free-falling goal marker makes, into another episode.
"""

from itertools import combinations

import mujoco
import numpy as np

from qrher_ros.sim.reader import TOUCH_PREFIX, StateReader, joint_ids
from qrher_ros.sim.stock import make_stock
from qrher_ros.tasks.task import MJCF_PREFIX, Task

# The base never moves, and these links only turn or rise in place on it, clear of each other.
_FETCH_TRUNK = ("base", "estop", "laser", "torso_fixed", "torso_lift", "shoulder_pan")
_FETCH_HEAD = ("head_pan", "head_tilt")
_FETCH_CAMERAS = ("head_camera_link", "gripper_camera_link", "external_camera_body_0")


class Scene:
    """The model, and the state from which Gymnasium resets it."""

    def __init__(self, task: Task) -> None:
        stock = make_stock(task)
        spec = mujoco.MjSpec.from_file(stock.fullpath)
        _drop_unused(spec, task)
        (_trim_fetch if task.moves_tool else _trim_hand)(spec)
        self.model = model = spec.compile()
        model.eq_data[:] = stock.model.eq_data  # Gymnasium moves the weld after loading

        self.substeps: int = stock.n_substeps
        self.home_qpos, self.home_qvel = stock.initial_qpos, stock.initial_qvel
        self.home = StateReader.of_data(task, stock.model, stock.data)()

        driven = list(model.actuator_trnid[:, 0])
        commanded = joint_ids(model, task.commanded_joints)
        self.actuators = np.array([driven.index(joint) for joint in commanded], dtype=int)
        self.limits = model.actuator_ctrlrange[self.actuators]


def _drop_unused(spec: mujoco.MjSpec, task: Task) -> None:
    for geom in spec.geoms:
        gives_mass = geom.parent.name in (task.object_name, "target")
        if not (geom.contype or geom.conaffinity or gives_mass):
            spec.delete(geom)
    for sensor in spec.sensors:
        if not sensor.name.startswith(TOUCH_PREFIX):
            spec.delete(sensor)


def _trim_fetch(spec: mujoco.MjSpec) -> None:
    for name in _FETCH_CAMERAS:
        spec.delete(spec.body(MJCF_PREFIX + name))
    apart = [f"{MJCF_PREFIX}{link}_link" for link in _FETCH_TRUNK + _FETCH_HEAD] + ["table0"]
    excluded = [{pair.bodyname1, pair.bodyname2} for pair in spec.excludes]
    for first, second in combinations(apart, 2):
        if {first, second} not in excluded:
            spec.add_exclude(bodyname1=first, bodyname2=second)


def _trim_hand(spec: mujoco.MjSpec) -> None:
    # Tendons only limit motion. Those that couple the finger joints act, and the thumb base's
    # limit lies just past the joint's own; the other limits are far outside the joints' ranges.
    for tendon in spec.tendons:
        if not (tendon.name.endswith("J1c") or "THJ4" in tendon.name):
            spec.delete(tendon)
