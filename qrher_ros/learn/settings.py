"""Every training setting. Launch files import this, so it needs the standard library alone."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from qrher_ros.declare import setting


@dataclass(frozen=True)
class Settings:
    """Train a policy. docs/settings.md has the defaults of each task."""

    # The run
    task: str = setting("FetchReach", "A Fetch or Hand task, or module:EnvId for your own.")
    out: str = setting("", "The run folder, new or empty. Unset: runs/<task>-<date>-<time>.")
    resume: bool = setting(False, "Go on from the checkpoint in the run folder.")
    algorithm: Literal["qrher", "her", "cher"] = setting(
        "qrher", "QR-HER, or a baseline whose critic has one output and a squared error."
    )
    preset: Literal["fast", "paper"] = setting("fast", "Tuned defaults, or the paper's.")
    seed: int = setting(0, "Seeds the networks, exploration and resets.", ge=0, lt=2**32)
    steps: int = setting(
        35_000, "The budget of steps, over all worlds.", by_task=True, ge=1, le=10**10
    )
    stop_at: float = setting(
        0.0, "End early at this validation success; 0 uses the whole budget.", ge=0, le=1
    )

    # The robot's shortcomings
    speed_limit: float = setting(0.0, "Of a Fetch's tool, in m/s; 0 sets none.", ge=0, le=10)
    action_delay: float = setting(
        0.0, "From an observation to its action, in seconds: a multiple of 0.04.", ge=0, le=1
    )
    observation_noise: float = setting(
        0.0, "Standard deviation of a Fetch task's measured positions, in metres.", ge=0, le=0.1
    )
    episode_steps: int = setting(
        0, "Steps in an episode; 0 takes the task's, lengthened for a speed limit.", ge=0, le=10_000
    )

    # The machine
    device: Literal["auto", "cpu", "cuda"] = setting(
        "auto", "Where the learner runs; auto takes a GPU if there is one."
    )
    physics: Literal["auto", "cpu", "warp"] = setting(
        "auto", "MuJoCo on the CPU, or MuJoCo Warp on the learner's device; auto is cpu."
    )
    threads: int = setting(0, "CPU threads; 0 uses every core.", ge=0, le=1024)
    compile: Literal["auto", "always", "never"] = setting(
        "auto", "Compile the losses; auto does when the run is long enough to gain."
    )
    precision: Literal["auto", "fp32", "bf16"] = setting(
        "auto", "Of the hidden layers in updates; auto takes bf16 where the hardware has it."
    )

    # Collecting experience
    envs: int = setting(4, "Worlds that are simulated together.", by_task=True, ge=1, le=16_384)
    explored_steps: int = setting(
        0, "Steps after which a training episode is cut; 0 plays it out.", by_task=True, ge=0
    )
    frontier_step: float = setting(
        0.0,
        "Aim at most this far past the nearest goal achieved so far; 0 aims at the task's goal.",
        by_task=True,
        ge=0,
    )
    noise: float = setting(
        0.4, "Standard deviation of the action noise.", by_task=True, ge=0, le=10
    )
    noise_spread: float = setting(
        1.0, "Each episode's noise is divided by a factor up to this.", ge=1, le=1000
    )
    noise_correlation: float = setting(0.7, "Of the noise from step to step.", ge=0, lt=1)
    random_actions: float = setting(
        0.1, "Share of uniformly random actions.", by_task=True, ge=0, le=1
    )

    # Replay
    replay_size: int = setting(
        1_000_000, "Transitions that replay holds, mirror images too.", ge=100, le=10**9
    )
    hindsight: float = setting(
        0.7,
        "Share of samples whose goal is one achieved later in the episode.",
        by_task=True,
        ge=0,
        le=1,
    )
    swapped_goals: float = setting(
        0.7, "Share of the other samples that take another episode's goal.", ge=0, le=1
    )
    trivial_goal_weight: float = setting(
        0.02,
        "Weight of hindsight goals that are met before the action is taken.",
        by_task=True,
        gt=0,
        le=1,
    )

    # Knowledge of the task
    geometry: bool = setting(True, "Give the networks relative and symmetry-free inputs.")
    mirror: bool = setting(True, "Also store the mirror image of each Fetch object episode.")
    goal_jitter: float = setting(
        0.0,
        "Noise on half of the hindsight goals, in units of the goal's tolerance.",
        by_task=True,
        ge=0,
        le=10,
    )

    # Networks
    actor_width: int = setting(
        128, "Units in each of the actor's hidden layers.", by_task=True, ge=8, le=4096
    )
    critic_width: int = setting(
        128, "Units in each of the critic's hidden layers.", by_task=True, ge=8, le=4096
    )
    depth: int = setting(3, "Hidden layers.", ge=1, le=16)
    layer_norm: bool = setting(True, "Normalise the critic's hidden layers.")

    # The critic's distribution
    quantiles: int = setting(20, "N, the quantiles that the critic gives.", ge=1, le=1000)
    kappa: float = setting(10.0, "Where the Huber loss turns from square to linear.", gt=0)
    candidates: int = setting(
        4, "K, other initial goals tried in return selection; 0 turns it off.", ge=0, le=64
    )
    epsilon: float = setting(0.2, "Return selection's bound on the relative distance.", ge=0)
    wasserstein_order: float = setting(1.0, "The p of that distance.", ge=1, le=8)

    # Updates
    batch_size: int = setting(256, "Transitions in an update.", by_task=True, ge=1, le=65_536)
    updates_per_step: float = setting(
        0.5, "Updates for each step taken.", by_task=True, gt=0, le=100
    )
    actor_every: int = setting(2, "Critic updates for each update of the actor.", ge=1, le=16)
    gamma: float = setting(0.95, "The discount.", by_task=True, gt=0, lt=1)
    critic_lr: float = setting(1e-3, "Adam's step for the critic.", gt=0, le=1)
    actor_lr: float = setting(1e-3, "Adam's step for the actor.", gt=0, le=1)
    final_lr: float = setting(
        0.1, "What both steps fall to, as a share, over the budget's second half.", gt=0, le=1
    )
    target_step: float = setting(0.08, "How far the target critic follows per update.", gt=0, le=1)
    average_step: float = setting(
        0.02, "How far the exported actor follows the trained one per update.", gt=0, le=1
    )
    action_penalty: float = setting(
        0.1, "On the square of the actor's output before tanh.", by_task=True, ge=0
    )
    action_l2: float = setting(0.0, "On the square of the action itself.", ge=0)

    # Measuring
    validations: int = setting(
        6,
        "Times in the budget that the policy is scored, to keep the best.",
        by_task=True,
        ge=1,
        le=10_000,
    )
    validation_episodes: int = setting(100, "Episodes in each such score.", ge=1, le=16_384)
    test_episodes: int = setting(
        100, "Episodes in stock Gymnasium that score the final policy; 0 skips.", ge=0, le=100_000
    )

    def training_steps(self, episode_steps: int) -> int:
        """The most steps that a training episode has, where a whole one has these."""
        return min(self.explored_steps or episode_steps, episode_steps)

    def portable(self) -> dict[str, Any]:
        """The settings that say how to train, without those that say where."""
        return {
            name: value for name, value in asdict(self).items() if name not in ("out", "resume")
        }
