"""From a joint state to its command, across processes, beside an empty node and a rival.

The contenders take turns, each at 25 Hz, so that all meet the same machine and cold caches.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, TwistStamped
from harness import Executor, Peer, megabytes, node_command, running, start_ros
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from qrher_ros.nodes import messages
from qrher_ros.nodes.messages import READINGS, RELIABLE
from qrher_ros.nodes.options import ServerOptions
from qrher_ros.policy.runtime import PROVIDERS, Policy
from qrher_ros.sim.batch import BatchedWorlds
from qrher_ros.tasks.catalog import find_task
from qrher_ros.tasks.task import CONTROL_PERIOD

ROUNDS = 1000
WARM_UP = 50
SERVED = ("FetchReach", "FetchPush", "HandManipulatePenRotate")
STARTS = 5
PLAIN = {
    "echo": "empty node",
    "events": "empty node on our executor",
    "onnx": "FetchPush's network alone on our executor",
    "rival": "Stable-Baselines3, FetchPush",
}


def plain_node(kind: str, namespace: str) -> None:
    """Answer each joint state with a twist: an empty one, or one straight from a network."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("plain", namespace=namespace)
    publisher = node.create_publisher(*messages.TWIST_COMMAND, RELIABLE)
    act = rival() if kind == "rival" else Policy.load("FetchPush").act if kind == "onnx" else None

    def answer(state: JointState) -> None:
        command = TwistStamped(header=state.header)
        if act:  # spared the kinematics and the checks that a real server needs
            seen = np.array([*state.position, *state.velocity, 0, 0, 0, 0, 0])
            action = act(observation=seen, achieved_goal=seen[:3], desired_goal=seen[3:6])
            linear = command.twist.linear
            linear.x, linear.y, linear.z = action[:3].tolist()
        publisher.publish(command)

    node.create_subscription(*messages.JOINT_STATES, answer, READINGS)
    if kind in ("echo", "rival"):
        rclpy.spin(node)
    executor = Executor()
    executor.add_node(node)
    while True:
        executor.spin_once(timeout_sec=1.0)  # in rclpy 9.1.2 it hangs without a time-out


def rival() -> Callable[..., np.ndarray]:
    """SAC with an actor as wide and deep as our shipped one, on one thread, its fastest."""
    import torch
    from stable_baselines3 import SAC

    torch.set_num_threads(1)
    settings = Policy.load("FetchPush").metadata.settings
    layers = {"net_arch": [settings["actor_width"]] * settings["depth"]}
    env = "gymnasium_robotics:FetchPush-v4"
    model = SAC("MultiInputPolicy", env, buffer_size=1, policy_kwargs=layers, device="cpu")
    return lambda **seen: model.predict(seen, deterministic=True)[0]


class Robot:
    """Replays an episode's states to one contender, and times the answers."""

    def __init__(self, peer: Peer, namespace: str, task_name: str) -> None:
        self._peer, self._task = peer, (task := find_task(task_name))
        worlds, policy = BatchedWorlds(task, 1), Policy.load(task_name)
        seen, self._states = worlds.reset(np.random.default_rng(0)), []
        for _ in range(task.episode_steps):
            self._states.append(worlds.state)
            seen = worlds.step(policy.act(*seen))
        self._goal = messages.goal_message(task, messages.header_at(0), worlds.goal[0].tolist())
        self._joints, self._goals, self._poses = (
            peer.node.create_publisher(kind, f"{namespace}/{name}", RELIABLE)
            for kind, name in (
                messages.JOINT_STATES,
                messages.goal_topic(task),
                messages.OBJECT_POSE,
            )
        )
        kind, name = messages.TWIST_COMMAND if task.moves_tool else messages.JOINT_COMMAND
        peer.node.create_subscription(kind, f"{namespace}/{name}", self._on_command, RELIABLE)
        self._answers: dict[tuple[int, int], float] = {}
        self._turns, self._stopped = 0, False

    def connect(self) -> None:
        """Repeat the goal and the state until a command comes."""
        deadline = time.monotonic() + 60
        while np.isinf(self.ask(CONTROL_PERIOD)):
            self._goals.publish(self._goal)
            if time.monotonic() > deadline:
                raise RuntimeError("a contender never answered")

    def ask(self, patience: float) -> float:
        """The seconds until the answer to the next state. Infinite if there is none."""
        self._turns += 1
        state, header = (
            self._states[self._turns % len(self._states)],
            messages.header_at(time.time()),
        )
        message = JointState(
            header=header,
            name=list(self._task.joint_names),
            position=state.joint_position[0].tolist(),
            velocity=state.joint_velocity[0].tolist(),
        )
        key, began = (header.stamp.sec, header.stamp.nanosec), time.perf_counter()
        self._joints.publish(message)
        self._peer.wait(lambda: key in self._answers, patience)
        if self._task.object_name:  # for the next turn: a tracker keeps its own time
            pose = messages.pose_message(state.object_pose[0].tolist())
            self._poses.publish(PoseStamped(header=header, pose=pose))
        return self._answers.pop(key, np.inf) - began

    def wait_for_stop(self) -> float:
        """When the next zero twist comes."""
        self._stopped = False
        return time.perf_counter() if self._peer.wait(lambda: self._stopped) else np.inf

    def _on_command(self, command: Any) -> None:
        self._answers[command.header.stamp.sec, command.header.stamp.nanosec] = time.perf_counter()
        self._stopped = self._task.moves_tool and not any(messages.twist_values(command))


