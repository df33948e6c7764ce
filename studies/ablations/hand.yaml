# Additions of the preset `fast`, each switched off in a short run of HandReach.
task: HandReach
# The sizes that preset `fast` has on a CPU, so that a GPU runs the same experiment.
envs: 16
actor_width: 128
critic_width: 128
batch_size: 256
updates_per_step: 0.2
validations: 4
validation_episodes: 48
test_episodes: 200
noise_spread: 8  # no preset has it, since it shows no worth here
steps: 100000
seed: [0, 1, 2, 3]
variants:
  - {}
  - frontier_step: 0
  - noise_spread: 1
  - explored_steps: 0
  - {average_step: 1, final_lr: 1}
  - swapped_goals: 0
  - noise_correlation: 0
