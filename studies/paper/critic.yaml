# What the paper's own idea is worth under preset `fast`.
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
steps: 90000
seed: [0, 1, 2, 3, 4]
variants:
  - algorithm: her  # one output
  - candidates: 0  # quantiles alone
  - {}  # quantiles with return selection
