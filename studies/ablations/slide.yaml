# Additions of the preset `fast` that were made for FetchSlide, each switched off in a short run.
task: FetchSlide
# The sizes that preset `fast` has on a CPU, so that a GPU runs the same experiment.
envs: 16
actor_width: 128
critic_width: 256
batch_size: 512
updates_per_step: 0.08
validations: 3
validation_episodes: 48
test_episodes: 200
steps: 120000
seed: [0, 1, 2, 3]
variants:
  - {}
  - goal_jitter: 0
  - swapped_goals: 0
  - noise_correlation: 0
  - kappa: 1
  - {average_step: 1, final_lr: 1}
