# The paper's Figure 1, at 50 epochs of 500 episodes.
task: FetchSlide
preset: paper
algorithm: [her, cher, qrher]
seed: [0, 1, 2]
steps: 1.25e6
envs: 8
validations: 6
validation_episodes: 100
test_episodes: 200
