"""The match loop of every engine. It is plain Python, which numba compiles over a record."""

from ...host.config.pitches import DEFAULT_PITCH, PITCHES
from ...host.control.coach import reward_restart, set_game_state, set_restart
from ...host.control.pipeline import TeamPipeline, process_frame
from ...host.learning.sarsa import WeightsAndTraces
from ...host.prng import Prng, next_uint32, sample_uniform
from ...host.specs import Setup
from ...host.tracking.team_view import update_team_view
from ...host.tracking.tracker import Tracker, update_tracks
from ...robot.controller import TICK_MS, Controller, receive_bytes, run_tick
from ...robot.protocol.command_frames import WheelCommand
from ...robot.world import HALT, KICK_OFF, MAX_ROBOTS, PLAY, PLAY_ON
from ..opponents.state import NO_STRATEGY, OpponentState
from ..opponents.strategies import run_opponent
from ..physics.dynamics import SUBSTEPS, Bodies
from ..physics.forces import update_forces
from ..physics.pymunk_space import PhysicsSpace, step_space
from ..referee.match_statistics import MatchStatistics, update_statistics
from ..referee.placement import place_for_restart
from ..referee.rules import Referee, check_rules, get_attack_direction, is_ball_in_goal
from ..sensors.camera_model import PoseHistory, capture_frame, record_poses, try_start_frame
from ..sensors.link_model import LinkModel, get_arriving_packet, get_departing_packet

# The phases of a match. Its clock runs only in the first.
PLAYING = 0
SETTLING = 1  # until both hosts have seen the restart's positions; the physics is paused
AWAITING_REFEREE = 2  # until an external referee starts play
HALTED = 3  # by the operator

# The stages of `run_controllers`, as bits. A strategy runs in Python between them.
TRACKING = 1
CONTROL = 2


class SideState(TeamPipeline):
    """One team's host, radio and robots."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.link = LinkModel(setup.link)
        self.tracker = Tracker()
        self.opponent = OpponentState(setup)
        self.robot_count = 0
        self.has_new_frame = 0  # from its camera, in this tick
        self.has_strategy = 0
        self.controllers = [Controller() for _ in range(MAX_ROBOTS)]
        self.received_bits = 0  # the robots that this tick's packet reached
        # These robots take `wheel_commands` from Python, instead of from their frames.
        self.external_control_bits = 0
        self.wheel_commands = [WheelCommand() for _ in range(MAX_ROBOTS)]


class MatchState:
    """Everything that changes in a match, apart from pymunk's space and a learner's weights."""

    def __init__(self, setup: Setup = PITCHES[DEFAULT_PITCH]) -> None:
        self.bodies = Bodies(setup)
        self.pose_history = PoseHistory()
        self.referee = Referee(setup.pitch)
        self.statistics = MatchStatistics()
        self.sides = [SideState(setup), SideState(setup)]
        self.seed = Prng()
        self.starts_from_scene = 0
        self.has_external_referee = 0  # it places the robots, and the physics never pauses
        self.stage_bits = TRACKING | CONTROL
        self.phase = SETTLING
        self.phase_before_halt = SETTLING
        self.settling_ticks = 0
        self.settling_ticks_left = 0
        self.ticks = 0
        self.played_ticks = 0
        self.full_time_ticks = 0


def broadcast_game_state(state: MatchState, memory: WeightsAndTraces, game_state: int) -> None:
    """Make both hosts send `game_state`, HALT or PLAY, and the referee's latest restart."""
    for team in range(2):
        coach = state.sides[team].coach
        set_game_state(coach, memory, game_state)
        if state.played_ticks or not state.starts_from_scene:
            set_restart(coach, state.referee.restart.restart_type, state.referee.taker == team)


def stop_play(state: MatchState, memory: WeightsAndTraces) -> None:
    """Halt both teams and begin the referee's latest restart."""
    broadcast_game_state(state, memory, HALT)
    state.settling_ticks_left = state.settling_ticks
    phase = AWAITING_REFEREE if state.has_external_referee else SETTLING
    if state.phase == HALTED:
        state.phase_before_halt = phase
    else:
        state.phase = phase
    if not state.has_external_referee:
        place_for_restart(state.referee, state.bodies)


def _begin_match(state: MatchState, memory: WeightsAndTraces) -> None:
    state.referee.rng.state = next_uint32(state.seed)
    for team in range(2):
        side = state.sides[team]
        side.link.camera_prng.state = next_uint32(state.seed)
        side.link.radio_prng.state = next_uint32(state.seed)
        side.coach.rng.state = next_uint32(state.seed)
        side.team_view.direction = get_attack_direction(state.referee, team)
    state.bodies.ball_model.rng.state = next_uint32(state.seed)
    if not state.starts_from_scene:
        place_for_restart(state.referee, state.bodies)
        broadcast_game_state(state, memory, HALT)
    state.settling_ticks_left = state.settling_ticks


