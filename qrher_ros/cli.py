"""The `qrher` command. Heavy libraries are imported only once the input has been checked."""

import argparse
import logging
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from shlex import quote
from typing import Any, NoReturn

import qrher_ros
from qrher_ros.declare import help_text, setting
from qrher_ros.errors import UserError, exit_on_user_error, unknown
from qrher_ros.files import require_new
from qrher_ros.learn.presets import resolve
from qrher_ros.learn.run_folder import RunFolder
from qrher_ros.learn.settings import Settings
from qrher_ros.policy.options import FIRST_SEED, Provider
from qrher_ros.policy.runtime import Policy
from qrher_ros.signals import stop_on_signals
from qrher_ros.sim.conditions import Conditions
from qrher_ros.validate import checked_values, read_yaml

_MODEL_HELP = "A policy file, a run folder, or the name of a task with a shipped policy."


@dataclass(frozen=True)
class Evaluate:
    """Score a policy in stock Gymnasium, with a confidence interval."""

    episodes: int = setting(200, "Episodes to play.", ge=1, le=1_000_000)
    seed: int = setting(FIRST_SEED, "The first episode's seed; the rest count up.", ge=0)
    provider: Provider = setting("cpu", "Where onnxruntime runs the policy.")
    conditions_of: str = setting(
        "", "Another policy, whose speed limit, delay, noise and episode length then apply."
    )


@dataclass(frozen=True)
class Export:
    """Write a policy file from a run's checkpoint."""

    out: str = setting("policy.onnx", "The file to write, which must be new.")
    latest: bool = setting(False, "Take the run's latest actor in place of its best.")
    episodes: int = setting(
        100, "Episodes in stock Gymnasium for the file's success; 0 skips.", ge=0, le=100_000
    )


@dataclass(frozen=True)
class Inspect:
    """Check a policy file, and print what it says about itself as JSON."""


@dataclass(frozen=True)
class Render:
    """Film a policy in stock Gymnasium. Needs no display."""

    out: str = setting("policy.gif", "The .gif or .mp4 file to write, which must be new.")
    episodes: int = setting(3, "Episodes to film.", ge=1, le=20)
    seed: int = setting(FIRST_SEED, "The first episode's seed; the rest count up.", ge=0)
    size: int = setting(480, "Width and height in pixels.", ge=64, le=1080)


@dataclass(frozen=True)
class Study:
    """Train every run of a study file. Run it again to go on after a break."""

    out: str = setting("", "The folder for the runs. Unset: runs/<the file's name>.")
    steps: int = setting(0, "A budget for every run, in place of the file's.", ge=0, le=10**10)
    jobs: int = setting(0, "Runs at a time; 0 starts as many as fit.", ge=0, le=1024)
    ray: str = setting("", "The address of a Ray cluster to run on. Unset: this machine's cores.")
    cpus: int = setting(1, "CPUs that each run reserves on the cluster.", ge=1, le=1024)
    gpus: float = setting(0.0, "The share of a GPU that each run reserves there.", ge=0, le=1)


@dataclass(frozen=True)
class Report:
    """Compare runs: a table with confidence intervals, learning curves, and success by goal."""

    out: str = setting("report", "The folder to write, which must be new.")


def _train(config: str | None, given: dict[str, Any]) -> None:
    settings = resolve((read_yaml(Path(config).expanduser()) if config else {}) | given)
    stop = stop_on_signals()
    from tqdm import tqdm

    from qrher_ros.learn.run import Progress, train

    # The delay keeps the bar from showing before the first report.
    with tqdm(
        total=settings.steps, unit="step", unit_scale=True, delay=1e-3, mininterval=0.5
    ) as bar:

        def show(progress: Progress) -> None:
            if progress.success is not None:
                bar.set_postfix(success=progress.success, best=progress.best_success, refresh=False)
            bar.update(progress.steps - bar.n)

        outcome = train(settings, stop, show)
    print(outcome)


def _evaluate(model: str, given: dict[str, Any]) -> None:
    options = Evaluate(**checked_values(Evaluate, given))
    policy = Policy.load(model, options.provider)
    from qrher_ros.policy.evaluate import evaluate

    source = Policy.load(options.conditions_of) if options.conditions_of else policy
    conditions = Conditions.of(source.metadata.settings)
    score = evaluate(policy, options.episodes, options.seed, conditions)
    print(policy.metadata.task + (f" with {conditions}" if any(conditions) else "") + f": {score}")


