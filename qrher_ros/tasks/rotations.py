"""Batched rotations. Quaternions are wxyz; Euler angles are intrinsic XYZ, in radians."""

import numpy as np

from qrher_ros.tasks.arrays import Array, columns, join, length, namespace, stack

_GIMBAL_LOCK = 4 * float(np.finfo(np.float64).eps)  # Gymnasium's threshold on cos(pitch)


def multiply(first: Array, second: Array) -> Array:
    """The Hamilton product."""
    a, b, c, d = columns(first)
    w, x, y, z = columns(second)
    return stack(
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def conjugate(quaternion: Array) -> Array:
    """The inverse of a unit quaternion."""
    return join(quaternion[..., :1], -quaternion[..., 1:])


def from_axis_angle(axis: Array, angle: Array) -> Array:
    """The turn by `angle` [...] about `axis` [..., 3], which need not have unit length."""
    xp = namespace(angle)
    half = angle[..., None] / 2
    return join(xp.cos(half), xp.sin(half) * axis / length(axis)[..., None])


def from_euler(angles: Array) -> Array:
    """The quaternion of Euler angles, with the sign that Gymnasium gives it."""
    xp = namespace(angles)
    cx, cy, cz = columns(xp.cos(angles / 2))
    sx, sy, sz = columns(xp.sin(angles / 2))
    return stack(
        cx * cy * cz - sx * sy * sz,
        sx * cy * cz + cx * sy * sz,
        cx * sy * cz - sx * cy * sz,
        cx * cy * sz + sx * sy * cz,
    )


def z_axis(quaternion: Array) -> Array:
    """Where the body's z axis points in the world."""
    w, x, y, z = columns(quaternion)
    return stack(2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y))


def body_axes(quaternion: Array) -> tuple[Array, Array, Array]:
    """The body's x, y and z axes in the world: the columns of its rotation matrix."""
    w, x, y, z = columns(quaternion)
    return (
        stack(1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)),
        stack(2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)),
        z_axis(quaternion),
    )


def rotate(quaternion: Array, vector: Array) -> Array:
    """Express a vector of the body's frame in the world's."""
    x, y, z = body_axes(quaternion)
    return x * vector[..., 0:1] + y * vector[..., 1:2] + z * vector[..., 2:3]


def to_euler(quaternion: Array) -> Array:
    """Euler angles; at gimbal lock the x angle is zero, as in Gymnasium."""
    xp = namespace(quaternion)
    x, y, z = body_axes(quaternion)
    cos_pitch = length(z[..., 1:])
    regular = cos_pitch > _GIMBAL_LOCK
    return stack(
        xp.where(regular, xp.arctan2(-z[..., 1], z[..., 2]), 0.0),
        xp.arctan2(z[..., 0], cos_pitch),
        xp.where(regular, xp.arctan2(-y[..., 0], x[..., 0]), xp.arctan2(x[..., 1], y[..., 1])),
    )


def cube_orientation(quaternion: Array) -> Array:
    """Nine numbers that are equal for the 24 orientations in which a cube looks the same.

    They are the fourth moments, sum of a_i^3 a_j over the body's axes a, which neither
    the order of the axes nor their signs can change.
    """
    axes = body_axes(quaternion)
    return join(*(sum(a * a[..., i : i + 1] ** 3 for a in axes) for i in range(3)))


def line_orientation(quaternion: Array) -> Array:
    """Six numbers for a body that looks the same spun about its z axis or upside down."""
    axis = z_axis(quaternion)
    return join(axis * axis, axis * join(axis[..., 1:], axis[..., :1]))
