"""The parameters of the server and the simulator. Standard library only, for launch files."""

from dataclasses import dataclass

from qrher_ros.declare import setting
from qrher_ros.policy.options import FIRST_SEED, Provider


@dataclass(frozen=True)
class ServerOptions:
    """Run a policy on joint states, object poses and goals, and publish its commands."""

    model: str = setting("FetchReach", "A policy file, a run folder, or a shipped task's name.")
    robot: str = setting("sim", "A robot profile's file, or a shipped profile's name.")
    dry_run: bool = setting(False, "Send commands to topics under ~/dry_run, not to the robot.")
    provider: Provider = setting("cpu", "Where onnxruntime runs the policy.")
    timeout: float = setting(0.2, "Seconds after which a reading is stale.", gt=0, le=10)
    max_steps: float = setting(
        0.0, "Decline a goal that is expected to take more steps; 0 declines none.", ge=0
    )


@dataclass(frozen=True)
class SimulatorOptions:
    """Simulate a task's robot, set it goals, and count those that it reaches."""

    task: str = setting("FetchReach", "A task, or a policy file or run folder for its task.")
    lockstep: bool = setting(False, "Step as soon as each command comes, not in real time.")
    viewer: bool = setting(False, "Show the simulation in a window.")
    goals: bool = setting(True, "Set goals and play episodes; false leaves goals to you.")
    episodes: int = setting(0, "Episodes after which to report and exit; 0 goes on.", ge=0)
    min_success: float = setting(0.0, "Exit with status 1 below this share of goals.", ge=0, le=1)
    seed: int = setting(FIRST_SEED, "Seeds the starts and goals.", ge=0)
