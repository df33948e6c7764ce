"""Readings and a time in, a command or a named fault out. Knows nothing of ROS."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from qrher_ros.errors import UserError
from qrher_ros.policy.forecast import Forecaster
from qrher_ros.policy.inputs import Inputs
from qrher_ros.policy.limits import JointLimits, ToolLimits, ToolMotion
from qrher_ros.policy.profile import Arm, Profile
from qrher_ros.policy.readings import CLOCK_JUMP, Fault, Moment
from qrher_ros.policy.runtime import Policy
from qrher_ros.tasks.arrays import Array
from qrher_ros.tasks.problem import Observation
from qrher_ros.tasks.task import CONTROL_PERIOD, State

GOAL_PATIENCE = 1.0  # s that a goal waits for good readings, so that no start comes as a surprise


class Decision(NamedTuple):
    """What the policy saw and answered, as batches of one."""

    seen: Observation
    action: Array


class Motion(NamedTuple):
    """What to send to the robot, in its own frame and signs."""

    tool: ToolMotion | None
    joints: Array | None  # set points, in the order of `JointLimits.names`
    decision: Decision | None  # a stop has none


class Controller:
    """Feed `inputs`, call `step` after each message of their trigger, and `watch` often.

    Send every `Motion` that any method returns.
    """

    def __init__(
        self,
        policy: Policy,
        profile: Profile,
        timeout: float,
        clock: Callable[[], Moment],
        max_steps: float = 0.0,
    ) -> None:
        """`clock` reads the robot's clock and a steady one. `max_steps` is the server's option."""
        self.task = task = policy.task
        self.profile, self._timeout, self._clock = profile, timeout, clock
        self._max_steps = max_steps
        self.swap(policy)
        self.inputs = inputs = Inputs(task, profile, timeout)
        robot, self._task_limits = inputs.robot, inputs.kinematics.scene.limits
        self._tool = ToolLimits(robot, inputs.frame, task) if isinstance(robot, Arm) else None
        self.joints = JointLimits(robot, task, self._task_limits) if task.commanded_joints else None

        self.active = False
        self.fault = ""
        """Why it stays stopped until `resume`."""
        self.problem = ""
        """What was wrong at the last look."""
        self._state: State | None = None  # the last that was acted on, while the robot moves
        self._now = self._commanded = clock()
        self._jump, self._eased = "", 0.0
        self._next_stamp, self._waiting_since = -math.inf, math.inf

    @property
    def moving(self) -> bool:
        """Whether the last motion was not a stop."""
        return self._state is not None

    def activate(self) -> None:
        """Allow motion, to a goal that is yet to come."""
        self.active, self.fault, self._jump = True, "", ""
        self._forget()

    def deactivate(self) -> Motion | None:
        """Stop, and stay stopped."""
        self.active = False
        return self.pause()

    def resume(self) -> None:
        """Clear the fault, if there is one, and with it the goal."""
        if self.active and self.fault:
            self.activate()

    def pause(self) -> Motion | None:
        """Stop, if the robot is moving. The next step eases in."""
        state, self._state, self._waiting_since = self._state, None, math.inf
        if state is None:
            return None
        with suppress(Fault):
            state = self.inputs.read_robot(self._look().taken)
        return Motion(
            self._tool.hold(state) if self._tool else None,
            self.joints.hold(state) if self.joints else None,
            None,
        )

    def swap(self, policy: Policy) -> None:
        """Go on with another policy for the same task."""
        if policy.task is not self.task:
            raise UserError(f"that policy is for {policy.task.name}, not {self.task.name}")
        wanted = self._max_steps or policy.metadata.critic
        self.forecaster = Forecaster(policy) if wanted else None
        self._policy = policy
        self._accepted: list[float] = []  # the goal that has passed `max_steps`

    def moment(self, stamp: float) -> Moment:
        """When a reading that arrives now was taken: as its stamp says, where zero means now."""
        now = self._look()
        stamp = stamp or now.stamp
        # Such a stamp would hide any delay. Only a simulation may run ahead of the clock.
        if stamp - now.stamp > self._timeout and not self.profile.simulated:
            return Moment(stamp, math.inf)
        return Moment(stamp, now.taken - max(0.0, now.stamp - stamp))

    def step(self, at: Moment) -> Motion | None:
        """Answer the reading of this moment, if a command is due."""
        if not (self.active and not self.fault and self._due(at.stamp)):
            return None
        now = self._look()
        try:
            self._refuse_jump()
            return self._decide(now)
        except Fault as fault:
            return self._on_fault(fault, now)

    def watch(self) -> Motion | None:
        """Stop the robot if an input has gone stale or bad."""
        now = self._look()
        try:
            self._refuse_jump()
            if problems := self.inputs.problems(now.taken):
                raise Fault(problems)
            if self.moving and now.taken - self._commanded.taken > self._timeout + CONTROL_PERIOD:
                raise Fault(f"the stamps of {self.inputs.trigger} do not advance")
        except Fault as fault:
            return self._on_fault(fault, now)
        self.problem = ""
        return None

    def _look(self) -> Moment:
        """Read the clock. When it has jumped, nothing from before can be dated."""
        before, now = self._now, self._clock()
        self._now, passed = now, now.stamp - before.stamp
        if passed < -CONTROL_PERIOD or passed > now.taken - before.taken + CLOCK_JUMP:
            self._jump = f"the clock jumped by {passed:+.2f} s"
            self._forget()
        return now

    def _refuse_jump(self) -> None:
        jump, self._jump = self._jump, ""
        if jump:
            raise Fault(jump)

    def _forget(self) -> None:
        self.inputs.forget()
        self._accepted = []
        self._next_stamp, self._waiting_since = -math.inf, math.inf

    def _due(self, stamp: float) -> bool:
        """The robot's own stamps set the pace, so it holds in simulated time as in real."""
        early = self._next_stamp - stamp
        if CONTROL_PERIOD / 4 < early < CLOCK_JUMP:
            return False
        on_schedule = abs(early) < CONTROL_PERIOD  # otherwise there was a gap or a new clock
        self._next_stamp = (self._next_stamp if on_schedule else stamp) + CONTROL_PERIOD
        return True

    def _decide(self, now: Moment) -> Motion:
        state, goal = self.inputs.read(now.taken)
        if self._tool and self.moving:
            self._tool.check(state)
        observation, achieved = self.task.observe(state)
        seen = Observation(observation, achieved, self.task.aligned_goal(goal, achieved))
        action = self._policy.act(*seen)
        if not math.isfinite(sum(action[0].tolist())):
            raise Fault("the policy's action is not finite")
        self._decline_long_shot(goal[0].tolist(), seen, action)
        command = self.task.command(state, action, self._task_limits)

        seconds = self._advance(state, now)
        share = min(1.0, self._eased / self.profile.ease_in) if self.profile.ease_in else 1.0
        return Motion(
            self._tool.move(state, command.tool_step[0], share) if self._tool else None,
            self.joints.move(command.joint_targets[0], share * seconds) if self.joints else None,
            Decision(seen, action),
        )

    def _decline_long_shot(self, goal: list[float], seen: Observation, action: Array) -> None:
        """Each goal is judged once, before the first motion towards it."""
        if not (self.forecaster and self._max_steps) or goal == self._accepted:
            return
        (steps,) = self.forecaster(seen, action).expected
        if not steps <= self._max_steps:
            raise self.inputs.goal.refuse(
                f"is declined: it is expected to take {steps:.1f} steps, over {self._max_steps:g}"
            )
        self._accepted = goal

    def _advance(self, state: State, now: Moment) -> float:
        """Note a command, and return the seconds of motion that it may ask for."""
        seconds = CONTROL_PERIOD
        if not self.moving:
            self._eased = 0.0
            if self._tool:
                self._tool.start(state)
            if self.joints:
                self.joints.start(state)
        elif not self.profile.simulated:  # messages that come in a burst gain no speed
            seconds = min(max(0.0, now.stamp - self._commanded.stamp), CONTROL_PERIOD)
        self._state, self._commanded, self.problem = state, now, ""
        self._eased += seconds
        return seconds

    def _on_fault(self, fault: Fault, now: Moment) -> Motion | None:
        self.problem = str(fault)
        has_goal = self.inputs.goal.value is not None
        self._waiting_since = min(self._waiting_since, now.taken) if has_goal else math.inf
        interrupted = self.moving or now.taken - self._waiting_since > GOAL_PATIENCE
        if interrupted and self.active and not self.profile.simulated:
            self.fault = self.fault or self.problem
        return self.pause() if self.moving else None
