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


def test_the_settings_page_is_current():
    command = [sys.executable, ROOT / "scripts" / "settings_page.py"]
    page = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert page == (ROOT / "docs" / "settings.md").read_text(), "run: make docs"


def test_the_python_example_in_the_docs_runs(tmp_path):
    text = (ROOT / "docs" / "python.md").read_text()
    example = text.split("```python")[1].split("```")[0].replace("FetchPush", "FetchReach")
    quick = example.replace('{"task"', '{"steps": 100, "test_episodes": 1, "task"')
    subprocess.run([sys.executable, "-c", quick], cwd=tmp_path, check=True)
    assert list(tmp_path.glob("runs/*/policy.onnx"))
