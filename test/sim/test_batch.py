import numpy as np
import pytest

from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.sim.stock import make_stock
from qrher_ros.tasks.catalog import find_task

FAMILIES = [
    "FetchReach",
    "FetchPush",
    "FetchSlide",
    "FetchPickAndPlace",
    "HandReach",
    "HandManipulateBlockRotateParallel",
    "HandManipulateEggFull",
    "HandManipulatePenRotate",
]
TOUCH = ["HandManipulateBlock_BooleanTouchSensors", "HandManipulatePen_ContinuousTouchSensors"]


def reset_stock(task, seed):
    """A stock environment, its first observation, and the pose at which it put the object."""
    env, placed = make_stock(task), []
    joint = env.model.body(task.object_name).jntadr[0] if task.object_name else None

    def pose():
        return np.empty(0) if joint is None else env.data.joint(joint).qpos.copy()

    set_action = env._set_action
    env._set_action = lambda action: (placed.append(pose()), set_action(action))
    seen, _ = env.reset(seed=seed)
    return env, seen, placed[-task.settle_steps] if task.settle_steps else pose()


def drive(task, seen, heading, rng):
    """Actions that make contacts: Fetch worlds take turns to chase the object or swing wide."""
    action = rng.uniform(-1.2, 1.2, heading.shape)
    if task.moves_tool:
        action[1::2] = 0.3 * action[1::2] + heading[1::2]
    if task.moves_tool and task.object_name:
        action[::2, :3] = 0.5 * action[::2, :3] + 20 * seen.observation[::2, 6:9]
    return action.astype(np.float32)


@pytest.mark.parametrize("name", FAMILIES + TOUCH)
def test_whole_episodes_equal_gymnasiums(name):
    task, rng = find_task(name), np.random.default_rng(0)
    count = 8 if task.moves_tool else 3
    envs, stock, poses = zip(*(reset_stock(task, seed) for seed in range(count)), strict=True)
    worlds = BatchedWorlds(task, count)
    worlds.reset(rng)  # nothing of an earlier episode may linger
    worlds.step(np.ones((count, task.action_size)))
    worlds.place(np.ones(count, dtype=bool), np.array(poses))
    worlds.goal = np.array([env.goal for env in envs])

    seen, heading = worlds.observe(), rng.uniform(-1, 1, (count, task.action_size))
    for _ in range(task.episode_steps + 1):
        for key, ours in seen._asdict().items():
            np.testing.assert_allclose(ours, [s[key] for s in stock], rtol=0, atol=1e-9)
        action = drive(task, seen, heading, rng)
        stock, rewards, *_ = zip(
            *(e.step(a) for e, a in zip(envs, action, strict=True)), strict=True
        )
        seen = worlds.step(action)
        assert (task.success(seen.achieved_goal, seen.desired_goal) - 1.0).tolist() == list(rewards)


def largest_gap_between_distributions(first, second):
    """The Kolmogorov-Smirnov statistic."""
    values = np.concatenate([first, second])[:, None]
    return np.abs((first <= values).mean(1) - (second <= values).mean(1)).max()


@pytest.mark.parametrize("name", [*FAMILIES, "HandManipulateBlockRotateZ"])
def test_resets_have_gymnasiums_distribution(name):
    task = find_task(name)
    count = 200 if task.settle_steps else 1500
    env = make_stock(task)
    stock = [env.reset(seed=seed)[0] for seed in range(count)]
    ours = BatchedWorlds(task, count).reset(np.random.default_rng(0))
    for key in ("achieved_goal", "desired_goal"):
        theirs = np.array([seen[key] for seen in stock])
        for a, b in zip(getattr(ours, key).T.round(7), theirs.T.round(7), strict=True):
            assert largest_gap_between_distributions(a, b) < 3 / np.sqrt(count)  # p = 0.0002


def test_threads_do_not_change_the_result():
    task, results = find_task("FetchPush"), []
    for threads in (1, 3):
        worlds, rng = BatchedWorlds(task, 5, threads), np.random.default_rng(0)
        worlds.reset(rng)
        results.append([worlds.step(rng.uniform(-1, 1, (5, 4))).observation for _ in range(20)])
    np.testing.assert_array_equal(*results)


def test_a_world_that_diverges_is_flagged_until_its_reset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs the warning to a file here
    worlds, rng = BatchedWorlds(find_task("FetchPush"), 3), np.random.default_rng(0)
    worlds.reset(rng)
    worlds.qpos[1, 15] = np.nan
    for _ in range(2):
        worlds.step(np.zeros((3, 4)))
    assert worlds.endings().stable.tolist() == [True, False, True]
    worlds.reset(rng)
    assert worlds.endings().stable.all()
