"""Builds the package for pip and for colcon. Exact versions are in constraints.txt."""

from pathlib import Path

from setuptools import find_packages, setup

NAME = "qrher_ros"

setup(
    name=NAME,
    version="0.3.1",
    description="Train goal-reaching policies with QR-HER in MuJoCo, and serve them over ROS 2.",
    license="MIT",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    # qrher_ros/models links to models/, and qrher_ros/robots to config/robots/.
    package_data={NAME: ["py.typed", "models/*.onnx", "robots/*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", [str(path) for path in Path("launch").glob("*.launch.py")]),
    ],
    # ROS is left out on purpose: it comes from a sourced installation, or from `make setup`.
    install_requires=[
        "gymnasium>=1.2",
        "gymnasium-robotics==1.4.2",
        "imageio>=2.30",
        "mjbatch==0.1.0",
        "mujoco==3.11.0",  # gymnasium-robotics 1.4.2 cannot build these tasks on later versions
        "numpy>=1.26",
        "pydantic>=2.7",
        "ruamel.yaml>=0.18",
    ],
    extras_require={
        "train": ["onnx>=1.16", "tensorboardX>=2.6", "torch>=2.11", "tqdm>=4.66"],
        # The two overwrite each other's files: install one.
        "cpu": ["onnxruntime>=1.22"],
        "gpu": ["onnxruntime-gpu>=1.22"],
        "report": ["matplotlib>=3.8", "scipy>=1.11"],
        "ray": ["ray>=2.50"],
        "warp": ["mujoco-warp==3.11.0", "warp-lang>=1.20"],
        "video": ["imageio-ffmpeg>=0.5"],
        "test": ["pytest"],  # without this, colcon passes after running no tests
        "bench": ["envpool==1.2.5", "sb3-contrib"],
    },
    entry_points={
        "console_scripts": [
            f"qrher = {NAME}.cli:main",
            f"trainer = {NAME}.nodes.trainer:main",
            f"simulator = {NAME}.nodes.simulator:main",
            f"policy_server = {NAME}.nodes.policy_server:main",
        ]
    },
)
