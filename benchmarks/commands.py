"""Seconds of whole `qrher` commands, start-up included."""

import tempfile

from rival import timed

COMMANDS = (
    "--help",
    "inspect FetchPush",
    "train --steps=100 --validation-episodes=1 --test-episodes=0 --out={folder}/start",
    "train --out={folder}/reach",
    "export {folder}/reach --episodes=0 --out={folder}/reach.onnx",
    "evaluate FetchPush",
    "evaluate HandManipulatePenRotate",
    "render FetchPush --out={folder}/push.gif",
    "render FetchPush --out={folder}/push.mp4",
)


def main() -> None:
    """Print a line for each command."""
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS:
            arguments = [word.format(folder=folder) for word in command.split()]
            print(f"{timed('-m', 'qrher_ros', *arguments)[0]:5.1f} s  qrher {command}", flush=True)


if __name__ == "__main__":
    main()
