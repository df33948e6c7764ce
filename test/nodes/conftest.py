import subprocess
import sys
import time

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor

PATIENCE = 120  # s: a bound on a hang, not a measure of speed


class Ros:
    """Our nodes as real processes, and a node in this one that talks to them over DDS."""

    def __init__(self, folder):
        self.node = rclpy.create_node("test")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._folder, self._processes = folder, []

    def start(self, name, *plain, **parameters):
        script = f"from qrher_ros.nodes.{name} import main; main()"
        pairs = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
        return self.run(sys.executable, "-c", script, *plain, "--ros-args", *pairs)

    def run(self, *command):
        log = self._folder / f"{len(self._processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(command, stdout=file, stderr=file, cwd=self._folder)
        process.output = log.read_text
        self._processes.append(process)
        return process

    def finish(self, process):
        self.spin_until(lambda: process.poll() is not None)
        return process.returncode

    def record(self, message, topic, qos=100):
        received = []
        self.node.create_subscription(message, topic, received.append, qos)
        return received

    def spin_until(self, done, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not done():
            assert time.monotonic() < deadline, [process.output() for process in self._processes]
            meanwhile()
            pause = time.monotonic() + 0.02
            while time.monotonic() < pause:
                self._executor.spin_once(timeout_sec=0.02)

    def close(self):
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            process.wait(PATIENCE)
        self._executor.shutdown()
        self.node.destroy_node()


@pytest.fixture
def ros(tmp_path):
    rclpy.init(args=[])
    running = Ros(tmp_path)
    yield running
    running.close()
    rclpy.shutdown()
