"""The defaults of each preset and task, and the settings of a run that follow from them."""

import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from qrher_ros.errors import UserError
from qrher_ros.learn.run_folder import RunFolder
from qrher_ros.learn.settings import Settings
from qrher_ros.sim.conditions import Conditions
from qrher_ros.sim.problems import find_problem
from qrher_ros.tasks.catalog import is_custom
from qrher_ros.tasks.fetch import Fetch
from qrher_ros.validate import checked_values

_LONG_RUN: dict[str, Any] = {
    "envs": 16,
    "noise": 0.2,
    "random_actions": 0.03,
    "hindsight": 0.6,
    "trivial_goal_weight": 0.1,
    "critic_width": 256,
    "batch_size": 512,
    "updates_per_step": 0.08,
    "validations": 20,
}

# Keyed by the start of a task's name. Every entry that matches applies, in this order.
FAST: dict[str, dict[str, Any]] = {
    "FetchReach": {"steps": 2500, "envs": 2, "validations": 2},
    "FetchPickAndPlace": {"steps": 90_000},
    "FetchSlide": _LONG_RUN | {"steps": 300_000, "gamma": 0.98, "goal_jitter": 1.0},
    "HandReach": _LONG_RUN
    | {
        "steps": 200_000,
        "explored_steps": 25,
        "frontier_step": 0.012,
        "hindsight": 0.8,
        "critic_width": 128,
        "batch_size": 256,
        "updates_per_step": 0.2,
        "gamma": 0.9,
        "action_penalty": 0.005,
        "validations": 8,
    },
    "HandManipulate": _LONG_RUN
    | {"steps": 3_000_000, "noise": 0.3, "gamma": 0.97, "goal_jitter": 1.5},
    "HandManipulatePen": {"explored_steps": 40},
}

# On top of those. On a GPU an update many times as large takes hardly any longer.
_LARGE: dict[str, Any] = {"actor_width": 256, "critic_width": 512, "batch_size": 2048}
FAST_ON_GPU: dict[str, dict[str, Any]] = {
    "FetchP": _LARGE | {"envs": 8, "updates_per_step": 0.3},
    "FetchSlide": _LARGE | {"envs": 32, "updates_per_step": 0.12},
    "Hand": _LARGE | {"envs": 64, "updates_per_step": 0.12},
}

# On top of those again. Warp needs many worlds, and then gives steps faster than updates.
FAST_IN_WARP: dict[str, dict[str, Any]] = {
    "FetchP": {"envs": 16},
    "HandReach": {"envs": 128, "steps": 600_000},
    "HandManipulate": {
        "envs": 1024,
        "steps": 10_000_000,
        "batch_size": 8192,
        "updates_per_step": 0.03,
    },
}

# For users' own tasks, of which nothing is known.
CUSTOM: dict[str, Any] = {
    "steps": 100_000,
    "gamma": 0.98,
    "trivial_goal_weight": 0.1,
    "validations": 10,
}

# From the paper, and for what it leaves out from Plappert et al. 2018.
PAPER: dict[str, Any] = {
    "steps": 2_500_000,
    "envs": 2,
    "noise": 0.2,
    "noise_correlation": 0.0,
    "random_actions": 0.3,
    "hindsight": 0.8,
    "swapped_goals": 0.0,
    "trivial_goal_weight": 1.0,
    "geometry": False,
    "mirror": False,
    "actor_width": 256,
    "critic_width": 256,
    "layer_norm": False,
    "kappa": 1.0,
    "batch_size": 64,
    "updates_per_step": 0.4,
    "actor_every": 1,
    "gamma": 0.97,
    "actor_lr": 3e-4,
    "final_lr": 1.0,
    "target_step": 0.05,
    "average_step": 1.0,
    "action_penalty": 0.0,
    "action_l2": 1.0,
    "validations": 50,
}

# What makes HER and CHER baselines. These cannot be overridden.
BASELINE: dict[str, Any] = {"quantiles": 1, "candidates": 0}

UNHURRIED_SPEED = 0.5  # m/s, at which Gymnasium's episodes are just long enough
MAX_STRETCH = 20

# What a resumed run may change. Anything else would make it another experiment.
RESUMABLE = (
    "steps",
    "stop_at",
    "device",
    "physics",
    "threads",
    "compile",
    "precision",
    "validations",
    "test_episodes",
)


