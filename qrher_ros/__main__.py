"""`python -m qrher_ros`."""

from qrher_ros.cli import main

main()
