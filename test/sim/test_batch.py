import numpy as np
import pytest
import torch

from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.sim.stock import make_stock
from qrher_ros.tasks.arrays import like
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
# One of each kind of model, since Warp compiles for each.
IN_WARP = ["FetchReach", "FetchPickAndPlace", TOUCH[1]]


def on_both(names):
    cases = [("cpu", name) for name in names] + [("warp", name) for name in IN_WARP]
    return pytest.mark.parametrize(("physics", "name"), cases)


def moved(worlds, physics):
    """Worlds of that back end, in the state of these."""
    if physics == "cpu":
        return worlds
    warp = pytest.importorskip("qrher_ros.sim.warp", reason="needs the extra [warp]")
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    others = warp.WarpWorlds(worlds, worlds.count, device)
    others.begin(np.arange(worlds.count), worlds.goal)
    return others


def on_host(seen):
    return seen._make(torch.as_tensor(part).cpu().numpy() for part in seen)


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


@on_both(FAMILIES + TOUCH)
def test_episodes_equal_gymnasiums(physics, name):
    task, rng = find_task(name), np.random.default_rng(0)
    count = 8 if task.moves_tool else 3
    envs, stock, poses = zip(*(reset_stock(task, seed) for seed in range(count)), strict=True)
    worlds = BatchedWorlds(task, count)
    worlds.reset(rng)  # nothing of an earlier episode may linger
    worlds.step(np.ones((count, task.action_size)))
    worlds.place(np.ones(count, dtype=bool), np.array(poses))
    worlds.goal = np.array([env.goal for env in envs])

    worlds = moved(worlds, physics)

    # Warp's contacts differ, so it is held to the start of an episode, in half of the worlds.
    demands = {"cpu": (task.episode_steps + 1, 1, 1e-9), "warp": (4, 0.5, 2e-3)}
    steps, share, tolerance = demands[physics]
    seen, heading = on_host(worlds.observe()), rng.uniform(-1, 1, (count, task.action_size))
    for _ in range(steps):
        for key, ours in seen._asdict().items():
            errors = np.abs(ours - [s[key] for s in stock]).max(1)
            assert (errors <= tolerance).mean() >= share, (key, errors)
        action = drive(task, seen, heading, rng)
        stock, rewards, *_ = zip(
            *(e.step(a) for e, a in zip(envs, action, strict=True)), strict=True
        )
        seen = on_host(worlds.step(like(worlds.qpos, action)))
        assert (task.success(seen.achieved_goal, seen.desired_goal) - 1.0).tolist() == list(rewards)


def largest_gap_between_distributions(first, second):
    """The Kolmogorov-Smirnov statistic."""
    values = np.concatenate([first, second])[:, None]
    return np.abs((first <= values).mean(1) - (second <= values).mean(1)).max()


@on_both([*FAMILIES, "HandManipulateBlockRotateZ"])
def test_resets_have_gymnasiums_distribution(physics, name):
    task = find_task(name)
    count = 200 if task.settle_steps else 1500
    env = make_stock(task)
    stock = [env.reset(seed=seed)[0] for seed in range(count)]
    worlds, rng = BatchedWorlds(task, count), np.random.default_rng(0)
    ours = worlds.reset(rng)
    if physics == "warp":
        ours = on_host(moved(worlds, physics).reset(rng))
    for key in ("achieved_goal", "desired_goal"):
        theirs = np.array([seen[key] for seen in stock])
        for a, b in zip(getattr(ours, key).T, theirs.T, strict=True):
            a = np.where(np.abs(a - b[0]) < 1e-6, b[0], a)  # a constant, but for rounding
            b = np.where(np.abs(b - b[0]) < 1e-6, b[0], b)
            assert largest_gap_between_distributions(a, b) < 3 / np.sqrt(count)  # p = 0.0002


def test_threads_do_not_change_the_result():
    task, results = find_task("FetchPush"), []
    for threads in (1, 3):
        worlds, rng = BatchedWorlds(task, 5, threads), np.random.default_rng(0)
        worlds.reset(rng)
        results.append([worlds.step(rng.uniform(-1, 1, (5, 4))).observation for _ in range(20)])
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("physics", ["cpu", "warp"])
def test_a_world_that_diverges_is_flagged_until_its_reset(physics, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs the warning to a file here
    worlds, rng = BatchedWorlds(find_task("FetchPickAndPlace"), 3), np.random.default_rng(0)
    worlds.reset(rng)
    worlds = moved(worlds, physics)
    worlds.qvel[1, 5] = np.nan
    for _ in range(2):
        worlds.step(like(worlds.qpos, np.zeros((3, 4))))
    assert worlds.endings().stable.tolist() == [True, False, True]
    worlds.reset(rng)
    worlds.step(like(worlds.qpos, np.zeros((3, 4))))
    assert worlds.endings().stable.all()
