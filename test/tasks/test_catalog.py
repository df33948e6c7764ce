import gymnasium
import pytest

from qrher_ros.errors import UserError
from qrher_ros.sim.stock import make_stock
from qrher_ros.tasks.catalog import TASKS, find_task


def test_every_sparse_fetch_and_hand_task_is_there():
    registered = {
        spec.id
        for spec in gymnasium.registry.values()
        if spec.id.startswith(("Fetch", "Hand"))
        and spec.kwargs["reward_type"] == "sparse"
        and "MujocoPy" not in spec.entry_point
    }
    assert {task.env_id for task in TASKS.values()} == registered


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_task_is_described_as_gymnasium_registers_it(task):
    env = make_stock(task)
    assert env.observation_space["observation"].shape == (task.observation_size,)
    assert env.observation_space["desired_goal"].shape == (task.goal_size,)
    assert env.action_space.shape == (task.action_size,)
    assert gymnasium.spec(task.env_id).max_episode_steps == task.episode_steps
    if "Manipulate" in task.name:
        assert (env.target_rotation, env.target_position == "random") == (task.turns, task.full)
        assert env.distance_threshold == task.position_tolerance


@pytest.mark.parametrize("name", ["FetchPush", "FetchPush-v4", "fetchpush", "FETCHPUSH-V4"])
def test_version_and_case_are_optional(name):
    assert find_task(name).env_id == "FetchPush-v4"


@pytest.mark.parametrize("name", ["FetchPsuh", "FetchPush-v1", "FetchPushDense"])
def test_an_unknown_task_names_the_nearest_and_the_rest(name):
    with pytest.raises(UserError, match=r"did you mean FetchPush.*HandManipulatePenRotate"):
        find_task(name)
