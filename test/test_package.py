import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import qrher_ros

ROOT = Path(__file__).parents[1]


def test_colcon_sees_an_ament_package():
    command = [sys.executable, "-m", "colcon", "--log-base", "/dev/null", "list"]
    listed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert listed.stdout.split() == ["qrher_ros", ".", "(ros.ament_python)"]


def test_the_version_is_the_same_everywhere():
    declared = ElementTree.parse(ROOT / "package.xml").findtext("version")
    assert declared == qrher_ros.__version__ == version("qrher_ros")
