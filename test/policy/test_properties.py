"""Seeded, arbitrary sequences of messages, clocks and transitions, judged by a second ledger."""

import math
from collections import Counter

import numpy as np
import pytest
from rigs import Rig, is_command, is_stop

EVENTS = 1000
TIMEOUT, PERIOD, ROUNDING = 0.2, 0.04, 1e-9
NONSENSE = (np.nan, np.inf, -np.inf, 1e300)


class Ledger:
    """Knows which messages were spoilt and when each was true, without asking the controller."""

    def __init__(self, rig):
        self.rig, self.robot, self.hardware = rig, rig.inputs.robot, not rig.profile.simulated
        names = rig.task.commanded_joints if rig.inputs.trigger == "tool_pose" else None
        names = rig.task.joint_names if names is None else names
        self.needed = [self.robot.joint(name).name for name in names]
        self.needed += [topic for topic in ("tool_pose", "object_pose") if topic in rig.readings()]
        self.heard, self.active, self.latched = {}, True, False
        self.last = self.started = None
        self.counts = Counter()

    def note(self, key, sound, stamp):
        rig, stamp = self.rig, stamp or self.rig.time
        if key != "goal" and 0 < self.heard.get(key, (0, 0, -math.inf))[2] - stamp < 0.5:
            return False  # overtaken
        future = self.hardware and stamp - rig.time > TIMEOUT and key != "goal"
        self.heard[key] = sound and not future, rig.steady - max(0, rig.time - stamp), stamp
        return True

    def all_good(self):
        def good(key):
            sound, taken, _ = self.heard.get(key, (False, 0, 0))
            return sound and (key == "goal" or self.rig.steady - taken <= TIMEOUT + ROUNDING)

        return all(map(good, [*self.needed, "goal"]))

    def judge(self, motion, asked=False):
        if is_stop(motion):
            assert self.last, "a stop is sent once"
            assert motion.tool is None or not any(motion.tool.velocity)
            self.latched |= self.hardware and not asked
            self.last = None
        elif motion:
            assert self.active
            assert not self.latched
            assert self.all_good()
            self.started = self.started if self.last else self.rig.time
            if motion.tool:
                self._judge_tool(motion)
            if motion.joints is not None:
                self._judge_joints(motion.joints)
            self.last = motion, self.rig.time
        self.counts["command" if is_command(motion) else "stop" if motion else "none"] += 1

    def _share(self):
        ease_in = self.rig.profile.ease_in
        return min(1, (self.rig.time - self.started + PERIOD) / ease_in) if ease_in else 1

    def _judge_tool(self, motion):
        rig, velocity, box = self.rig, np.array(motion.tool.velocity), self.robot.workspace
        assert np.linalg.norm(velocity) <= self._share() * self.robot.tool_speed + ROUNDING
        grip = rig.inputs.frame.point_from_world(motion.decision.seen.observation[0, :3])
        low, high = np.array([box.x, box.y, box.z]).T
        later = grip + 0.2 * velocity
        assert (later >= np.minimum(low, grip) - ROUNDING).all()
        assert (later <= np.maximum(high, grip) + ROUNDING).all()
        if rig.task.name == "FetchPush" and self.hardware:
            assert later[2] <= max(0.43 - rig.inputs.frame.origin[2], grip[2]) + ROUNDING
        assert np.isfinite(motion.tool.pose).all()

    def _judge_joints(self, set_points):
        assert np.isfinite(set_points).all()
        if not self.hardware:
            return
        by_name = {joint.name: joint for joint in self.robot.joints.values()}
        joints = [by_name[name] for name in self.rig.controller.joints.names]
        low, high = np.array([joint.range for joint in joints]).T
        assert ((low <= set_points) & (set_points <= high)).all()
        if self.last:
            speeds = np.array([joint.speed or self.robot.joint_speed for joint in joints])
            reach = self._share() * speeds * min(PERIOD, self.rig.time - self.last[1])
            assert (abs(set_points - self.last[0].joints) <= reach + ROUNDING).all()


def spoil(rng, values, frame):
    values, how = list(values), rng.integers(4)
    if how == 0:
        return values, rng.choice(["", "map", frame.upper()])
    if how == 1:
        return values[:-1], frame
    if how == 2 and len(values) == 7:
        return [*values[:3], 0, 0, 0, 0], frame
    values[rng.integers(len(values))] = rng.choice(NONSENSE)
    return values, frame


def deliver(rig, ledger, rng, topic, message):
    skew = rng.choice([0, -0.03, -0.15, -0.3, -7, 0.1, 0.4], p=[0.94] + [0.01] * 6)
    stamp, sound = (rig.time + skew) * (rng.random() > 0.05), rng.random() > 0.01
    if topic == "joint_states":
        part = rng.permutation(len(message[0]))[: None if rng.random() < 0.8 else 2]
        names, position, velocity = ([column[i] for i in part] for column in message)
        if not sound:
            position[0] = rng.choice(NONSENSE)
        message = names, position, rng.choice([velocity, [np.nan] * len(part)])[: rng.choice(30)]
        for name in names:
            ledger.note(name, sound or name != names[0], stamp)
    else:
        if topic == "tool_pose":  # anywhere, up to and beyond the walls
            message[0][:3] = rng.uniform([0.21, -0.34, 0], [0.79, 0.34, rig.highest])
        message = message if sound else spoil(rng, *message)
        ledger.note(topic, sound, stamp)
    ledger.judge(rig.send(topic, *message, stamp=stamp))


@pytest.mark.parametrize(
    ("model", "robot"),
    [
        ("FetchPickAndPlace", "sim"),
        ("FetchReach", "fetch"),
        ("FetchPush", "ur_servo"),
        ("FetchPickAndPlace", "franka_servo"),
        ("HandManipulateBlockRotateZ", "shadow_hand"),
    ],
)
def test_no_command_breaks_a_limit_or_follows_a_bad_input(model, robot):
    rig, rng = Rig(model, robot), np.random.default_rng(len(robot))
    rig.highest = 0.05 if model == "FetchPush" else 0.54
    ledger, controller = Ledger(rig), rig.controller
    for _ in range(EVENTS):
        rig.steady += rng.choice([0, 0.001, 0.02, 0.04, 0.3], p=[0.1, 0.1, 0.3, 0.49, 0.01])
        chance = rng.random()
        if chance < 0.005:
            rig.offset += rng.choice([-50, -0.5, 1, 50]) if rig.offset > 60 else 50
            ledger.heard.clear()
        elif chance < 0.01:
            ledger.judge(controller.deactivate(), asked=True)
            ledger.active = False
        elif chance < 0.015:
            ledger.judge(controller.pause(), asked=True)
        elif chance < 0.2 and (controller.fault or not ledger.active):
            (controller.resume if ledger.active else controller.activate)()
            ledger.active, ledger.latched, ledger.heard = True, False, {}

        for topic, message in rig.readings().items():
            if rng.random() < 0.9:
                deliver(rig, ledger, rng, topic, message)
        ledger.judge(controller.watch())
        assert not ledger.last or (ledger.active and ledger.all_good()), "it was not stopped"
    assert ledger.counts["command"] > EVENTS / 10
    assert ledger.counts["stop"] > EVENTS / 100
