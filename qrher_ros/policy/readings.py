"""The latest of what a robot has reported, and whether it can be trusted."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qrher_ros.tasks import rotations
from qrher_ros.tasks.arrays import Array, join, length

FRAME = "world"


class Fault(Exception):  # noqa: N818
    """A reason not to move. The message names the input."""


class Moment(NamedTuple):
    """When a reading was taken, in seconds."""

    stamp: float  # on the sender's clock, for velocities and pacing
    taken: float  # on the controller's steady clock, for freshness


NEVER = Moment(-math.inf, -math.inf)


class Joints:
    """Joint readings, merged by name from any number of messages."""

    def __init__(self, names: Sequence[str], timeout: float) -> None:
        self._names, self._timeout = np.array(names), timeout
        self._index = {name: i for i, name in enumerate(names)}
        self.last_finite = np.full(len(names), math.nan)
        self._position, self._velocity = self.last_finite.copy(), np.zeros(len(names))
        self._moments = [NEVER] * len(names)

    def update(
        self, names: Sequence[str], position: Sequence[float], velocity: Sequence[float], at: Moment
    ) -> bool:
        """Take a message in, and say whether it had any of our joints.

        A velocity that is absent or NaN is estimated from the previous position.
        """
        if len(position) != len(names):
            position = [math.nan] * len(names)
        if len(velocity) != len(names):
            velocity = [math.nan] * len(names)
        relevant = False
        for name, where, speed in zip(names, position, velocity, strict=True):
            if (i := self._index.get(name)) is None:
                continue
            relevant = True
            if math.isfinite(where):
                if math.isnan(speed):
                    elapsed, moved = at.stamp - self._moments[i].stamp, where - self._position[i]
                    known = 0 < elapsed <= self._timeout and math.isfinite(moved)
                    speed = moved / elapsed if known else 0.0
                self.last_finite[i] = where
            self._position[i], self._velocity[i], self._moments[i] = where, speed, at
        return relevant

    def read(self, now: float) -> tuple[Array, Array]:
        """Positions and velocities, or a `Fault` that lists the joints to blame."""
        age = now - np.array([moment.taken for moment in self._moments])
        for bad, problem in (
            (np.isinf(age), "is missing"),
            (age > self._timeout, f"is older than {self._timeout} s for"),
            (
                ~(np.isfinite(self._position) & np.isfinite(self._velocity)),
                "has no finite value for",
            ),
        ):
            if bad.any():
                raise Fault(f"joint_states {problem} {', '.join(self._names[bad])}")
        return self._position, self._velocity


class Latest:
    """The last vector that came on one topic. A bad one displaces the good one before it."""

    def __init__(self, topic: str, size: int, timeout: float = math.inf) -> None:
        self._topic, self._size, self._timeout = topic, size, timeout
        self._value: Array = None
        self._problem = "is missing"
        self.at = NEVER

    def update(self, values: Sequence[float], frame: str, at: Moment) -> None:
        """Take a message in. Seven values are a pose, with a wxyz quaternion."""
        self._value, self.at = np.array(values, dtype=float), at
        if frame != FRAME:
            self._problem = f"is in frame {frame!r}, not {FRAME!r}"
        elif len(values) != self._size:
            self._problem = f"has {len(values)} coordinates, not {self._size}"
        elif not np.isfinite(self._value).all():
            self._problem = "is not finite"
        elif self._size == 7 and not 0.5 < (norm := math.hypot(*values[3:])) < 2:
            self._problem = f"has a quaternion of length {norm:.3g}, not 1"
        else:
            self._problem = ""
            if self._size == 7:
                self._value[3:] = _canonical(self._value[3:])

    def fresh(self, now: float) -> bool:
        """Whether a message came recently enough."""
        return now - self.at.taken <= self._timeout

    def read(self, now: float) -> Array:
        """The vector, or a `Fault`."""
        if self._problem:
            raise Fault(f"{self._topic} {self._problem}")
        if not self.fresh(now):
            raise Fault(f"{self._topic} is older than {self._timeout} s")
        return self._value


class TrackedObject:
    """An object's pose, and its twist: the reported one if that is fresh, else an estimate."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._pose = Latest("object_pose", 7, timeout)
        self._previous_pose = Latest("object_pose", 7, timeout)
        self.twist = Latest("object_twist", 6, timeout)

    def update_pose(self, pose: Sequence[float], frame: str, at: Moment) -> None:
        """Take in position and wxyz."""
        self._pose, self._previous_pose = self._previous_pose, self._pose
        self._pose.update(pose, frame, at)

    def read(self, now: float) -> tuple[Array, Array]:
        """The pose and the twist in the world frame, or a `Fault`."""
        pose = self._pose.read(now)
        return pose, self.twist.read(now) if self.twist.fresh(now) else self._differenced(pose)

    def _differenced(self, pose: Array) -> Array:
        elapsed = self._pose.at.stamp - self._previous_pose.at.stamp
        try:
            before = self._previous_pose.read(self._pose.at.taken)
        except Fault:
            return np.zeros(6)
        if elapsed <= 0:
            return np.zeros(6)
        turn = _canonical(rotations.multiply(pose[3:], rotations.conjugate(before[3:])))
        half_angle = math.atan2(length(turn[1:]), turn[0])
        return join(pose[:3] - before[:3], 2 * turn[1:] / np.sinc(half_angle / math.pi)) / elapsed


def _canonical(quaternion: Array) -> Array:
    """Unit length, with the first non-zero term positive: trackers pick a sign at will."""
    leading = quaternion[np.flatnonzero(quaternion)[0]]
    return quaternion / math.copysign(length(quaternion), leading) + 0.0  # no negative zeros
