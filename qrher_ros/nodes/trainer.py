"""The `trainer` node: one training run, with progress on a topic and a service to stop it."""

from threading import Event, Thread
from typing import TYPE_CHECKING

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import Trigger

from qrher_ros.learn.presets import resolve
from qrher_ros.learn.settings import Settings
from qrher_ros.nodes.messages import status_message
from qrher_ros.nodes.program import Program, program

if TYPE_CHECKING:
    from qrher_ros.learn.run import Outcome, Progress

LOG_PERIOD = 5.0  # s
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Trainer:
    """Trains on the calling thread while another serves ROS."""

    def __init__(self, running: Program) -> None:
        self._running, node = running, running.node
        self._settings = resolve(running.given)
        running.declare(self._settings)
        self._progress = node.create_publisher(DiagnosticStatus, "~/progress", _LATCHED)
        node.create_service(Trigger, "~/stop", self._on_stop)
        self._outcome: Outcome | None = None
        self._ended = Event()

    def run(self) -> None:
        """Train until the end, a signal or a call to `~/stop`."""
        spinner = Thread(target=self._spin)
        spinner.start()
        try:
            from qrher_ros.learn.run import train  # late: torch is slow to import

            self._outcome = train(self._settings, self._running.stop, self._report)
            self._publish(self._outcome.progress, "finished")
            self._running.node.get_logger().info(str(self._outcome))
        finally:
            self._ended.set()
            self._running.executor.wake()
            spinner.join()  # lets a pending call to ~/stop get its answer

    def _spin(self) -> None:
        while not self._ended.is_set():
            self._running.executor.spin_once(timeout_sec=1.0)

    def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._running.stop.set()
        self._ended.wait()
        response.success = self._outcome is not None
        response.message = str(self._outcome or "training failed; see the trainer's log")
        return response

    def _report(self, progress: "Progress") -> None:
        self._publish(progress, "training")
        score = "" if progress.success is None else f", success {progress.success:.2f}"
        self._running.node.get_logger().info(
            f"{progress.steps} of {progress.total_steps} steps{score}",
            throttle_duration_sec=LOG_PERIOD,
        )

    def _publish(self, progress: "Progress", phase: str) -> None:
        values = progress._asdict()
        self._progress.publish(
            status_message(self._settings.task, DiagnosticStatus.OK, phase, values)
        )


def main() -> None:
    """`ros2 run qrher_ros trainer`."""
    with program("trainer", Settings) as running:
        Trainer(running).run()
