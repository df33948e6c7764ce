# The baselines and the parts of the paper's critic on FetchSlide, under preset `fast`.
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
steps: 300000
seed: [0, 1, 2]
variants:
  - algorithm: [her, cher]  # one output
  - candidates: 0  # quantiles alone
  - {}  # quantiles with return selection
