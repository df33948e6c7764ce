"""Between a robot's frames and the task's world. Poses are a position, then wxyz."""

import math
from collections.abc import Sequence

import numpy as np

from qrher_ros.policy.profile import Placement, Profile
from qrher_ros.policy.readings import Fault, canonical
from qrher_ros.tasks import rotations
from qrher_ros.tasks.arrays import Array, join


class Frame:
    """A frame that is fixed in the world."""

    def __init__(self, pose: Array) -> None:
        self.origin, self.quaternion = pose[:3], pose[3:]
        # As matrices that multiply rows, which costs a tenth of what quaternion algebra does.
        self.axes = np.array(rotations.body_axes(self.quaternion))
        self._turn = rotations.multiply(self.quaternion, np.eye(4))

    def child(self, placement: Placement) -> "Frame":
        """The frame that is so placed in this one."""
        # Turns about fixed axes are the inverse of the opposite turns about moving ones.
        turn = rotations.conjugate(rotations.from_euler(-np.array(placement.rpy, dtype=float)))
        return Frame(self.pose_to_world([*placement.xyz, *turn]))

    def vectors_to_world(self, values: Sequence[float]) -> Array:
        """For any number of vectors, end to end."""
        return (np.array(values).reshape(-1, 3) @ self.axes).ravel()

    def points_to_world(self, values: Sequence[float]) -> Array:
        """For any number of points, end to end."""
        return (np.array(values).reshape(-1, 3) @ self.axes + self.origin).ravel()

    def pose_to_world(self, values: Sequence[float]) -> Array:
        """The result is the same for either sign of the quaternion."""
        if not 0.5 < (norm := math.hypot(*values[3:])) < 2:
            raise Fault(f"has a quaternion of length {norm:.3g}, not 1")
        pose = np.array(values)
        return join(pose[:3] @ self.axes + self.origin, canonical(pose[3:] @ self._turn))

    def vector_from_world(self, vector: Array) -> Array:
        """For one vector, or for rows of them."""
        return vector @ self.axes.T

    def point_from_world(self, point: Array) -> Array:
        """For one point, or for rows of them."""
        return (point - self.origin) @ self.axes.T

    def quaternion_from_world(self, quaternion: Array) -> Array:
        """For one orientation."""
        return quaternion @ self._turn.T


def frames_of(profile: Profile, parent_pose: Array) -> dict[str, Frame]:
    """The frames in which inputs may come, given the pose of the mount's parent in the world."""
    own = Frame(parent_pose).child(profile.mount)
    others = {name: own.child(placement) for name, placement in profile.other_frames.items()}
    return {profile.frame: own} | others
