"""Letting a program finish in good order when it is told to end."""

import signal
from threading import Event


def stop_on_signals() -> Event:
    """An event that SIGINT and SIGTERM set in place of ending the process.

    A repeated signal changes nothing: under `ros2 launch`, one Ctrl-C arrives twice.
    """
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
