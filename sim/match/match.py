"""A simulated match, which can be stepped, halted, restarted and copied."""

import pickle
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from ...host.control.coach import fix_keeper
from ...host.control.factories import configure_learning
from ...host.copying import DeepCopyMixin
from ...host.custom_roles.faults import RoleFaultError, raise_on_role_fault
from ...host.evolution.program_trees import ProgramSpec, load_programs
from ...host.geometry import Place
from ...host.learning.sarsa import WeightsAndTraces, create_weights_and_traces
from ...host.teams.team import LearnerState
from ...robot.controller import TICK_MS
from ...robot.world import BALL, HALT, MAX_ROBOTS
from ..physics.dynamics import set_pose
from ..physics.pymunk_space import PhysicsSpace
from ..physics.space_state import restore_space_state, save_space_state
from ..referee.placement import place_for_restart
from ..referee.rules import set_pending_restart
from ..scene import Scene
from . import loop
from .engines import StateArray, load_engine
from .match_factory import MatchFactory
from .scripted_side import ScriptedSide
from .state_records import Records

_UNLIMITED_TICKS = 1 << 40
_REMOVED_OFFSET_M = 0.7  # from the side line and between removed robots: beyond the walls
ControlHook = Callable[[loop.MatchState], object]


class Phase(IntEnum):
    """The phase constants of loop.py, which cannot use an enum because it is compiled."""

    PLAYING = loop.PLAYING
    SETTLING = loop.SETTLING
    AWAITING_REFEREE = loop.AWAITING_REFEREE
    HALTED = loop.HALTED


class MatchResult(NamedTuple):
    """Each pair is home's count, then away's."""

    goals: tuple[int, int]
    own_goals: tuple[int, int]
    penalties_conceded: tuple[int, int]
    played_s: float
    mean_ball_x_m: float  # positive in away's half


def _convert_pair(values: Any) -> tuple[int, int]:
    return int(values[0]), int(values[1])


