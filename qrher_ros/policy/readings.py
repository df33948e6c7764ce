"""The latest of what a robot has reported, and whether it can be trusted."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from qrher_ros.policy.profile import Joint
from qrher_ros.tasks import rotations
from qrher_ros.tasks.arrays import Array, join

CLOCK_JUMP = 0.5  # s: a stamp that goes back by less is a late message, by more a new clock
SHORTEST_SPAN = 0.015  # s over which positions are differenced, or noise would swamp velocity
RANGE_MARGIN = 0.25  # the share of its range by which a joint may read outside it
LARGEST = 1e6  # in SI units; no reading is larger, and the policy's float32 would overflow


class Fault(Exception):  # noqa: N818
    """A reason not to move. The message names the input."""


class Moment(NamedTuple):
    """When a reading was taken, in seconds."""

    stamp: float  # on the robot's clock, for velocities and pacing
    taken: float  # on the controller's steady clock, for freshness; infinite if in the future


NEVER = Moment(-math.inf, -math.inf)


class Joints:
    """Joint readings, merged by name from any number of messages, and given the task's signs."""

    def __init__(self, joints: Sequence[Joint], timeout: float) -> None:
        self._joints, self._timeout = joints, timeout
        # Both of a task's fingers may be one joint of the robot.
        self._places: dict[str, list[tuple[int, int]]] = {}
        for i, joint in enumerate(joints):
            self._places.setdefault(joint.name, []).append((i, joint.sign))
        self._plausible = [_plausible(joint) for joint in joints]
        self.forget()

    def forget(self) -> None:
        """Go back to having heard nothing."""
        count = len(self._joints)
        self._position, self._velocity = [math.nan] * count, [0.0] * count
        self._stamps, self._taken = [-math.inf] * count, [-math.inf] * count
        self._anchors = [(-math.inf, math.nan, 0.0)] * count  # stamp, position, estimate
        self._problems: dict[int, str] = {}

    def update(
        self, names: Sequence[str], position: Sequence[float], velocity: Sequence[float], at: Moment
    ) -> bool:
        """Take a message in, and say whether it had news of our joints.

        A velocity that is absent or NaN is estimated from an earlier position.
        """
        if len(position) != len(names):
            position = [math.nan] * len(names)
        if len(velocity) != len(names):
            velocity = [math.nan] * len(names)
        (stamp, taken), news = at, False
        for name, where, speed in zip(names, position, velocity, strict=True):
            for i, sign in self._places.get(name, ()):
                if 0 < self._stamps[i] - stamp < CLOCK_JUMP:
                    continue
                news, self._stamps[i], self._taken[i] = True, stamp, taken
                low, high = self._plausible[i]
                if low <= where <= high and not abs(speed) > LARGEST:
                    known = self._estimate(i, where, stamp) if math.isnan(speed) else speed
                    self._position[i], self._velocity[i] = sign * where, sign * known
                    self._problems.pop(i, None)
                elif math.isfinite(where) and not math.isinf(speed):
                    self._problems[i] = "is far out of range for"
                else:
                    self._problems[i] = "has no finite value for"
        return news

    def read(self, now: float) -> tuple[list[float], list[float]]:
        """Positions and velocities, or a `Fault` that lists the joints to blame."""
        oldest, newest = min(self._taken, default=now), max(self._taken, default=now)
        if now - oldest <= self._timeout and newest < math.inf and not self._problems:
            return self._position, self._velocity
        blamed: dict[str, list[str]] = {}
        for i, (joint, taken) in enumerate(zip(self._joints, self._taken, strict=True)):
            if lapse := _lapse(taken, now, self._timeout):
                problem = lapse if taken == -math.inf else f"{lapse} for"
                blamed.setdefault(problem, []).append(joint.name)
            elif i in self._problems:
                blamed.setdefault(self._problems[i], []).append(joint.name)
        raise Fault("; ".join(f"joint_states {k} {', '.join(v)}" for k, v in blamed.items()))

    def _estimate(self, i: int, where: float, stamp: float) -> float:
        then, there, estimate = self._anchors[i]
        elapsed = stamp - then
        if not 0 <= elapsed < SHORTEST_SPAN:
            estimate = (where - there) / elapsed if 0 < elapsed <= self._timeout else 0.0
            self._anchors[i] = stamp, where, estimate
        return estimate


