"""Joint states at 1 kHz into the `fetch` profile: does the server miss a period, or grow?"""

import argparse
import math
import time
from contextlib import closing

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from harness import Peer, megabytes, node_command, running, start_ros
from sensor_msgs.msg import JointState

from qrher_ros.nodes import messages
from qrher_ros.nodes.messages import RELIABLE
from qrher_ros.sim.scene import Scene
from qrher_ros.tasks.catalog import find_task
from qrher_ros.tasks.task import CONTROL_PERIOD

RATE = 1000  # Hz, of joint states
TRACKER_EVERY = 10  # joint states to each object pose and goal
SETTLING = 5  # s before anything is counted


def main() -> None:
    """Print the gaps between commands, and the memory minute by minute."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    seconds = SETTLING + 60 * parser.parse_args().minutes
    start_ros()
    task, stamps = find_task("FetchPush"), []
    home = Scene(task).home.joint_position[0]
    command = node_command("policy_server", model=task.name, robot="fetch")
    with closing(Peer()) as peer, running(command) as server:
        peer.node.create_subscription(
            TwistStamped,
            "/arm_controller/cartesian_twist/command",
            lambda twist: stamps.append(messages.seconds(twist.header.stamp)),
            RELIABLE,
        )
        joints, goals, poses = (
            peer.node.create_publisher(*topic, RELIABLE)
            for topic in (messages.JOINT_STATES, messages.GOAL, messages.OBJECT_POSE)
        )
        peer.transition("activate")
        state = JointState(name=list(task.joint_names))  # no velocities, so they are estimated
        began, sent, memory = time.time(), [], []
        for i in range(int(seconds * RATE)):
            peer.wait(lambda: False, max(1e-4, began + i / RATE - time.time()))
            sway, state.header = (
                0.02 * math.sin(i / RATE),
                messages.header_at(time.time(), "base_link"),
            )
            if i % TRACKER_EVERY == 0:
                for publisher, x in ((poses, 0.6), (goals, 0.75)):
                    pose = messages.pose_message([x, sway, 0.425])
                    publisher.publish(PoseStamped(header=state.header, pose=pose))
            state.position = (home + sway * (np.arange(len(home)) == 1)).tolist()
            joints.publish(state)
            sent.append(time.time())
            if i % (60 * RATE) == SETTLING * RATE:
                memory.append(megabytes(server, "VmRSS"))
        memory.append(megabytes(server, "VmRSS"))
        peer.wait(lambda: False, CONTROL_PERIOD)

    start, end = began + SETTLING, sent[-1]
    gaps = np.diff([start, *(t for t in stamps if start < t < end), end])
    pauses = np.diff(sent[SETTLING * RATE :])  # the server cannot answer what is not sent
    print(
        f"{len(sent) / (end - began):.0f} states a second for {end - start:.0f} s,"
        f" at most {1e3 * pauses.max():.1f} ms apart;"
        f" {(pauses > CONTROL_PERIOD).sum()} pauses longer than a period\n"
        f"{len(gaps) - 1} commands of {(end - start) / CONTROL_PERIOD:.0f},"
        f" at most {1e3 * gaps.max():.1f} ms apart;"
        f" {(gaps >= 2 * CONTROL_PERIOD).sum()} missed periods (gaps of two or more),"
        f" {(gaps > 1.5 * CONTROL_PERIOD).sum()} over half a period late\n"
        f"Resident MB by the minute: {', '.join(f'{size:.1f}' for size in memory)}"
    )


if __name__ == "__main__":
    main()
