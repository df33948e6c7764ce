"""Shipped policies on the drivers of benchmarks/, which know nothing of the profiles."""

import os
from pathlib import Path

import pytest
from transfer import poses_only, through_profile

from qrher_ros.tasks.catalog import find_task

UR5E = os.environ.get("UR5E_XML")

pytestmark = pytest.mark.usefixtures("ros")


def test_a_block_is_pushed_with_no_twist():
    assert poses_only(find_task("FetchPush"), 5).successes >= 4


def test_a_block_is_turned_through_the_shadow_hands_names_and_signs():
    scores, _ = through_profile(find_task("HandManipulateBlockRotateZ"), "shadow_hand", 4, 2)
    assert scores[-1].successes >= 3


@pytest.mark.skipif(not UR5E, reason="UR5E_XML does not name MuJoCo Menagerie's ur5e.xml")
@pytest.mark.parametrize(("task", "at_least"), [("FetchReach", 5), ("FetchPush", 3)])
def test_a_ur5e_does_the_fetchs_tasks(task, at_least):
    scores, _ = through_profile(find_task(task), "ur_servo", 5, 3, Path(UR5E))
    assert scores[-1].successes >= at_least