def _run_tracker(state: MatchState, side: SideState) -> None:
    side.has_new_frame = int(try_start_frame(side.link, state.ticks * TICK_MS))
    if side.has_new_frame:
        capture_frame(side.link, state.pose_history, state.bodies, state.ticks)
        update_tracks(side.tracker, side.link.detection_buffer)
        if side.has_strategy:  # wheel speeds cannot be corrected on board, so the host predicts
            effective_s = side.link.detection_buffer.time_s + side.broadcast.age_ms / 1000
            update_team_view(side.team_view, side.tracker, effective_s)


def _run_host(state: MatchState, side: SideState, memory: WeightsAndTraces) -> None:
    now_ms = state.ticks * TICK_MS
    packet = get_departing_packet(side.link, state.ticks)
    packet.length = 0
    if not side.has_new_frame:
        return
    capture_s = side.link.detection_buffer.time_s
    if side.opponent.strategy == NO_STRATEGY:
        process_frame(side, side.tracker, capture_s, memory, packet, now_ms, False)
    else:  # their robots do not predict, so their host does
        update_team_view(side.team_view, side.tracker, capture_s + side.broadcast.age_ms / 1000)
        run_opponent(
            side.opponent, side.team_view, side.coach.state, side.broadcast, packet, now_ms
        )


def _override_wheels(controller: Controller, command: WheelCommand) -> None:
    controller.is_wheel_controlled = 1
    controller.wheel_command.left_permille = command.left_permille
    controller.wheel_command.right_permille = command.right_permille
    controller.wheel_command.kick = command.kick


def _run_robots(state: MatchState, side: SideState, first_slot: int) -> None:
    now_ms = state.ticks * TICK_MS
    packet = get_arriving_packet(side.link, state.ticks)
    side.received_bits = 0
    for robot_id in range(side.robot_count):
        controller = side.controllers[robot_id]
        if packet.length and sample_uniform(side.link.radio_prng) >= side.link.loss:
            side.received_bits |= 1 << robot_id
            receive_bytes(controller, side.playbook, packet.buffer, packet.length, now_ms)
        if (side.external_control_bits >> robot_id) & 1:
            _override_wheels(controller, side.wheel_commands[robot_id])
        run_tick(controller, side.playbook, now_ms)
        drivetrain = state.bodies.drivetrains[first_slot + robot_id]
        drivetrain.left_duty_permille = controller.drive.left_duty_permille
        drivetrain.right_duty_permille = controller.drive.right_duty_permille
        drivetrain.kick = controller.kicker.on


def run_controllers(state: MatchState, memory: WeightsAndTraces) -> None:
    """Run the first half of a tick: from the cameras, through hosts and radios, to motor duty."""
    if state.stage_bits & TRACKING:
        if state.ticks == 0:
            _begin_match(state, memory)
        record_poses(state.pose_history, state.bodies, state.ticks)
    for team in range(2):
        side = state.sides[team]
        if side.robot_count and state.stage_bits & TRACKING:
            _run_tracker(state, side)
        if side.robot_count and state.stage_bits & CONTROL:
            _run_host(state, side, memory)
            _run_robots(state, side, team * MAX_ROBOTS)


def run_referee(state: MatchState, memory: WeightsAndTraces) -> None:
    """End a tick: advance the clocks, and apply the rules."""
    state.ticks += 1
    if state.phase == SETTLING:
        state.settling_ticks_left -= 1
        if state.settling_ticks_left <= 0:
            state.phase = PLAYING
            broadcast_game_state(state, memory, PLAY)
        return
    if state.phase == PLAYING:
        state.played_ticks += 1
        update_statistics(state.statistics, state.referee, state.bodies)
    elif not (  # a ball that rolls in during a halt is a goal
        state.phase == HALTED
        and state.phase_before_halt == PLAYING
        and is_ball_in_goal(state.referee, state.bodies)
    ):
        return
    restart_type = check_rules(state.referee, state.bodies)
    if restart_type == KICK_OFF:
        state.statistics.own_goals[state.referee.taker] += state.statistics.is_own_goal_threat
    if restart_type != PLAY_ON:
        for team in range(2):
            reward_restart(
                state.sides[team].coach, memory, restart_type, state.referee.taker == team
            )
        stop_play(state, memory)


def run_half_ticks(
    state: MatchState, space: PhysicsSpace, memory: WeightsAndTraces, start: int, end: int
) -> None:
    """Run half-ticks `start` to `end`, or to full time. Even ones control; odd ones simulate."""
    for half_tick in range(start, end):
        if state.played_ticks >= state.full_time_ticks:
            return
        if half_tick % 2 == 0:
            run_controllers(state, memory)
            continue
        is_paused = state.phase == SETTLING and not state.has_external_referee
        for _ in range(0 if is_paused else SUBSTEPS):
            update_forces(state.bodies)
            step_space(space, state.bodies)
        run_referee(state, memory)