def _export(run: str, given: dict[str, Any]) -> None:
    options = Export(**checked_values(Export, given))
    path = Path(options.out).expanduser()
    require_new(path)
    from qrher_ros.learn.run import export

    score = export(RunFolder(run), path, options.latest, options.episodes)
    print(f"Saved {path}" + (f": {score} in Gymnasium" if score else ""))


def _inspect(model: str, given: dict[str, Any]) -> None:
    bulky: Any = {"reference": True, "critic": {"onnx"}}
    print(Policy.load(model).metadata.model_dump_json(exclude=bulky, indent=2))


def _render(model: str, given: dict[str, Any]) -> None:
    options = Render(**checked_values(Render, given))
    policy, path = Policy.load(model), Path(options.out).expanduser()
    from qrher_ros.policy.render import render

    print(f"Saved {path}: {render(policy, path, options.episodes, options.seed, options.size)}")


def _study(file: str, given: dict[str, Any]) -> None:
    options, path = Study(**checked_values(Study, given)), Path(file).expanduser()
    if not options.ray and given.keys() & {"cpus", "gpus"}:
        raise UserError("--cpus and --gpus need --ray; on this machine, choose --jobs")
    from qrher_ros.study.local import LocalCores
    from qrher_ros.study.plan import read_study
    from qrher_ros.study.schedule import Machines, run_study

    trials = read_study(path, options.steps)
    out = Path(options.out or f"runs/{path.stem}").expanduser()
    machines: Machines = LocalCores()
    if options.ray:
        from qrher_ros.study.cluster import RayCluster

        machines = RayCluster(options.ray, options.cpus, options.gpus)
    unfinished = run_study(trials, out, machines, options.jobs, stop_on_signals())
    if unfinished:
        sys.exit(f"{len(unfinished)} of {len(trials)} runs are unfinished; run it again to go on")
    print(f"All {len(trials)} runs are finished. Compare them with: qrher report {quote(str(out))}")


def _report(folders: list[str], given: dict[str, Any]) -> None:
    out = Path(Report(**checked_values(Report, given)).out).expanduser()
    require_new(out)
    from qrher_ros.study.groups import read_groups

    groups = read_groups(Path(folder).expanduser() for folder in folders)
    from qrher_ros.study.report import write_report

    print(write_report(groups, out), f"Saved the table and the plots in {out}", sep="\n")


# Each command's settings, its function, and the name and help of what it works on.
_COMMANDS: dict[str, tuple[Any, Callable[[Any, dict[str, Any]], None], str, str]] = {
    "train": (Settings, _train, "--config", "A YAML file of settings. Flags override it."),
    "evaluate": (Evaluate, _evaluate, "model", _MODEL_HELP),
    "export": (Export, _export, "run", "A run folder."),
    "inspect": (Inspect, _inspect, "model", _MODEL_HELP),
    "render": (Render, _render, "model", _MODEL_HELP),
    "study": (Study, _study, "file", "A YAML file of settings, in which a list is a grid's axis."),
    "report": (Report, _report, "folders", "Run folders, or folders that hold them."),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(message)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="qrher", description=qrher_ros.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=qrher_ros.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="|".join(_COMMANDS))
    for name, (declaration, _, subject, subject_help) in _COMMANDS.items():
        summary = declaration.__doc__
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        several: dict[str, Any] = {"nargs": "+"} if subject == "folders" else {}
        command.add_argument(subject, help=subject_help, **several)
        for field in fields(declaration):
            bare: dict[str, Any] = {"nargs": "?", "const": True} if field.type is bool else {}
            command.add_argument(
                _flag(field.name),
                default=argparse.SUPPRESS,
                help=help_text(field),
                **bare,
            )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    """Run one command. Bad input ends in one line and exit status 2."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("qrher_ros").setLevel(logging.INFO)
    with exit_on_user_error("qrher"):
        parsed, extra = _parser().parse_known_args(argv)
        given = vars(parsed)
        declaration, command, subject, _ = _COMMANDS[given.pop("command")]
        if extra:
            flags = [_flag(field.name) for field in fields(declaration)]
            raise unknown("argument", extra[0].partition("=")[0], [*flags, "--help"])
        command(given.pop(subject.lstrip("-")), given)
