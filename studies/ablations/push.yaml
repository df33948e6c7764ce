# What each addition of the preset `fast` is worth: a short run with that one switched off.
task: FetchPush
steps: 18000
seed: [0, 1]
threads: 1
validations: 1
validation_episodes: 1
test_episodes: 200
variants:
  - {}
  - geometry: false
  - mirror: false
  - trivial_goal_weight: 1
  - swapped_goals: 0
  - noise_correlation: 0
  - kappa: 1
  - layer_norm: false
  - action_penalty: 0
  - {average_step: 1, final_lr: 1}
