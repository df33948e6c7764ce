# Success for a budget with each task's defaults. About two and a half hours of one core.
threads: 1
test_episodes: 200
variants:
  - {task: FetchReach, seed: [0, 1, 2, 3, 4]}
  - {task: FetchPush, steps: 24000, seed: [0, 1, 2, 3, 4]}
  - {task: FetchPickAndPlace, steps: 6e4, seed: [0, 1, 2, 3, 4]}
  - {task: FetchSlide, validations: 6, seed: [0, 1, 2]}
  - {task: HandReach, seed: [0, 1]}
  - {task: HandManipulatePenRotate, steps: 5e5, validations: 10, seed: [0, 1, 2]}
