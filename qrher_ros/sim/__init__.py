"""How state advances: batched MuJoCo physics, and kinematics from joint readings."""
