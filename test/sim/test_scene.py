from itertools import product

import mujoco
import numpy as np
import pytest

from qrher_ros.sim.scene import Scene
from qrher_ros.sim.stock import make_stock
from qrher_ros.tasks.catalog import find_task


def touching(model, data):
    mujoco.mj_fwdPosition(model, data)
    return {frozenset(model.body(b).name for b in model.geom_bodyid[g]) for g in data.contact.geom}


@pytest.mark.parametrize("name", ["FetchPush", "FetchSlide"])
def test_no_dropped_pair_can_touch_anywhere_in_its_joints_ranges(name):
    task = find_task(name)
    stock, model = make_stock(task), Scene(task).model
    data = mujoco.MjData(model)
    names = "torso_lift", "head_pan", "head_tilt", "shoulder_pan"
    joints = [model.joint(f"robot0:{name}_joint") for name in names]
    for angles in product(*(np.linspace(*joint.range, 7) for joint in joints)):
        stock.data.qpos[[joint.qposadr[0] for joint in joints]] = angles
        data.qpos[:] = stock.data.qpos
        assert touching(model, data) == touching(stock.model, stock.data)