def contenders() -> list[tuple[str, str, list[str]]]:
    """The name, task and command line of each. Its namespace is `/n` and its place in the list."""
    import onnxruntime

    available = onnxruntime.get_available_providers()
    found: list[tuple[str, str, list[str]]] = []
    for task in SERVED:
        for provider in (name for name, full in PROVIDERS.items() if full in available):
            remap = f"__ns:=/n{len(found)}"
            command = node_command("policy_server", remap, model=task, provider=provider)
            found.append((f"ours, {task}, {provider}", task, command))
    for kind, name in PLAIN.items():
        found.append((name, "FetchReach", [sys.executable, __file__, kind, f"/n{len(found)}"]))
    return found


def starts_and_stops(peer: Peer) -> dict[str, list[float]]:
    """Milliseconds until the server says it serves, until DDS has found it too, and to a stop."""
    robot, rows = Robot(peer, "/started", "FetchPush"), []
    command = node_command("policy_server", "__ns:=/started", model="FetchPush")
    for _ in range(STARTS):
        began = time.perf_counter()
        with running([*command, "--log-level", "info"], stderr=subprocess.PIPE) as server:
            next(line for line in server.stderr if b"Serving" in line)
            ready = time.perf_counter() - began
            robot.connect()
            found = time.perf_counter() - began
            time.sleep(CONTROL_PERIOD)
            began = time.perf_counter()  # of the last readings
            robot.connect()
            stale = robot.wait_for_stop() - began - ServerOptions.timeout
            robot.connect()
            began = time.perf_counter()
            server.terminate()
            rows.append((ready, found, stale, robot.wait_for_stop() - began))
    names = "start to ready", "start to first command", "stale input to stop", "SIGTERM to stop"
    return dict(zip(names, 1e3 * np.transpose(rows), strict=True))


def main() -> None:
    """Print each contender's latency and memory, and our start-up time."""
    start_ros()
    with closing(Peer()) as peer, ExitStack() as stack:
        starts, entries = starts_and_stops(peer), {}
        for i, (name, task, command) in enumerate(contenders()):
            entries[name] = Robot(peer, f"/n{i}", task), stack.enter_context(running(command))
        for robot, _ in entries.values():
            robot.connect()

        times: dict[str, list[float]] = {name: [] for name in entries}
        slot, turn = CONTROL_PERIOD / len(entries), time.monotonic()
        for _ in range(WARM_UP + ROUNDS):
            for name, (robot, _) in entries.items():
                turn = max(turn + slot, time.monotonic())
                time.sleep(max(0, turn - time.monotonic()))
                times[name].append(robot.ask(CONTROL_PERIOD))

        medians = {name: np.median(taken[WARM_UP:]) for name, taken in times.items()}
        print("| Node | Median, µs | p99, µs | ÷ empty node | Rival ÷ | Unanswered | Peak MB |")
        print("|---" * 7 + "|")
        for name, (_, process) in entries.items():
            taken, median = np.array(times[name][WARM_UP:]), medians[name]
            print(
                f"| {name} | {1e6 * median:.0f}"
                f" | {1e6 * np.quantile(taken, 0.99, method='higher'):.0f}"
                f" | {median / medians[PLAIN['echo']]:.2f} | {medians[PLAIN['rival']] / median:.2f}"
                f" | {np.isinf(taken).sum()} | {megabytes(process, 'VmHWM'):.0f} |"
            )
    for name, milliseconds in starts.items():
        print(f"\nFrom {name}, ms:", ", ".join(f"{value:.0f}" for value in milliseconds))


if __name__ == "__main__":
    plain_node(*sys.argv[1:]) if sys.argv[1:] else main()
