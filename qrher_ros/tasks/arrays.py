"""Task functions are written once, in the calls that numpy and torch have in common."""

import sys
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A numpy array or a torch tensor. Leading axes are batch axes."""


def namespace(array: Array) -> Any:
    """The library that `array` belongs to. Never imports torch."""
    return np if isinstance(array, (np.ndarray, np.generic)) else sys.modules["torch"]


def like(template: Array, values: Any) -> Array:
    """Host values in the library and on the device of `template`. Floats take its precision."""
    array = np.asarray(values)
    if (xp := namespace(template)) is np:
        return array
    dtype = template.dtype if array.dtype.kind == "f" else None
    return xp.tensor(array, dtype=dtype, device=template.device)


def join(*parts: Array) -> Array:
    """Concatenate along the last axis."""
    return namespace(parts[0]).concatenate(parts, -1)


def stack(*parts: Array) -> Array:
    """Stack along a new last axis."""
    return namespace(parts[0]).stack(parts, -1)


def columns(array: Array) -> list[Array]:
    """The inverse of `stack`."""
    return [array[..., i] for i in range(array.shape[-1])]


def length(vector: Array) -> Array:
    """Euclidean norm over the last axis."""
    return namespace(vector).sqrt((vector * vector).sum(-1))


def close_up(offset: Array, radius: float) -> Array:
    """An offset magnified within `radius`, and little more than its direction outside."""
    return offset / namespace(offset).sqrt((offset * offset).sum(-1)[..., None] + radius**2)
