# A right Shadow Dexterous Hand, held level with its palm up, under its trajectory controllers.
# Ranges and speeds are those of its URDF, in sr_description.
frame: rh_forearm
mount: {parent: forearm, xyz: [0, 0.01, 0.043]}  # so that the two wrists coincide

hand:
  joint_speed: 2
  workspace: {x: [-0.15, 0.15], y: [-0.2, 0.05], z: [0.2, 0.5]}  # around the palm
  joints:
    WRJ1: {name: rh_WRJ2, range: [-0.523, 0.174]}
    WRJ0: {name: rh_WRJ1, range: [-0.698, 0.488]}
    FFJ3: {name: rh_FFJ4, range: [-0.349, 0.349], sign: -1}
    FFJ2: {name: rh_FFJ3, range: [-0.261, 1.57]}
    FFJ1: {name: rh_FFJ2, range: [0, 1.57]}
    FFJ0: {name: rh_FFJ1, range: [0, 1.57], follows: FFJ1}
    MFJ3: {name: rh_MFJ4, range: [-0.349, 0.349], sign: -1}
    MFJ2: {name: rh_MFJ3, range: [-0.261, 1.57]}
    MFJ1: {name: rh_MFJ2, range: [0, 1.57]}
    MFJ0: {name: rh_MFJ1, range: [0, 1.57], follows: MFJ1}
    RFJ3: {name: rh_RFJ4, range: [-0.349, 0.349]}
    RFJ2: {name: rh_RFJ3, range: [-0.261, 1.57]}
    RFJ1: {name: rh_RFJ2, range: [0, 1.57]}
    RFJ0: {name: rh_RFJ1, range: [0, 1.57], follows: RFJ1}
    LFJ4: {name: rh_LFJ5, range: [0, 0.785]}
    LFJ3: {name: rh_LFJ4, range: [-0.349, 0.349]}
    LFJ2: {name: rh_LFJ3, range: [-0.261, 1.57]}
    LFJ1: {name: rh_LFJ2, range: [0, 1.57]}
    LFJ0: {name: rh_LFJ1, range: [0, 1.57], follows: LFJ1}
    THJ4: {name: rh_THJ5, range: [-1.047, 1.047], speed: 4}
    THJ3: {name: rh_THJ4, range: [0, 1.221], speed: 4}
    THJ2: {name: rh_THJ3, range: [-0.209, 0.209], speed: 4}
    THJ1: {name: rh_THJ2, range: [-0.698, 0.698], sign: -1}
    THJ0: {name: rh_THJ1, range: [-0.261, 1.57], sign: -1, speed: 4}
  outputs:
    - type: JointTrajectory
      topic: /rh_wr_trajectory_controller/command
      joints: [rh_WRJ1, rh_WRJ2]
    - type: JointTrajectory
      topic: /rh_trajectory_controller/command
      joints: [
        rh_FFJ1, rh_FFJ2, rh_FFJ3, rh_FFJ4,
        rh_MFJ1, rh_MFJ2, rh_MFJ3, rh_MFJ4,
        rh_RFJ1, rh_RFJ2, rh_RFJ3, rh_RFJ4,
        rh_LFJ1, rh_LFJ2, rh_LFJ3, rh_LFJ4, rh_LFJ5,
        rh_THJ1, rh_THJ2, rh_THJ3, rh_THJ4, rh_THJ5,
      ]
