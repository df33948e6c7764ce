"""Finding what to train on, be it one of our tasks or a user's own, and its worlds."""

from functools import cache

from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.sim.custom import CustomProblem, CustomWorlds
from qrher_ros.tasks.catalog import find_task, is_custom
from qrher_ros.tasks.problem import Problem, Worlds
from qrher_ros.tasks.task import Task


@cache
def find_problem(name: str) -> Problem:
    """The problem of this name. For `module:EnvId`, Gymnasium imports the module."""
    return CustomProblem(name) if is_custom(name) else find_task(name)


def make_worlds(problem: Problem, count: int, threads: int = 0) -> Worlds:
    """Copies of the problem, on the fastest simulation that it has."""
    if isinstance(problem, Task):
        return BatchedWorlds(problem, count, threads)
    return CustomWorlds(problem, count)
