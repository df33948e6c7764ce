import numpy as np
import pytest
from gymnasium_robotics.utils import rotations as stock

from qrher_ros.tasks import rotations

RNG = np.random.default_rng(0)
TURNS = RNG.normal(size=(200, 4))
TURNS /= np.linalg.norm(TURNS, axis=1, keepdims=True)


def test_euler_angles_are_gymnasiums():
    angles = stock.quat2euler(TURNS)
    assert rotations.to_euler(TURNS) == pytest.approx(angles)
    assert rotations.from_euler(angles) == pytest.approx(stock.euler2quat(angles))


def test_gimbal_lock_gives_a_valid_orientation():
    locked = np.array([0.5, 0.5, 0.5, 0.5])
    assert rotations.to_euler(locked) == pytest.approx([0, np.pi / 2, np.pi / 2])


def test_a_product_rotates_as_its_factors_do_in_turn():
    first, second, vectors = TURNS[:100], TURNS[100:], RNG.normal(size=(100, 3))
    in_turn = rotations.rotate(first, rotations.rotate(second, vectors))
    assert rotations.rotate(rotations.multiply(first, second), vectors) == pytest.approx(in_turn)


def test_cube_orientation_ignores_the_cubes_symmetries_and_nothing_else():
    features = rotations.cube_orientation(TURNS)
    for angles in stock.get_parallel_rotations():
        same = rotations.multiply(TURNS, rotations.from_euler(angles))
        assert rotations.cube_orientation(same) == pytest.approx(features)
    other = rotations.multiply(TURNS, rotations.from_euler(np.array([0, 0, 0.3])))
    assert np.abs(rotations.cube_orientation(other) - features).max(axis=1).min() > 0.05
