# A Fetch with the Cartesian twist controller of robot_controllers.
frame: base_link
mount: {parent: base_link}  # where the task has it, so a table's top is to be 0.40 m above it

arm:
  measured_by: joint_states
  tool_offset: [0.02, 0, 0]  # from gripper_link
  tool_speed: 0.1  # the controller's cap on joint speed allows about this along x
  workspace: {x: [0.4, 0.9], y: [-0.35, 0.35], z: [0.42, 0.95]}
  joints:
    r_gripper_finger_joint: {name: r_gripper_finger_joint, range: [0, 0.05]}
    l_gripper_finger_joint: {name: l_gripper_finger_joint, range: [0, 0.05]}
  outputs:
    - {type: TwistStamped, topic: /arm_controller/cartesian_twist/command}
    - {type: GripperWidth, topic: gripper_width}
