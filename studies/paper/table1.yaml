# The paper's Table 1, at 50 epochs of 500 episodes.
task: HandManipulatePenRotate
preset: paper
algorithm: [her, cher, qrher]
seed: [0, 1000, 10000, 20000, 100000]
steps: 2.5e6
updates_per_step: 0.2  # HER's usual 40 batches for two episodes, which here have 100 steps
envs: 8
validations: 6
validation_episodes: 50
test_episodes: 200