class Match(DeepCopyMixin):
    """Change a match only through its methods, or through the state that a control hook is given.

    A copy is independent, and starts from the same state. With `exact_copies` it also continues
    bit for bit as the original does. Otherwise it solves contacts in another order, and diverges.
    """

    def __init__(
        self,
        factory: MatchFactory,
        seed: int,
        home_direction: int = 1,
        scene: Scene | None = None,
        memory: WeightsAndTraces | None = None,
        state_array: Records | None = None,
        exact_copies: bool = False,
        has_external_referee: bool = False,
    ) -> None:
        self.factory = factory
        self._memory = create_weights_and_traces(np.zeros(1)) if memory is None else memory
        self._exact_copies = exact_copies
        self._space = PhysicsSpace(factory.setup, factory.robots, exact_copies)
        self._scripted_sides = [
            ScriptedSide(script, factory.side_configs[team], factory.setup)
            for team, script in factory.scripts.items()
        ]
        self._bind_state(factory.create_state_array(state_array))
        self._state.seed.state = seed
        self._state.referee.home_direction = home_direction
        if has_external_referee:
            self._state.has_external_referee, self._state.phase = 1, loop.AWAITING_REFEREE
        if scene:
            self._apply_scene(scene)

    def _bind_state(self, state_array: StateArray) -> None:
        """Set every attribute that holds a view of the state, or an address."""
        self._state_array = state_array
        self._state: loop.MatchState = state_array[0]
        self._stepper = load_engine(self.factory.engine)(state_array, self._space, self._memory)

    def move_state(self, state_array: Records) -> None:
        """Continue the match in `state_array`."""
        self._bind_state(self.factory.create_state_array(state_array, self._state_array))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            **dict.fromkeys(("_state", "_stepper")),
            # cloudpickle copies a script's globals and closures, which `copy` and `pickle` do not.
            "_scripted_sides": cloudpickle.dumps(self._scripted_sides),
            "_space": save_space_state(self._space),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _scripted_sides=pickle.loads(state["_scripted_sides"]))
        self._space = PhysicsSpace(self.factory.setup, self.factory.robots, self._exact_copies)
        restore_space_state(self._space, state["_space"])
        self._bind_state(self.factory.create_state_array(source=self._state_array))

    def _apply_scene(self, scene: Scene) -> None:
        state = self._state
        state.starts_from_scene = 1
        state.referee.goals_only = int(not scene.is_refereed)
        for team, poses in enumerate((scene.home, scene.away)):
            if len(poses) != (count := state.sides[team].robot_count):
                raise ValueError(f"the scene has {len(poses)} poses for a side of {count} robots")
            self.set_poses(dict(enumerate(poses, team * MAX_ROBOTS)))
        self.set_ball(scene.ball, scene.ball_velocity_m_s)

    @property
    def state(self) -> loop.MatchState:
        """The live state, for reading. It has the same fields under every engine."""
        return self._state

    @property
    def phase(self) -> Phase:
        """The current phase."""
        return Phase(int(self._state.phase))

    @property
    def is_over(self) -> bool:
        """Whether the clock has reached full time."""
        return bool(self._state.played_ticks >= self._state.full_time_ticks)

    @property
    def played_s(self) -> float:
        """The match clock, which excludes stoppages."""
        return int(self._state.played_ticks) * TICK_MS / 1000

    @property
    def goals(self) -> tuple[int, int]:
        """Home's goals, then away's."""
        return _convert_pair(self._state.referee.goals)

    @property
    def result(self) -> MatchResult:
        """The score and statistics so far."""
        state = self._state
        return MatchResult(
            self.goals,
            _convert_pair(state.statistics.own_goals),
            _convert_pair(state.referee.penalties_conceded),
            self.played_s,
            float(state.statistics.ball_x_sum_m / max(state.played_ticks, 1)),
        )

    def _run_half_ticks(self, start: int, end: int) -> None:
        try:
            self._stepper(start, end)
        except RoleFaultError:  # compiled code cannot format the message
            for config, side in zip(self.factory.side_configs, self._state.sides, strict=True):
                raise_on_role_fault(config.team, side.controllers)
            raise

    def _run_strategies(self) -> None:
        """Track this tick's camera frames and call each strategy, leaving only CONTROL to run."""
        self._state.stage_bits = loop.TRACKING
        self._run_half_ticks(0, 1)
        self._state.stage_bits = loop.CONTROL
        for side in self._scripted_sides:
            side.update_commands(self._state)

    def run_ticks(
        self, tick_count: int = _UNLIMITED_TICKS, on_control: ControlHook | None = None
    ) -> None:
        """Play `tick_count` ticks of 25 ms, or to full time.

        `on_control` runs between the controllers and the physics, and may replace motor duty.
        """
        if not (self._scripted_sides or on_control):
            self._run_half_ticks(0, 2 * tick_count)
            return
        for _ in range(tick_count):
            if self.is_over:
                return
            if self._scripted_sides:
                self._run_strategies()
            self._run_half_ticks(0, 1)
            if on_control:
                on_control(self._state)
            self._run_half_ticks(1, 2)

    def preview_control[Result](self, read_state: Callable[[], Result]) -> Result:
        """Return `read_state()` as it is after the next tick's controllers, and then undo them.

        No strategy is called. The python engine is not supported.
        """
        assert not isinstance(self._state_array, list)
        data = self._state_array.view(np.uint8)
        saved_data = data.copy()
        self._state_array["stage_bits"] = loop.TRACKING | loop.CONTROL
        self._state_array["full_time_ticks"] = _UNLIMITED_TICKS
        try:
            self._run_half_ticks(0, 1)
            return read_state()
        finally:
            data[:] = saved_data

    def run_kernel[Result](self, kernel: Callable[..., Result], *arguments: object) -> Result:
        """Return `kernel(loop, states, space, memory, *arguments)`, which steps the match itself.

        It calls `loop(states, space, memory, start, end)` as `run_half_ticks` is called.
        """
        return kernel(self._stepper.func, *self._stepper.args, *arguments)

    def set_poses(self, poses: Mapping[int, Place]) -> None:
        """Move the body in each slot of `poses` to its pose, with zero velocity."""
        for slot, pose in poses.items():
            set_pose(self._state.bodies, slot, *pose)

    def remove_robot(self, slot: int) -> None:
        """Take the robot in `slot` off the pitch, where no camera, rule or contact involves it."""
        y_m = self.factory.setup.pitch.width_m / 2 + _REMOVED_OFFSET_M * (1 + slot)
        self.set_poses({slot: Place(0, y_m)})
        body, pymunk_body = self._state.bodies.slots[slot], self._space.bodies[slot]
        body.present = 0
        body.force_x_n = body.force_y_n = body.torque_n_m = 0.0
        # The compiled engine does not update an absent body.
        pymunk_body.position, pymunk_body.velocity = (0, y_m), (0, 0)

    def restore_robot(self, slot: int) -> None:
        """Undo `remove_robot`. The robot stays outside the walls until it is given a pose."""
        self._state.bodies.slots[slot].present = 1

    def fix_keeper(self, team: int, keeper_id: int | None) -> None:
        """Keep `team`'s robot `keeper_id` in goal, or let its coach choose if that is None."""
        fix_keeper(self._state.sides[team].coach, keeper_id)

    def set_full_time(self, played_ticks: int) -> None:
        """End the match when its clock reaches `played_ticks`."""
        self._state.full_time_ticks = played_ticks

    def set_ball(self, pose: Place, velocity_m_s: tuple[float, float]) -> None:
        """Move the ball to `pose`, and set its velocity to `velocity_m_s`."""
        self.set_poses({BALL: pose})
        ball = self._state.bodies.slots[BALL]
        ball.vx_m_s, ball.vy_m_s = velocity_m_s

    def set_home_playbook(self, record: Any) -> None:
        """Replace home's playbook with a packed one, keeping its compiled user's roles."""
        home = self._state.sides[0]
        dispatcher_address = home.playbook.dispatch_custom_role
        home.playbook = record
        home.playbook.dispatch_custom_role = dispatcher_address

    def set_home_programs(self, programs: ProgramSpec) -> None:
        """Replace home's evolved programs."""
        load_programs(self._state.sides[0].playbook.programs, programs)

    def set_home_formation(self, action: int) -> None:
        """Make home's coach choose `action` now, and until the next call."""
        coach = self._state.sides[0].coach
        coach.external_action, coach.next_decision_ms = action, 0

    def enable_learning(self, learner_state: LearnerState) -> None:
        """Make home's coach explore, and update the `memory` that the match was given."""
        configure_learning(self._state.sides[0].coach, learner_state)

    def enable_external_control(self, team: int, robot_bits: int) -> None:
        """Make `team`'s robots in `robot_bits` use `wheel_commands` instead of their frames."""
        self._state.sides[team].external_control_bits |= robot_bits

    def divide_duration(self, divisor: int) -> None:
        """Shorten the match to 1 / `divisor` of its length."""
        self._state.full_time_ticks //= divisor

    def add_goals(self, team: int, goal_count: int) -> None:
        """Correct `team`'s score by `goal_count`, which may be negative."""
        self._state.referee.goals[team] += goal_count

    def call_restart(self, restart_type: int, taker: int, change_ends: bool = False) -> None:
        """Stop play for a restart that the built-in referee did not call, such as half time."""
        state = self._state
        if change_ends:
            state.referee.home_direction *= -1
            for side in state.sides:
                side.team_view.direction *= -1
        state.referee.taker = taker
        set_pending_restart(state.referee, state.bodies, restart_type)
        loop.stop_play(state, self._memory)

    def place_for_restart(self, flank: int | None = None) -> None:
        """Place the ball and robots, for an external referee. `flank` overrides the restart's."""
        state = self._state
        state.referee.restart.flank = flank or state.referee.restart.flank
        removed_slots = [
            slot for slot in self.factory.robots if not state.bodies.slots[slot].present
        ]
        for slot in removed_slots:  # so that the others keep their own poses
            self.restore_robot(slot)
        place_for_restart(state.referee, state.bodies)
        for slot in removed_slots:
            self.remove_robot(slot)

    def start_play(self) -> None:
        """Start play after the next tick, for an external referee."""
        self._state.phase, self._state.settling_ticks_left = loop.SETTLING, 1

    def halt_play(self) -> None:
        """Make both hosts send a halt. The match clock stops, but the physics continues."""
        state = self._state
        if state.phase != loop.HALTED:
            state.phase_before_halt, state.phase = state.phase, loop.HALTED
            loop.broadcast_game_state(state, self._memory, HALT)

    def resume_play(self) -> None:
        """Restore the phase that preceded `halt_play`."""
        if self._state.phase == loop.HALTED:
            self._state.phase = self._state.phase_before_halt
            if self._state.phase == loop.PLAYING:
                self.start_play()


def run_match(
    match: Match,
    on_tick: Callable[[Match], object] | None = None,
    until: Callable[[Match], bool] | None = None,
    on_control: ControlHook | None = None,
    tick_stride: int = 1,
) -> MatchResult:
    """Play `match` to full time, or until `until` is true, and return its result.

    Viewers use `on_tick`, which runs every `tick_stride` ticks. Recorders and hardware use
    `on_control`. With no callback the whole match is one compiled call.
    """
    tick_count = tick_stride if on_tick or until else _UNLIMITED_TICKS
    while not (match.is_over or (until and until(match))):
        match.run_ticks(tick_count, on_control)
        if on_tick:
            on_tick(match)
    return match.result


def has_goal(match: Match) -> bool:
    """Return whether either side has scored, for `run_match`'s `until`."""
    return match.goals != (0, 0)
