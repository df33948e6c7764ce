"""MuJoCo Menagerie's UR5e at a table, behind the topics of its driver and of MoveIt Servo.

It shares no frame arithmetic with the server, so that a mistake there shows.
"""

from pathlib import Path

import mujoco
import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from std_msgs.msg import Header

from qrher_ros.nodes import messages
from qrher_ros.nodes.messages import READINGS, RELIABLE
from qrher_ros.sim.scene import Scene
from qrher_ros.tasks.task import CONTROL_PERIOD, Task

BASE = np.array([0.85, 0.75, 0.40])  # m: base_link in the task's world, on the table's top
LOWEST = 0.021  # m above the table, for the grip point and for goals
COMMAND_TIMEOUT = 0.1  # s, Servo's default
JOINT_SPEED = np.pi  # rad/s, the UR5e's limit
LEAD = 0.01  # rad by which a set point may be ahead of its joint
_ELBOW_UP = np.array([2.9, -1.57, 1.57, -1.57, -1.57, 0])
_DOWN = np.array([0.0, 1.0, 0.0, 0.0])


def _at_table(ur5e: Path) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(ur5e))
    for visual in (*(geom for geom in spec.geoms if geom.meshname), *spec.meshes, *spec.keys):
        spec.delete(visual)
    for body in spec.bodies:
        body.gravcomp = 1  # as the arm's own controller has
    box, flange = mujoco.mjtGeom.mjGEOM_BOX, spec.site("attachment_site")
    # A rod with the section of the Fetch's closed fingers, and its grip point as near the end.
    tool = flange.parent.add_body(pos=flange.pos, quat=flange.quat, gravcomp=1)
    tool.add_geom(type=box, size=[0.0135, 0.014, 0.06], pos=[0, 0, 0.06], mass=0.2)
    tool.add_site(name="tcp", pos=[0, 0, 0.1015])
    spec.worldbody.add_geom(type=box, size=[0.25, 0.35, 0.2], pos=[0.45, 0, -0.2])
    block = spec.worldbody.add_body(name="block")  # Gymnasium's
    block.add_freejoint()
    block.add_geom(type=box, size=[0.025] * 3, mass=2)
    return spec.compile()


class ServoDriver:
    """Follows twists in `base_link`, in m/s, and reports the TCP in `base` as UR's driver does."""

    def __init__(self, node: Node, task: Task, ur5e: Path) -> None:
        self._task, self._home, self._rng = task, Scene(task).home, np.random.default_rng(0)
        self._model = _at_table(ur5e)
        self._data = mujoco.MjData(self._model)
        self._tcp = self._data.site("tcp")
        self._tool, self._goal, self._object = (
            node.create_publisher(PoseStamped, topic, RELIABLE)
            for topic in ("/tcp_pose_broadcaster/pose", "goal", "object_pose")
        )
        node.create_subscription(
            TwistStamped, "/servo_node/delta_twist_cmds", self._on_twist, READINGS
        )
        self.answered = False

    def reset(self) -> None:
        """Draw a start and a goal as Gymnasium does."""
        data, task = self._data, self._task
        mujoco.mj_resetData(self._model, data)
        data.qpos[:6], data.qpos[6:9] = _ELBOW_UP, (0.25, 0.3, 0.025)
        if task.object_name:
            data.qpos[6:9] = task.sample_object(self._home, 1, self._rng)[0, :3] - BASE
        self._wanted = task.sample_goal(self._home, self._home, self._rng)[0] - BASE
        start, error, turn = _above_table(self._home.points[0] - BASE), np.zeros(6), np.zeros(4)
        for _ in range(60):
            mujoco.mj_forward(self._model, data)
            mujoco.mju_mat2Quat(turn, self._tcp.xmat)
            mujoco.mju_subQuat(error[3:], _DOWN, turn)
            error[:3], error[3:] = start - self._tcp.xpos, self._tcp.xmat.reshape(3, 3) @ error[3:]
            data.qpos[:6] += 0.3 * self._joint_velocity(error)
        self._set_point, self._twist, self._stamp = data.qpos[:6].copy(), np.zeros(6), 0.0

    def publish(self, time: float) -> None:
        """Report the goal, the block, and last the tool."""
        header, turn = messages.header_at(time, "base_link"), np.zeros(4)
        # Gymnasium puts some of FetchReach's goals inside the table. They are scored there.
        _send(self._goal, header, _above_table(self._wanted))
        _send(self._object, header, self._data.qpos[6:])
        half_turn = np.diag([-1.0, -1.0, 1.0])
        mujoco.mju_mat2Quat(turn, (half_turn @ self._tcp.xmat.reshape(3, 3)).ravel())
        pose = np.concatenate([half_turn @ self._tcp.xpos, turn])
        _send(self._tool, messages.header_at(time, "base"), pose)

    def step(self, time: float) -> None:
        """Servo for one control period, from this time on."""
        model, data = self._model, self._data
        stiffness, damping = -model.actuator_biasprm[:, 1:3].T
        for i in range(round(CONTROL_PERIOD / model.opt.timestep)):
            fresh = time + i * model.opt.timestep - self._stamp < COMMAND_TIMEOUT
            velocity = self._joint_velocity(self._twist * fresh)
            velocity /= max(1, np.abs(velocity).max() / JOINT_SPEED)
            # Servo starts from the measured joints, so a blocked arm does not wind up.
            lead = self._set_point + velocity * model.opt.timestep - data.qpos[:6]
            self._set_point = data.qpos[:6] + lead.clip(-LEAD, LEAD)
            data.ctrl = self._set_point + velocity * damping / stiffness  # with feed-forward
            mujoco.mj_step(model, data)

    def at_goal(self) -> bool:
        """By Gymnasium's rule."""
        achieved = self._data.qpos[6:9] if self._task.object_name else self._tcp.xpos
        return bool(self._task.success(achieved, self._wanted))

    def _joint_velocity(self, twist: np.ndarray) -> np.ndarray:
        jacobian = np.zeros((6, self._model.nv))
        mujoco.mj_jacSite(self._model, self._data, jacobian[:3], jacobian[3:], self._tcp.id)
        return np.linalg.solve(jacobian[:, :6], twist)

    def _on_twist(self, message: TwistStamped) -> None:
        if message.header.frame_id == "base_link":
            self._twist = np.array(messages.twist_values(message))
            self._stamp, self.answered = messages.seconds(message.header.stamp), True


def _above_table(point: np.ndarray) -> np.ndarray:
    return np.maximum(point, [-np.inf, -np.inf, LOWEST])


def _send(publisher: Publisher, header: Header, values: np.ndarray) -> None:
    publisher.publish(PoseStamped(header=header, pose=messages.pose_message(values.tolist())))
