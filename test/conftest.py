import os

import pytest

# However pytest was started, no node of ours can be found by a robot on the network.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
os.environ["ROS_DOMAIN_ID"] = str(60 + os.getpid() % 40)

os.environ["OMP_NUM_THREADS"] = "1"  # torch's spinning threads would starve the nodes


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    """Makes the policy file of a task from an actor with random weights."""
    # Imported here, so that the server's tests also run on a robot's computer, without torch.
    torch = pytest.importorskip("torch")
    from qrher_ros.learn.export import Exporter, Trained
    from qrher_ros.learn.inputs import Features
    from qrher_ros.learn.networks import Actor
    from qrher_ros.learn.settings import Settings
    from qrher_ros.tasks.catalog import find_task

    folder = tmp_path_factory.mktemp("untrained")

    def make(name):
        path = folder / f"{name}.onnx"
        if not path.exists():
            task, settings = find_task(name), Settings(task=name)
            torch.manual_seed(0)
            actor = Actor(Features(task, settings).size, task.action_size, settings)
            Exporter(settings).write(path, Trained(actor.state_dict(), None, 0), None)
        return path

    return make
