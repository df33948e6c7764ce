"""Success of shipped policies through the server, on robots that differ from their training."""

import argparse
import re
import subprocess
from contextlib import closing
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from harness import PATIENCE, Peer, node_command, running, start_ros
from rosgraph_msgs.msg import Clock
from servo_driver import ServoDriver
from shadow_driver import ShadowDriver

from qrher_ros.nodes import messages
from qrher_ros.nodes.messages import RELIABLE
from qrher_ros.policy.evaluate import Score
from qrher_ros.tasks.catalog import find_task
from qrher_ros.tasks.task import CONTROL_PERIOD, Task

# Lockstep runs on simulated time, and a busy machine is not what is being measured.
LOCKSTEP = {"use_sim_time": "true", "timeout": 10}
RESEND_PERIOD = 0.5  # s


def poses_only(task: Task, episodes: int, twist: bool = False) -> Score:
    """The score of the simulator node, when the server does not hear the object's twist."""
    remaps = [] if twist else ["object_twist:=unheard"]
    simulator = node_command("simulator", task=task.name, lockstep="true", episodes=episodes)
    with running(node_command("policy_server", *remaps, model=task.name, **LOCKSTEP)):
        output = subprocess.check_output(simulator, text=True, timeout=PATIENCE + 5 * episodes)
    return Score(*map(int, re.findall(r"(\d+) of (\d+) goals reached", output)[0]))


class Lockstep:
    """Steps a driver as soon as the server has answered it, and operates the server's lifecycle."""

    def __init__(self, peer: Peer, driver: ServoDriver | ShadowDriver) -> None:
        self._peer, self._driver, self._time = peer, driver, 1.0
        self._clock = peer.node.create_publisher(Clock, "/clock", RELIABLE)
        peer.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_status, RELIABLE)
        self.faults: list[str] = []
        self._fault = ""

    def episode(self, steps: int) -> list[bool]:
        """Whether the goal is met after each step. It never is once the server has faulted."""
        self._driver.reset()
        self._peer.transition("activate")
        self._fault, reached = "", []
        while len(reached) < steps and self._exchange():
            self._driver.step(self._time)
            reached.append(self._driver.at_goal())
        self.faults += filter(None, [self._fault])
        self._driver.answered = False
        self._peer.transition("deactivate")
        # The stop must not be taken for an answer in the next episode.
        self._peer.wait(lambda: self._fault or self._driver.answered, RESEND_PERIOD)
        return reached + [False] * (steps - len(reached))

    def _exchange(self) -> bool:
        self._driver.answered = False
        for _ in range(round(PATIENCE / RESEND_PERIOD)):
            self._time += CONTROL_PERIOD
            self._clock.publish(Clock(clock=messages.header_at(self._time).stamp))
            self._driver.publish(self._time)
            if self._peer.wait(lambda: self._driver.answered or self._fault, RESEND_PERIOD):
                return not self._fault
        raise RuntimeError("the server does not answer")

    def _on_status(self, message: DiagnosticArray) -> None:
        if message.status[0].level == DiagnosticStatus.ERROR:
            self._fault = message.status[0].message


def through_profile(
    task: Task, robot: str, episodes: int, length: int, ur5e: Path | None = None
) -> tuple[list[Score], list[str]]:
    """The scores after 1 to `length` times Gymnasium's episode, and the faults that ended any."""
    server = node_command("policy_server", model=task.name, robot=robot, **LOCKSTEP)
    with closing(Peer()) as peer, running(server):
        driver = ServoDriver(peer.node, task, ur5e) if ur5e else ShadowDriver(peer.node, task)
        lockstep = Lockstep(peer, driver)
        played = [lockstep.episode(length * task.episode_steps) for _ in range(episodes)]
    ends = range(task.episode_steps - 1, length * task.episode_steps, task.episode_steps)
    return [Score(sum(one[end] for one in played), episodes) for end in ends], lockstep.faults


def main() -> None:
    """Print the scores of one robot."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robot", choices=["sim", "ur_servo", "shadow_hand"])
    parser.add_argument("tasks", nargs="+", type=find_task)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--length", type=int, default=1, help="in Gymnasium's episodes")
    parser.add_argument("--ur5e", type=Path, help="Menagerie's universal_robots_ur5e/ur5e.xml")
    parser.add_argument("--profile", help="a changed copy of the robot's profile")
    parser.add_argument("--twist", action="store_true", help="sim: send the object's twist too")
    given = parser.parse_args()
    if (given.robot == "ur_servo") != bool(given.ur5e):
        parser.error("ur_servo needs --ur5e, and no other robot takes it")
    start_ros()
    for task in given.tasks:
        if given.robot == "sim":
            print(f"{task.name}: {poses_only(task, given.episodes, given.twist)}", flush=True)
            continue
        profile = given.profile or given.robot
        scores, faults = through_profile(task, profile, given.episodes, given.length, given.ur5e)
        for length, score in enumerate(scores, 1):
            print(f"{task.name} at {length * task.episode_steps * CONTROL_PERIOD:.0f} s: {score}")
        print(f"{len(faults)} episodes ended in a fault", *faults[:3], sep="\n", flush=True)


if __name__ == "__main__":
    main()
