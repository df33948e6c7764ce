# The ranges that the paper gives for N and epsilon, under preset `fast` with a true quantile loss.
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
kappa: 1
steps: 1.25e6
seed: [0, 1, 2]
variants:
  - {}  # 20 quantiles, epsilon 0.2
  - quantiles: [50, 100, 200, 500]
  - epsilon: [0.1, 0.3]
