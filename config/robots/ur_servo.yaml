# A Universal Robots arm under MoveIt Servo, standing on the table that it works on.
# Servo must take twists in `speed_units`, and the arm's TCP must be at the grip point.
frame: base_link
mount: {xyz: [0.85, 0.75, 0.40]}  # the task's starts and goals lie about 0.5 m ahead, along x
other_frames:
  base: {rpy: [0, 0, 3.141592653589793]}  # the driver reports the TCP in this one
topics:
  tool_pose: /tcp_pose_broadcaster/pose

arm:
  measured_by: tool_pose
  tool_offset: [0, 0, 0]
  tool_speed: 0.25
  workspace: {x: [0.25, 0.75], y: [-0.3, 0.3], z: [0.02, 0.45]}
  outputs:
    - {type: TwistStamped, topic: /servo_node/delta_twist_cmds}
