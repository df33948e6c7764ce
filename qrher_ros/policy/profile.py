"""A robot's profile: its names, frames, limits and topics. docs/robot.md describes each key."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import AfterValidator, Field, model_validator

from qrher_ros.errors import UserError, unknown
from qrher_ros.tasks.catalog import find_task
from qrher_ros.tasks.task import Task
from qrher_ros.validate import Section, checked_file

SHIPPED = Path(__file__).parents[1] / "robots"
TABLE_TOP = 0.40  # m, in the world of the Fetch tasks

Number = Annotated[float, Field(strict=True)]  # or `true` would pass for 1
Positive = Annotated[Number, Field(gt=0)]
Vector = tuple[Number, Number, Number]
Name = Annotated[str, Field(min_length=1)]
Input = Literal["joint_states", "tool_pose", "goal", "goal_points", "object_pose", "object_twist"]

TOOL_OUTPUTS = ("TwistStamped", "PoseStamped")


def _ascending(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError(f"must be [low, high]; got {list(ends)}")
    return ends


Range = Annotated[tuple[Number, Number], AfterValidator(_ascending)]


class Placement(Section):
    """A frame's pose in another, as in a URDF: metres, and radians about the fixed x, y and z."""

    xyz: Vector = (0, 0, 0)
    rpy: Vector = (0, 0, 0)


class Mount(Placement):
    """Where the robot's frame is in the task's world, or on a body of the task's robot."""

    parent: Literal["world", "base_link", "forearm"] = "world"


class Workspace(Section):
    """A box in the robot's frame, in metres."""

    x: Range
    y: Range
    z: Range


class Joint(Section):
    """The robot's counterpart of a joint of the task. `range` is in the robot's own sign."""

    name: Name
    sign: Literal[1, -1] = 1
    range: Range | None = None
    speed: Positive | None = None
    follows: Name | None = None  # the task's joint whose set point this one is sent as well

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


class Output(Section):
    """One command topic. `joints` are the robot's names, in the order in which they are sent."""

    type: Literal[
        "TwistStamped",
        "PoseStamped",
        "JointTrajectory",
        "Float64MultiArray",
        "JointState",
        "GripperWidth",
    ]
    topic: Name
    joints: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _check_joints(self) -> "Output":
        if self.type == "Float64MultiArray" and not self.joints:
            raise ValueError("a Float64MultiArray carries no names, so list its joints in order")
        if self.joints and self.type in (*TOOL_OUTPUTS, "GripperWidth"):
            raise ValueError(f"a {self.type} takes no joints")
        _refuse_repeats("joint", list(self.joints))
        return self


class Manipulator(Section):
    """What arms and hands share."""

    joints: dict[str, Joint] = {}
    joint_speed: Positive
    workspace: Workspace | None = None
    outputs: tuple[Output, ...]

    def joint(self, name: str) -> Joint:
        """The counterpart of a task's joint, which by default has the same name."""
        return self.joints.get(name) or Joint(name=name)

    def driven(self, task: Task) -> dict[str, str]:
        """The task's joints that get set points, each with the one whose set point it gets."""
        leaders = {name: self.joint(name).follows or name for name in task.joint_names}
        return {name: leader for name, leader in leaders.items() if leader in task.commanded_joints}

    def _check_names(self, task: Task) -> None:
        for name, joint in self.joints.items():
            if name not in task.joint_names:
                raise ValueError(unknown("joint", name, task.joint_names))
            if joint.follows and name in task.commanded_joints:
                raise ValueError(f"the policy commands {name}, so it cannot follow another joint")
            if joint.follows and joint.follows not in task.commanded_joints:
                raise ValueError(unknown("joint to follow", joint.follows, task.commanded_joints))
        driven = [self.joint(name).name for name in self.driven(task)]
        for output in self.outputs:
            for name in output.joints:
                if name not in driven:
                    raise ValueError(unknown(f"joint of {output.topic}", name, driven))
        _refuse_repeats("topic", [output.topic for output in self.outputs])