Convert = Callable[[Sequence[float], str], Array]
"""From finite values and their frame to the world. Raises a `Fault` to follow the topic's name."""


class Latest:
    """The last vector that came on one topic. A bad one displaces the good one before it."""

    def __init__(self, topic: str, size: int, convert: Convert, timeout: float | None) -> None:
        """Without a `timeout`, a message keeps until the next, whatever its stamp."""
        self._topic, self._size, self._convert, self._timeout = topic, size, convert, timeout
        self.forget()

    def forget(self) -> None:
        """Go back to having heard nothing."""
        self.value: Array = None  # of the last message, if that was sound
        self._problem, self._at = "is missing", NEVER

    def update(self, values: Sequence[float], frame: str, at: Moment) -> bool:
        """Take a message in, unless a later one has overtaken it."""
        if self._timeout and 0 < self._at.stamp - at.stamp < CLOCK_JUMP:
            return False
        self.value, self._problem, self._at = None, "", at
        if len(values) != self._size:
            self._problem = f"has {len(values)} coordinates, not {self._size}"
        elif not math.hypot(*values) < LARGEST:
            self._problem = "is far too large" if np.isfinite(values).all() else "is not finite"
        else:
            try:
                self.value = self._convert(values, frame)
            except Fault as fault:
                self._problem = str(fault)
        return True

    def refuse(self, problem: str) -> Fault:
        """Count the last message as a bad one from now on."""
        self.value, self._problem = None, problem
        return Fault(f"{self._topic} {problem}")

    def heard(self, now: float) -> bool:
        """Whether a message came recently enough."""
        return now - self._at.taken <= (self._timeout or math.inf)

    def read(self, now: float) -> Array:
        """The vector, or a `Fault`."""
        problem = self._problem or (self._timeout and _lapse(self._at.taken, now, self._timeout))
        if problem:
            raise Fault(f"{self._topic} {problem}")
        return self.value


class Tracked(Latest):
    """A pose, and the twist that its recent history implies."""

    def __init__(self, topic: str, convert: Convert, timeout: float) -> None:
        super().__init__(topic, 7, convert, timeout)
        self._longest_span = timeout

    def forget(self) -> None:
        super().forget()
        self.twist = np.zeros(6)  # linear, then angular, in the world
        self._anchor: tuple[float, Array] = -math.inf, None

    def update(self, values: Sequence[float], frame: str, at: Moment) -> bool:
        news = super().update(values, frame, at)
        then, before = self._anchor
        elapsed = at.stamp - then
        if news and self.value is not None and not 0 <= elapsed < SHORTEST_SPAN:
            recent = 0 < elapsed <= self._longest_span
            self.twist = _displacement(before, self.value) / elapsed if recent else np.zeros(6)
            self._anchor = at.stamp, self.value
        return news


def canonical(quaternion: Array) -> Array:
    """Unit length, with the first non-zero term positive: trackers pick a sign at will."""
    terms = quaternion.tolist()
    leading = next(term for term in terms if term)
    return quaternion / math.copysign(math.hypot(*terms), leading) + 0.0  # no negative zeros


def _displacement(before: Array, after: Array) -> Array:
    """The translation, then the rotation vector, from one pose to another."""
    turn = canonical(rotations.multiply(after[3:], rotations.conjugate(before[3:])))
    sine = math.hypot(*turn[1:])
    return join(after[:3] - before[:3], turn[1:] * (2 * math.atan2(sine, turn[0]) / (sine or 1)))


def _lapse(taken: float, now: float, timeout: float) -> str:
    if taken == -math.inf:
        return "is missing"
    if taken == math.inf:
        return "is stamped in the future"
    return f"is older than {timeout} s" if now - taken > timeout else ""


def _plausible(joint: Joint) -> tuple[float, float]:
    """Further out than this, a reading has the wrong sign or unit."""
    if joint.range is None:
        return -LARGEST, LARGEST
    low, high = joint.range
    return low - RANGE_MARGIN * (high - low), high + RANGE_MARGIN * (high - low)
