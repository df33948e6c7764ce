import math
import re

import pytest
from rosgraph_msgs.msg import Clock

from qrher_ros.nodes import messages
from qrher_ros.sim.kinematics import Kinematics
from qrher_ros.tasks.catalog import find_task


@pytest.mark.parametrize(
    ("task", "episodes", "at_least"),
    [
        ("FetchPush", 10, 8),
        ("FetchPickAndPlace", 10, 8),
        ("HandReach", 10, 6),
        ("HandManipulateBlockRotateZ", 10, 6),
    ],
)
def test_a_shipped_policy_reaches_its_goals_over_dds(ros, task, episodes, at_least):
    ros.start("policy_server", model=task, use_sim_time="true", timeout=5)
    simulator = ros.start("simulator", task=task, lockstep="true", episodes=episodes)
    assert ros.finish(simulator) == 0
    reached = re.search(rf"^(\d+) of {episodes} goals reached", simulator.output(), re.MULTILINE)
    assert int(reached[1]) >= at_least


def test_the_defaults_work_together_in_real_time(ros):
    clock = ros.record(Clock, "/clock")
    simulator = ros.start("simulator", episodes=1, min_success=1)
    ros.spin_until(lambda: clock)
    ros.start("policy_server")
    assert ros.finish(simulator) == 0
    times = [messages.seconds(message.clock) for message in clock]
    assert times == sorted(set(times))
    assert times[-1] - times[0] >= 40 * 0.04


def test_the_simulated_arm_goes_to_a_goal_of_the_users(ros):
    kinematics, target = Kinematics(find_task("FetchReach")), [1.3, 0.85, 0.6]
    states = ros.record(*messages.JOINT_STATES)
    publisher = ros.node.create_publisher(*messages.GOAL, 10)
    goal = messages.goal_message(find_task("FetchReach"), messages.header_at(0), target)
    ros.start("policy_server", use_sim_time="true")
    ros.start("simulator", goals="false")

    def distance():
        return math.dist(
            kinematics.state(states[-1].position, states[-1].velocity).points[0], target
        )

    ros.spin_until(lambda: len(states) > 5)
    assert distance() > 0.1
    ros.spin_until(lambda: distance() < 0.05, lambda: publisher.publish(goal))


def test_too_few_goals_is_a_failure(ros, untrained):
    model = untrained("FetchReach")
    ros.start("policy_server", model=model)
    simulator = ros.start("simulator", task=model, lockstep="true", episodes=2, min_success=0.9)
    assert ros.finish(simulator) == 1
    assert "0 of 2 goals reached" in simulator.output()
