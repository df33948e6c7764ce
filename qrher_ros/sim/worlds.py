"""What the two physics back ends share: from an action to the next observation."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from qrher_ros.sim.reader import StateReader, joint_ids
from qrher_ros.sim.scene import Scene
from qrher_ros.tasks.arrays import Array, like
from qrher_ros.tasks.problem import Observation
from qrher_ros.tasks.task import Command, Task

# Gymnasium adds this to the wrist's quaternion; normalised, it pulls the tool to point down.
_POINT_DOWN = (1.0, 0.0, 1.0, 0.0)


class RobotWorlds(ABC):
    """Many worlds of one task. `state`, `goal` and `qpos` describe the present moment."""

    goal: Array

    def __init__(self, task: Task, scene: Scene, bind: Callable[[str], Array]) -> None:
        """`bind` gives a live [worlds, ...] view of the `MjData` field of that name."""
        self.task, self.scene, model = task, scene, scene.model
        self._read = StateReader(task, model, bind)
        self.qpos, self.qvel, self.ctrl = bind("qpos"), bind("qvel"), bind("ctrl")
        self.count = len(self.qpos)
        self._held = like(self.qpos, model.jnt_qposadr[joint_ids(model, task.held_joints)])
        self._zero = like(self.qpos, 0.0)  # a Python number would be copied over, and waited for
        self._actuators = like(self.qpos, scene.actuators)
        self._limits, self._point_down = like(self.qpos, scene.limits), like(self.qpos, _POINT_DOWN)
        if task.moves_tool:
            self._mocap_pos, self._mocap_quat = bind("mocap_pos"), bind("mocap_quat")
        self.state = self._read()

    def step(self, action: Array) -> Observation:
        """Apply actions [worlds, action_size] for one control period."""
        self.execute(self.task.command(self.state, action.clip(-1, 1), self._limits))
        return self.observe()

    def execute(self, command: Command) -> None:
        """Follow a command for one control period."""
        self._send(command)
        self._advance()
        if len(self._held):
            self.qpos[:, self._held] = self._zero
            self._refresh_kinematics()
        self.state = self._read()

    def observe(self) -> Observation:
        """What Gymnasium would return now."""
        return Observation(*self.task.observe(self.state), self.goal)

    def _send(self, command: Command) -> None:
        self.ctrl[:, self._actuators] = command.joint_targets
        if self.task.moves_tool:
            self._mocap_pos[:, 0] = self.state.wrist_pose[:, :3] + command.tool_step
            self._mocap_quat[:, 0] = self.state.wrist_pose[:, 3:] + self._point_down

    @abstractmethod
    def _advance(self) -> None:
        """Take the physics substeps of one control period."""

    @abstractmethod
    def _refresh_kinematics(self) -> None:
        """Bring poses up to date with `qpos`, without contacts and solver."""
