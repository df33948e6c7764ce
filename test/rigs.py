"""A controller with a hand-wound clock, and robots' readings to feed it."""

import numpy as np

from qrher_ros.policy.controller import Controller
from qrher_ros.policy.profile import Profile
from qrher_ros.policy.readings import Moment
from qrher_ros.policy.runtime import Policy
from qrher_ros.sim.batch import BatchedWorlds

EVERYTHING = ("goal", "object_pose", "object_twist", "joint_states", "tool_pose")


class Rig:
    """Reports a simulated world as the robot of a profile would."""

    def __init__(self, model, robot="sim", max_steps=0.0, **changes):
        self.steady, self.offset = 0.0, 100.0
        self.profile = Profile.load(robot).model_copy(update=changes)
        self.controller = Controller(
            Policy.load(model), self.profile, 0.2, lambda: Moment(self.time, self.steady), max_steps
        )
        self.task, self.inputs = self.controller.task, self.controller.inputs
        self.rng, self.worlds = np.random.default_rng(0), BatchedWorlds(self.task, 1)
        self.worlds.reset(self.rng)
        if self.task.moves_tool:  # Gymnasium puts some goals inside the table
            self.worlds.goal[0, 2] = 0.425
        self.controller.activate()

    @property
    def time(self):
        return self.steady + self.offset

    def shake(self):
        return self.worlds.step(self.rng.uniform(-1, 1, (1, self.task.action_size)))

    def readings(self):
        """The arguments of each input's `update`, less the moment."""
        state, frame, name = self.worlds.state, self.inputs.frame, self.profile.frame
        joints = [self.inputs.robot.joint(joint) for joint in self.task.joint_names]
        signs = [joint.sign for joint in joints]

        def local(values):
            if len(values) == 7:
                return [*local(values[:3]), *frame.quaternion_from_world(values[3:])]
            return list(frame.point_from_world(values.reshape(-1, 3)).ravel())

        found = {
            "goal": [local(self.worlds.goal[0]), name],
            "joint_states": [
                [joint.name for joint in joints],
                list(state.joint_position[0] * signs),
                list(state.joint_velocity[0] * signs),
            ],
        }
        if self.inputs.trigger == "tool_pose":
            found["tool_pose"] = [local(np.r_[state.points[0], state.wrist_pose[0, 3:]]), name]
        if self.task.object_name:
            twist = frame.vector_from_world(state.object_twist.reshape(2, 3)).ravel()
            found["object_pose"] = [local(state.object_pose[0]), name]
            found["object_twist"] = [list(twist), name]
        return {topic: found[topic] for topic in EVERYTHING if topic in found}

    def send(self, topic, *arguments, stamp=None):
        """Deliver one message as the node does, and return the motion that it causes."""
        inputs = self.inputs
        readings = inputs.goal, inputs.object, inputs.object_twist, inputs.joints, inputs.tool
        at = self.controller.moment(self.time if stamp is None else stamp)
        news = readings[EVERYTHING.index(topic)].update(*arguments, at)
        return self.controller.step(at) if news and topic == inputs.trigger else None

    def tick(self, without=(), seconds=0.04, **replaced):
        """Let time pass, and send every input."""
        self.steady += seconds
        messages = self.readings() | replaced
        return [self.send(k, *v) for k, v in messages.items() if k not in without][-1]


def is_command(motion):
    return motion is not None and motion.decision is not None


def is_stop(motion):
    return motion is not None and motion.decision is None