class Arm(Manipulator):
    """A robot for the Fetch tasks. The only joints that are commanded are its fingers."""

    measured_by: Literal["joint_states", "tool_pose"]
    tool_offset: Vector = (0, 0, 0)  # m, from the tool's frame to the grip point, in that frame
    tool_speed: Positive = 0.1  # m/s
    joint_speed: Positive = 0.025  # m/s, of each finger
    workspace: Workspace
    push_height: Positive = 0.03  # m above the table, for the grip point
    max_turn: Positive = 0.3  # rad by which the tool may turn from how it started

    def ceiling(self, task: Task) -> float:
        """How high in the task's world the grip point may go, whatever the workspace.

        Pushing policies learn to press on top of the object and drag it. The simulated arm
        yields to that, and a stiff one jams, so the tool is kept too low to get on top.
        """
        pushes = task.object_name and not task.commanded_joints
        return TABLE_TOP + self.push_height if pushes else math.inf

    @model_validator(mode="after")
    def _check(self) -> "Arm":
        self._check_names(find_task("FetchPickAndPlace"))
        if not any(output.type in TOOL_OUTPUTS for output in self.outputs):
            raise ValueError("an arm needs a TwistStamped or PoseStamped output")
        return self


class Hand(Manipulator):
    """A robot for the Shadow Hand's tasks."""

    joint_speed: Positive = 0.5  # rad/s

    @model_validator(mode="after")
    def _check(self) -> "Hand":
        task = find_task("HandReach")
        self._check_names(task)
        _refuse_repeats("joint", [self.joint(name).name for name in task.joint_names])
        for output in self.outputs:
            if output.type in (*TOOL_OUTPUTS, "GripperWidth"):
                raise ValueError(f"a hand has no {output.type} output")
        return self


class Profile(Section):
    """One robot. Whatever is left out takes the cautious value."""

    simulated: pydantic.StrictBool = False
    frame: Name
    mount: Mount
    other_frames: dict[Name, Placement] = {}  # in `frame`
    topics: dict[Input, Name] = {}
    ease_in: Annotated[Number, Field(ge=0)] = 1.0  # s
    arm: Arm | None = None
    hand: Hand | None = None

    @model_validator(mode="after")
    def _check(self) -> "Profile":
        if not (self.arm or self.hand):
            raise ValueError("a profile needs an arm or a hand")
        if self.frame in self.other_frames:
            raise ValueError(f"other_frames repeats the frame {self.frame!r}")
        for robot, foreign in ((self.arm, "forearm"), (self.hand, "base_link")):
            if robot and self.mount.parent == foreign:
                raise ValueError(f"this robot's tasks have no {foreign} to be the mount's parent")
        return self

    @classmethod
    def load(cls, robot: str | Path) -> "Profile":
        """Read a file, or the shipped profile of this name."""
        shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}
        path = shipped.get(str(robot), Path(robot).expanduser())
        if not path.is_file():
            raise UserError(f"{unknown('robot', str(robot), shipped)}, or give a profile's path")
        return checked_file(cls, path)

    def robot_for(self, task: Task) -> Manipulator:
        """The arm or the hand, if it can be sent all that the task commands."""
        kind, robot = ("arm", self.arm) if task.moves_tool else ("hand", self.hand)
        if robot is None:
            raise UserError(f"{task.name} needs a profile with the section '{kind}'")
        joints = [robot.joint(name) for name in task.commanded_joints]
        outputs = [output for output in robot.outputs if output.type not in TOOL_OUTPUTS]
        for joint in joints:
            if not any(joint.name in output.joints or not output.joints for output in outputs):
                raise UserError(f"{task.name} commands {joint.name}, which no output carries")
            if task.moves_tool and not (joint.range or self.simulated):
                # The task's own set points reach four times as far as its fingers open.
                raise UserError(f"{task.name} needs the range of {joint.name} in the profile")
        return robot


def _refuse_repeats(kind: str, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"the {kind} {name!r} is given twice")
