"""Rates and latency, for diagnostics."""

import math
import statistics
from collections.abc import Iterable

from qrher_ros.tasks.task import CONTROL_PERIOD


class Traffic:
    """Counts messages and times commands. Times are seconds on a steady clock."""

    def __init__(self, topics: Iterable[str], now: float) -> None:
        self.received = dict.fromkeys(topics, 0)
        self.commands = self.missed_periods = 0
        self.figures: dict[str, str] = {}
        """Those of the last interval."""
        self._latencies: list[float] = []
        self._ages: list[float] = []
        self._began, self._last_command = now, math.inf

    def commanded(self, taken: float, received: float, sent: float) -> None:
        """Note a command that answers a reading."""
        self.commands += 1
        self.missed_periods += int(max(0.0, (sent - self._last_command) / CONTROL_PERIOD - 1))
        self._last_command = sent
        self._latencies.append(sent - received)
        self._ages.append(sent - taken)

    def stopped(self) -> None:
        """No period is missed while the robot is meant to stand."""
        self._last_command = math.inf

    def close_interval(self, now: float) -> None:
        """Work out `figures`, and start counting anew."""
        counts = self.received | {"command": len(self._latencies)}
        self.figures = {f"{k} Hz": f"{n / (now - self._began):.1f}" for k, n in counts.items()}
        for name, times in (("latency", self._latencies), ("reading age", self._ages)):
            if times:
                self.figures[f"{name} median ms"] = f"{1e3 * statistics.median(times):.2f}"
                self.figures[f"{name} max ms"] = f"{1e3 * max(times):.2f}"
            times.clear()
        self.received, self._began = dict.fromkeys(self.received, 0), now
