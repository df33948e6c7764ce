# A Franka FR3 with its hand, under MoveIt Servo, standing on the table that it works on.
# Servo must take twists in `speed_units`.
frame: fr3_link0
mount: {xyz: [0.85, 0.75, 0.40]}  # the task's starts and goals lie about 0.5 m ahead, along x
other_frames:
  base: {}  # the driver reports in the URDF's root; say here how that lies, if it is not fr3_link0
topics:
  tool_pose: /franka_robot_state_broadcaster/current_pose

arm:
  measured_by: tool_pose
  tool_offset: [0, 0, 0]  # the hand's TCP is between its fingertips
  tool_speed: 0.25
  workspace: {x: [0.25, 0.75], y: [-0.3, 0.3], z: [0.02, 0.5]}
  joints:
    r_gripper_finger_joint: {name: fr3_finger_joint1, range: [0, 0.04]}
    l_gripper_finger_joint: {name: fr3_finger_joint2, range: [0, 0.04]}
  outputs:
    - {type: TwistStamped, topic: /servo_node/delta_twist_cmds}
    - {type: GripperWidth, topic: gripper_width}
