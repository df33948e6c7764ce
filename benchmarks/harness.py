"""Starting our nodes as processes and talking to them, for the benchmarks of the server."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from qrher_ros.nodes.policy_server import Executor

PATIENCE = 60  # s


class Peer:
    """A node in this process."""

    def __init__(self) -> None:
        self.node, self._executor = rclpy.create_node("benchmark"), Executor()
        self._executor.add_node(self.node)
        self._change_state = self.node.create_client(ChangeState, "policy_server/change_state")

    def wait(self, done: Callable[[], Any], seconds: float = PATIENCE) -> bool:
        """Handle messages until `done`, and say whether that came in time."""
        deadline = time.monotonic() + seconds
        while not done():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(timeout_sec=min(left, 0.1))
        return True

    def transition(self, label: str) -> None:
        """Take the server through a lifecycle transition."""
        request = ChangeState.Request(transition=Transition(label=label))
        self._change_state.wait_for_service(PATIENCE)
        answer = self._change_state.call_async(request)
        if not (self.wait(answer.done) and answer.result().success):
            raise RuntimeError(f"the server did not {label}")

    def close(self) -> None:
        """Leave the ROS graph."""
        self._executor.shutdown()
        self.node.destroy_node()


def start_ros() -> None:
    """Start ROS where no robot can find this process or its children."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_DOMAIN_ID"] = str(215 + os.getpid() % 15)  # far from those that people choose
    rclpy.init(args=[])


def node_command(name: str, *remaps: str, **parameters: object) -> list[str]:
    """The command line of one of our nodes."""
    script = f"from qrher_ros.nodes.{name} import main; main()"
    words = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
    words += [word for remap in remaps for word in ("-r", remap)]
    return [sys.executable, "-c", script, "--ros-args", "--log-level", "error", *words]


@contextmanager
def running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process that ends with the block."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def megabytes(process: subprocess.Popen[bytes], field: str) -> float:
    """A process's resident memory: `VmRSS` for now, or `VmHWM` for its peak."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6
