# Additions of the preset `fast`, each switched off in a short run of FetchPickAndPlace.
task: FetchPickAndPlace
# The sizes that preset `fast` has on a CPU, so that a GPU runs the same experiment.
envs: 4
actor_width: 128
critic_width: 128
batch_size: 256
updates_per_step: 0.5
validations: 4
validation_episodes: 48
test_episodes: 200
steps: 40000
seed: [0, 1, 2, 3, 4]
variants:
  - {}
  - swapped_goals: 0
  - noise_correlation: 0
  - kappa: 1
