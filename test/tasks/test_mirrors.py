import numpy as np
import pytest

from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.tasks.catalog import find_task
from qrher_ros.tasks.problem import Episodes


@pytest.mark.parametrize("name", ["FetchPush", "FetchSlide", "FetchPickAndPlace"])
def test_mirrors_pass_through_the_grippers_home(name):
    task = find_task(name)
    assert BatchedWorlds(task, 1).scene.home.points[0] == pytest.approx(task.home, abs=1e-4)


def test_a_mirrored_push_is_close_to_what_the_simulator_does_in_the_mirror():
    task = find_task("FetchPush")
    worlds = BatchedWorlds(task, 1)

    def play(position, actions):
        worlds.place(np.array([True]), np.array([[*position, 1, 0, 0, 0]]))
        seen = [worlds.observe()] + [worlds.step(action[None]) for action in actions]
        observation, achieved, _ = (np.stack(part, 1) for part in zip(*seen, strict=True))
        return Episodes(observation, achieved, actions[None], achieved[:, -1], [7], [False])

    # An off-centre push, which turns the block as it moves it.
    pushed = play(np.add(task.home, (0.02, 0.07, 0.0089)), np.tile([0, 0.4, 0.1, 0], (7, 1)))
    assert abs(pushed.observation[0, -1, 13]) > 0.15
    images = task.mirrored(pushed)
    assert len(images) == 7
    for image in images:
        played = play(image.achieved_goal[0, 0], image.action[0])
        error = np.abs(played.observation - image.observation)[0, -1]
        assert error[:9].max() < 0.012  # positions, m
        assert error[11:14].max() < 0.6 * abs(pushed.observation[0, -1, 13])  # the same way round
        assert task.success(image.achieved_goal[:, -1], image.desired_goal).all()
