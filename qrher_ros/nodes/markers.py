"""What the server believes, drawn for RViz in the robot's frame."""

from contextlib import suppress

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from qrher_ros.nodes import messages
from qrher_ros.policy.controller import Controller
from qrher_ros.policy.readings import Fault
from qrher_ros.tasks.arrays import Array

PERIOD = 0.2  # s

_COLOURS = {
    "workspace": ColorRGBA(r=0.5, g=0.5, b=0.5, a=0.15),
    "tool": ColorRGBA(r=0.2, g=0.4, b=1.0, a=1.0),
    "object": ColorRGBA(r=1.0, g=0.6, b=0.0, a=1.0),
    "goal": ColorRGBA(r=0.0, g=0.8, b=0.2, a=0.6),
}
_DOT = (0.015, 0.015, 0.015)  # m
_BOX = (0.03, 0.04, 0.05)  # m: uneven, to show which way it is turned


def markers_of(controller: Controller, now: float) -> MarkerArray:
    """The workspace, and those of grip point or fingertips, object and goal that are known."""
    inputs, frame = controller.inputs, controller.inputs.frame
    header = Header(frame_id=controller.profile.frame)
    drawn = [Marker(header=header, action=Marker.DELETEALL)]

    def draw(name: str, kind: int, size: Array, **fields: object) -> None:
        scale = Vector3(**dict(zip("xyz", size, strict=True)))
        drawn.append(
            Marker(header=header, ns=name, type=kind, scale=scale, color=_COLOURS[name], **fields)
        )

    def draw_points(name: str, values: Array) -> None:
        rows = frame.point_from_world(values.reshape(-1, 3)).tolist()
        draw(name, Marker.SPHERE_LIST, _DOT, points=[Point(x=x, y=y, z=z) for x, y, z in rows])

    def draw_pose(name: str, position: Array, turn: Array) -> None:
        pose = [*frame.point_from_world(position), *frame.quaternion_from_world(turn)]
        draw(name, Marker.CUBE, _BOX, pose=messages.pose_message(list(map(float, pose))))

    if box := inputs.robot.workspace:
        ranges = box.x, box.y, box.z
        centre = messages.pose_message([(low + high) / 2 for low, high in ranges])
        draw("workspace", Marker.CUBE, [float(high - low) for low, high in ranges], pose=centre)
    with suppress(Fault):
        draw_points("tool", inputs.read_robot(now).points)
    thing, goal = None, inputs.goal.value
    with suppress(Fault):
        thing = inputs.object.read(now)
        draw_pose("object", thing[:3], thing[3:])
    if goal is not None and len(goal) != 7:
        draw_points("goal", goal)
    elif goal is not None and thing is not None:
        # A goal whose position does not count is drawn on the object.
        draw_pose("goal", (goal if controller.task.goal_box else thing)[:3], goal[3:])
    return MarkerArray(markers=drawn)
