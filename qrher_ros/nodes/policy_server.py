"""The `policy_server` node: a lifecycle around a `Controller` and its `Wiring`."""

import gc
import math
import time
from dataclasses import replace
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from qrher_ros.errors import UserError
from qrher_ros.nodes import markers, messages
from qrher_ros.nodes.options import ServerOptions
from qrher_ros.nodes.program import program
from qrher_ros.nodes.wiring import Wiring
from qrher_ros.policy.controller import Controller
from qrher_ros.policy.profile import Profile
from qrher_ros.policy.readings import Moment
from qrher_ros.policy.runtime import Policy
from qrher_ros.tasks.task import CONTROL_PERIOD
from qrher_ros.validate import checked_values

try:  # it builds no wait set for each message, which saves about 0.3 ms
    from rclpy.experimental import EventsExecutor as Executor
except ImportError:  # before Jazzy
    from rclpy.executors import SingleThreadedExecutor as Executor

WATCH_PERIOD = CONTROL_PERIOD / 2  # s
DIAGNOSTICS_PERIOD = 1.0  # s


class PolicyServer(LifecycleNode):  # type: ignore[misc]
    """Call `start` once, `watch` often, and `release` before ending."""

    def start(self, options: ServerOptions) -> None:
        """Configure, and for a simulated robot activate too. Bad options raise a `UserError`."""
        self._options, self._said = options, ""
        self._wiring: Wiring | None = self._wire()
        self._next_watch = self._next_markers = -math.inf
        self._next_diagnostics = time.monotonic() + DIAGNOSTICS_PERIOD
        self._diagnostics = self.create_publisher(
            DiagnosticArray, "/diagnostics", messages.RELIABLE
        )
        self.create_service(Trigger, "~/resume", self._on_resume)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.trigger_configure()
        if self._wiring.controller.profile.simulated:
            self.trigger_activate()

    def watch(self) -> None:
        """Stop the robot if an input has gone stale or bad, and keep reports coming."""
        now, wiring = time.monotonic(), self._wiring
        if now < self._next_watch:
            return
        self._next_watch = now + WATCH_PERIOD
        if wiring:
            wiring.send(wiring.controller.watch())
            if now >= self._next_markers:
                self._next_markers = now + markers.PERIOD
                wiring.draw()
        if periodic := now >= self._next_diagnostics:
            self._next_diagnostics = now + DIAGNOSTICS_PERIOD
            if wiring:
                wiring.traffic.close_interval(now)
        self._diagnose(periodic)

    def release(self) -> TransitionCallbackReturn:
        """Stop the robot, and leave its topics."""
        wiring, self._wiring = self._wiring, None
        if wiring:
            wiring.close()
        return TransitionCallbackReturn.SUCCESS

    def on_configure(self, _: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._wiring = self._wiring or self._wire()
        except (UserError, OSError) as error:
            self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        assert self._wiring
        self._wiring.controller.activate()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: LifecycleState) -> TransitionCallbackReturn:
        assert self._wiring
        self._wiring.send(self._wiring.controller.deactivate())
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self.release()

    on_shutdown = on_error = on_cleanup

    def _wire(self) -> Wiring:
        options, clock = self._options, self.get_clock()
        profile, policy = Profile.load(options.robot), Policy.load(options.model, options.provider)
        controller = Controller(
            policy,
            profile,
            options.timeout,
            lambda: Moment(clock.now().nanoseconds / 1e9, time.monotonic()),
            options.max_steps,
        )
        wiring = Wiring(self, controller, options.dry_run)
        self.get_logger().info(
            f"Serving {policy.task.env_id} from {options.model} on {options.provider}"
            f" to {options.robot}{', as a dry run' if options.dry_run else ''}"
        )
        return wiring

    def _on_resume(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        controller = self._wiring.controller if self._wiring else None
        if not (controller and controller.active):
            response.message = "the server is not active; activate it"
        else:
            response.success = True
            response.message = "send a new goal" if controller.fault else "there was no fault"
            controller.resume()
        return response

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for model in (p.value for p in parameters if p.name == "model"):
                self._swap(model)
        except (UserError, OSError) as error:
            self.get_logger().error(f"Keeping {self._options.model}: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _swap(self, model: Any) -> None:
        if not isinstance(model, str):
            raise UserError("model cannot be unset")
        if self._wiring:  # nothing watches the robot while a file loads
            self._wiring.send(self._wiring.controller.pause())
        policy = Policy.load(model, self._options.provider)
        if self._wiring:
            self._wiring.controller.swap(policy)
        self._options = replace(self._options, model=model)
        self.get_logger().info(f"The policy is now {model}")

    def _status(self) -> tuple[bytes, str]:
        if not self._wiring:
            return DiagnosticStatus.WARN, "not configured"
        controller = self._wiring.controller
        if not controller.active:
            return DiagnosticStatus.WARN, "; ".join(filter(None, ["inactive", controller.problem]))
        if controller.fault:
            return DiagnosticStatus.ERROR, f"stopped until ~/resume: {controller.fault}"
        if controller.moving:
            return DiagnosticStatus.OK, "dry run" if self._options.dry_run else "commanding"
        return DiagnosticStatus.WARN, controller.problem or "waiting for the next reading"

    def _diagnose(self, periodic: bool) -> None:
        level, text = self._status()
        if text != self._said:
            self._log(level, text)
        elif not periodic:
            return
        self._said = text
        values: dict[str, object] = {"model": self._options.model, "robot": self._options.robot}
        if wiring := self._wiring:
            values |= {
                "task": wiring.controller.task.env_id,
                "problems": wiring.controller.problem or None,
                "no subscriber on": ", ".join(wiring.unheard()) or None,
                "commands": wiring.traffic.commands,
                "missed periods": wiring.traffic.missed_periods,
                **wiring.traffic.figures,
            }
        status = messages.status_message(self.get_fully_qualified_name(), level, text, values)
        status.hardware_id = self._options.robot
        header = messages.header_at(self.get_clock().now().nanoseconds / 1e9, "")
        self._diagnostics.publish(DiagnosticArray(header=header, status=[status]))

    def _log(self, level: bytes, text: str) -> None:
        if level == DiagnosticStatus.OK:
            self.get_logger().info(f"Commanding the robot{' in a dry run' * self._options.dry_run}")
        elif level == DiagnosticStatus.ERROR:
            self.get_logger().error(f"Not moving: {text}")
        else:
            self.get_logger().warning(f"Not moving: {text}")


def main() -> None:
    """`ros2 run qrher_ros policy_server`."""
    with program("policy_server", ServerOptions, PolicyServer, Executor) as running:
        options = ServerOptions(**checked_values(ServerOptions, running.given))
        running.declare(options, writable=["model"])
        server: PolicyServer = running.node
        server.start(options)
        gc.freeze()  # or a full collection would walk all that was imported, for a period or more
        try:
            # Not a ROS timer: that would stand still when a simulated clock does.
            while not running.stop.is_set():
                running.executor.spin_once(timeout_sec=WATCH_PERIOD)
                server.watch()
        finally:
            server.release()