def defaults(chosen: Mapping[str, Any], on_gpu: bool) -> dict[str, Any]:
    """Where the defaults differ from those of `Settings`, given the settings `chosen`."""
    settings = Settings(**chosen)
    values = _of_task(settings, on_gpu)
    if settings.algorithm != "qrher":
        values = values | BASELINE
    speed_limit = settings.speed_limit
    if not 0 < speed_limit < UNHURRIED_SPEED:
        return values
    # A slower arm takes more steps over everything, so time is stretched to match.
    stretch = min(UNHURRIED_SPEED / speed_limit, MAX_STRETCH)
    usual = asdict(Settings()) | values
    return values | {
        "episode_steps": round(stretch * Fetch.episode_steps),
        "steps": round(stretch**1.5 * usual["steps"]),  # each also changes the value less
        "gamma": round(usual["gamma"] ** (1 / stretch), 4),
        "explored_steps": round(stretch**0.5 * Fetch.episode_steps),  # these run faster
    }


def _of_task(settings: Settings, on_gpu: bool) -> dict[str, Any]:
    if settings.preset == "paper":
        return PAPER
    if is_custom(settings.task):
        return CUSTOM
    entries = [*FAST.items()]
    if on_gpu:
        entries += FAST_ON_GPU.items()
    if on_gpu and settings.physics == "warp":
        entries += FAST_IN_WARP.items()
    matching = [values for start, values in entries if settings.task.startswith(start)]
    return {name: value for values in matching for name, value in values.items()}


def conditions_of(settings: Settings) -> Conditions:
    """The shortcomings of the robot that a run trains for."""
    return Conditions.of(settings.portable())


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """What the user gave, typed. Refuses, without importing torch, what no machine could run."""
    chosen = checked_values(Settings, given)
    task = find_problem(chosen.get("task", Settings.task))
    if "task" in chosen:
        chosen["task"] = task.name
    Conditions.of(chosen).applied(task)
    _require_physics(chosen.get("physics", "auto"), task.name)
    for name, value in BASELINE.items():
        if chosen.get("algorithm", "qrher") != "qrher" and chosen.get(name, value) != value:
            raise UserError(
                f"algorithm {chosen['algorithm']} has {name} {value}; got {chosen[name]}"
            )
    return chosen


def resolve(given: Mapping[str, Any]) -> Settings:
    """Check what the user gave, and fill in the rest from the preset or the run to resume."""
    chosen = checked(given)
    task = find_problem(chosen.get("task", Settings.task))
    if chosen.get("resume") and not chosen.get("out"):
        raise UserError("resume needs out, the folder of the run to go on with")
    short_name = task.name.rpartition(":")[2].replace("/", "-")
    folder = RunFolder(chosen.get("out") or f"runs/{short_name}-{time.strftime('%Y%m%d-%H%M%S')}")
    chosen["out"] = str(folder.path)
    if chosen.get("resume") and folder.checkpoint.exists():
        return _resumed(folder, chosen)
    folder.require_unused()

    from qrher_ros.learn.hardware import uses_gpu  # late: it imports torch

    settings = Settings(**defaults(chosen, uses_gpu(chosen.get("device", "auto"))) | chosen)
    task = conditions_of(settings).applied(task)
    for name in ("steps", "replay_size"):
        if (value := getattr(settings, name)) < task.episode_steps:
            raise UserError(
                f"{name} must be at least one episode, {task.episode_steps}; got {value}"
            )
    episodes = min(settings.steps, settings.replay_size) // task.episode_steps
    return replace(settings, envs=min(settings.envs, episodes))


def _resumed(folder: RunFolder, chosen: dict[str, Any]) -> Settings:
    from qrher_ros.learn.checkpoint import Checkpoint  # late: it imports torch

    saved = Settings(**Checkpoint.load(folder.checkpoint).settings).portable()
    for name, value in chosen.items():
        if name not in RESUMABLE and saved.get(name, value) != value:
            raise UserError(
                f"{folder.path} was trained with {name} {saved[name]}, not {value};"
                f" a resumed run may change only {', '.join(RESUMABLE)}"
            )
    settings = Settings(**saved | chosen)
    _require_physics(settings.physics, settings.task)
    return settings


def _require_physics(physics: str, task: str) -> None:
    if physics == "warp" and (is_custom(task) or task == "FetchSlide"):
        cause = "it is your own environment" if is_custom(task) else "its puck sinks into the table"
        raise UserError(f"physics warp cannot simulate {task}: {cause}; choose physics cpu")
