# The `simulator` node: Gymnasium's own robots, frame and names. No limit here binds a policy.
simulated: true
frame: world
mount: {}
ease_in: 0

arm:
  measured_by: joint_states
  tool_speed: 1.5
  joint_speed: 10
  workspace: {x: [0.0, 2.2], y: [-0.5, 2.0], z: [-0.3, 1.8]}
  push_height: 2
  max_turn: 4
  outputs:
    - {type: TwistStamped, topic: twist_command}
    - {type: JointTrajectory, topic: joint_command}

hand:
  joint_speed: 100
  outputs:
    - {type: JointTrajectory, topic: joint_command}
