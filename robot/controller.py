"""The controller: call `receive_bytes` on any input, and `run_tick` at least every 25 ms.

Compiled by numba and the transpiler.
"""

from .behaviours.positioning import drive_to_restart_pose
from .behaviours.role_dispatch import play_role
from .behaviours.set_pieces import SAVING, begin_set_piece
from .chassis import Chassis
from .control.boundaries import update_position_bounds
from .control.dead_reckoning import (
    HEADING,
    X,
    Y,
    compute_ball_push_q10,
    extrapolate_coordinate,
    integrate_motion,
)
from .control.differential_drive import (
    Drive,
    stop_motors,
    update_duty,
    update_motion_estimate,
    update_target_motion,
)
from .control.kicker import Kicker, update_kicker
from .control.motion_monitor import (
    WINDOW_MS,
    MotionMonitor,
    reset_motion_monitor,
    set_back_off_motion,
    update_motion_monitor,
)
from .network.policy_role import PolicyState, play_policy
from .numeric.arrays import zeros
from .numeric.fixed_point import clamp, cos, sin
from .opcodes import PLAY_ATTACKER
from .playbook import Playbook
from .player import Player
from .policy.role_assignment import POLICY_ACTION, RoleAssignment, assign_roles, extract_features
from .programs.actions import execute_action
from .programs.interpreter import InterpreterState, run_program
from .protocol.command_frames import (
    TargetPose,
    WheelCommand,
    decode_appended_wheels,
    decode_echoed_challenge,
    decode_session,
    decode_target,
    decode_wheels,
    is_command_in_range,
)
from .protocol.frame import (
    AGE_SHIFT,
    AGE_STEP_MS,
    DECISION_SHIFT,
    DIRECT_LINK,
    FRAME_BYTES,
    HEADER_OFFSET,
    MIN_MIXED_KIND,
    MIXED_KIND_MASK,
    POLL_SHIFT,
    SEQUENCE_MASK,
    SESSION,
    STATE_SHIFT,
    STATUS,
    TARGETS,
    WHEELS,
    get_timestamp_ms,
    get_uint24,
)
from .protocol.frame_parser import FrameParser, append_bytes, find_next_frame
from .protocol.world_frame import decode_world
from .safety import (
    HALTED,
    ROLE_FAULT,
    RUNNING,
    Safety,
    accept_frame,
    apply_halt,
    compute_elapsed_ms,
    compute_sequence_delta,
    correct_clock_drift,
    get_stop_reason,
    handle_session,
    is_fresh,
    synchronise_clock,
    update_timeouts,
)
from .world import (
    ATTACKER,
    BALL,
    BALL_SEEN,
    CHOOSE_OWN_ROLE,
    GOALKEEPER,
    HALT,
    PENALTY,
    PLACE,
    PLAY,
    POLICY_ROLE,
    World,
)

TICK_MS = 25
_MAX_STEP_MS = 100
_MAX_RESTART_MS = 60_000
_UNDECIDED = -1


class Controller:
    """One robot's complete state."""

    def __init__(self) -> None:
        self.chassis = Chassis()
        self.parser = FrameParser()
        self.safety = Safety()
        self.runs_on_host = 0  # with no radio in between, so no handshake
        self.world = World()
        self.age_ms = 0  # of the world, when its frame arrived
        self.wheel_command = WheelCommand()
        self.is_wheel_controlled = 0
        self.target = TargetPose()
        self.assignment = RoleAssignment()
        self.decision = _UNDECIDED
        self.runs_program = 0
        self.interpreter = InterpreterState()
        self.player = Player()
        self.policy_state = PolicyState()
        self.displacement = zeros(3)
        self.motion_monitor = MotionMonitor()
        self.last_tick_ms = 0
        self.step_ms = 0  # between the last two ticks
        # The results of a tick: the duty is in `drive`, and the kick is `kicker.on`.
        self.drive = Drive()
        self.kicker = Kicker()
        self.stopped_by = HALTED
        # For the status frame.
        self.is_polled = 0
        self.poll_timestamp_ms = 0
        self.lost_frames = 0


def receive_bytes(
    controller: Controller, playbook: Playbook, chunk: bytearray, count: int, now_ms: int
) -> None:
    """Parse `chunk[:count]` and handle each frame. After a backlog, the newest frame applies."""
    parser = controller.parser
    team_seed = controller.chassis.team_seed
    consumed_count = 0
    while consumed_count < count:
        consumed_count = append_bytes(parser, chunk, consumed_count, count)
        while parser.start < parser.end:
            start = find_next_frame(parser, team_seed, controller.safety.session)
            if start < 0:
                break
            _handle_frame(controller, playbook, start, now_ms)


def _handle_frame(controller: Controller, playbook: Playbook, start: int, now_ms: int) -> None:
    safety = controller.safety
    data = controller.parser.buffer
    kind = data[start + 1]
    header = get_uint24(data, start + HEADER_OFFSET)
    sequence = header & SEQUENCE_MASK
    state = (header >> STATE_SHIFT) & 3
    robot_id = controller.chassis.robot_id
    poll_id = (header >> POLL_SHIFT) - 1
    timestamp_ms = get_timestamp_ms(data, start)
    if kind == SESSION:
        session = decode_session(data, start)
        is_direct = poll_id == DIRECT_LINK or controller.runs_on_host == 1
        handle_session(safety, session, is_direct, sequence, now_ms)
        if session != safety.session:
            return
        if state == HALT:  # this frame is short and leads its packet, so it arrives first
            apply_halt(safety)
        if poll_id == robot_id:
            synchronise_clock(safety, decode_echoed_challenge(data, start), timestamp_ms, now_ms)
        return
    if kind == STATUS:  # a teammate's reply
        return
    if state == HALT:
        apply_halt(safety)
    age_ms = ((header >> AGE_SHIFT) & 31) * AGE_STEP_MS
    sequence_delta = compute_sequence_delta(safety, sequence, age_ms)
    if sequence_delta == 0 or state > PLAY:
        return
    if poll_id == robot_id:
        controller.is_polled = 1
        controller.poll_timestamp_ms = timestamp_ms
    if not is_fresh(safety, timestamp_ms, now_ms):
        safety.sequence = sequence  # so that the frames behind a long backlog are still ahead
        return
    correct_clock_drift(safety, timestamp_ms, now_ms)
    if kind == TARGETS:  # it has no world state, so it does not keep the motors running
        decode_target(data, start, robot_id, playbook.pitch, controller.target)
        return
    world = controller.world
    if kind == WHEELS:
        is_in_range = decode_wheels(data, start, robot_id, controller.wheel_command)
        controller.is_wheel_controlled = 1
        world.seen = 1 << robot_id  # a host that drives the wheels must check visibility itself
    else:
        world_kind = kind ^ MIXED_KIND_MASK if kind >= MIN_MIXED_KIND else kind
        is_in_range = decode_world(data, start, FRAME_BYTES[world_kind], header, playbook, world)
        controller.is_wheel_controlled = 0
        command = controller.wheel_command
        if kind != world_kind and decode_appended_wheels(data, start, robot_id, command):
            controller.is_wheel_controlled = 1
            is_in_range = is_in_range and is_command_in_range(command)
    if not is_in_range:
        world.seen = 0
        return
    accept_frame(safety, sequence, state, now_ms)
    controller.age_ms = age_ms
    if state == HALT:
        controller.player.fault_code = 0
    if state != PLACE:
        controller.target.is_valid = 0
    if sequence_delta > 1:
        controller.lost_frames = (controller.lost_frames + sequence_delta - 1) & 0xFFFF
    selects_own_role = world.role[robot_id] == CHOOSE_OWN_ROLE and kind != WHEELS
    if playbook.programs.count:
        controller.runs_program = 1 if selects_own_role else 0
    elif selects_own_role:
        _select_own_role(controller, playbook, (header >> DECISION_SHIFT) & 1)


def _select_own_role(controller: Controller, playbook: Playbook, decision: int) -> None:
    world = controller.world
    assignment = controller.assignment
    if decision != controller.decision and (world.seen & BALL_SEEN):
        controller.decision = decision
        extract_features(assignment, world, playbook)
        assign_roles(assignment, playbook, POLICY_ACTION)
    for teammate in range(len(assignment.roles)):
        world.role[teammate] = assignment.roles[teammate]


def _get_stop_reason(controller: Controller) -> int:
    is_seen = (controller.world.seen >> controller.chassis.robot_id) & 1
    return get_stop_reason(controller.safety, is_seen, controller.player.fault_code)


def is_tick_due(controller: Controller, now_ms: int) -> bool:
    """Return whether the tick period has elapsed or the stop reason has changed.

    Call `update_timeouts` first.
    """
    is_overdue = compute_elapsed_ms(controller.last_tick_ms, now_ms) >= TICK_MS
    return is_overdue or _get_stop_reason(controller) != controller.stopped_by


def run_tick(controller: Controller, playbook: Playbook, now_ms: int) -> None:
    """Update the motor duty, the kicker and `stopped_by` for `now_ms`."""
    chassis = controller.chassis
    drive = controller.drive
    step_ms = controller.step_ms = min(
        compute_elapsed_ms(controller.last_tick_ms, now_ms), _MAX_STEP_MS
    )
    controller.last_tick_ms = now_ms
    if step_ms:
        update_motion_estimate(drive, chassis, step_ms)
    controller.player.kick = 0
    if controller.safety.state != PLAY:
        controller.player.restart_ms = 0
    update_timeouts(controller.safety, now_ms)
    controller.stopped_by = _get_stop_reason(controller)
    if controller.stopped_by == RUNNING:
        if controller.is_wheel_controlled:
            _apply_wheel_command(controller, playbook, step_ms)
        else:
            _run_autonomous_control(controller, playbook, step_ms)
        if controller.player.fault_code:
            controller.stopped_by = ROLE_FAULT
            controller.player.kick = 0
    if controller.stopped_by != RUNNING:
        stop_motors(drive)
        reset_motion_monitor(controller.motion_monitor)
    else:
        update_duty(drive, chassis, step_ms)
        if controller.is_wheel_controlled and controller.wheel_command.is_raw:
            stop_motors(drive)  # the wheel model does not cover raw duty
            drive.left_duty_permille = controller.wheel_command.left_permille
            drive.right_duty_permille = controller.wheel_command.right_permille
    update_kicker(controller.kicker, controller.player.kick, step_ms)


def _monitor_motion(controller: Controller, playbook: Playbook, step_ms: int) -> None:
    monitor = controller.motion_monitor
    safety = controller.safety
    age_ms = controller.age_ms + safety.silent_ms
    monitor.start_age_ms += step_ms
    if monitor.start_age_ms - age_ms >= WINDOW_MS:
        world = controller.world
        drive = controller.drive
        update_motion_monitor(monitor, age_ms, world, drive, safety, controller.chassis, playbook)


def _apply_wheel_command(controller: Controller, playbook: Playbook, step_ms: int) -> None:
    command = controller.wheel_command
    drive = controller.drive
    top_mm_s = controller.chassis.top_speed_mm_s << controller.chassis.is_unicycle  # at full duty
    drive.target_forward_mm_s = (command.right_permille + command.left_permille) * top_mm_s // 2000
    drive.target_turn_mm_s = (command.right_permille - command.left_permille) * top_mm_s // 2000
    controller.player.kick = command.kick
    monitor = controller.motion_monitor
    if command.is_monitored:
        _monitor_motion(controller, playbook, step_ms)
        monitor.back_off_count = monitor.backing_ms = 0  # the strategy decides when to back off
    else:
        reset_motion_monitor(monitor)


def _run_autonomous_control(controller: Controller, playbook: Playbook, step_ms: int) -> None:
    chassis = controller.chassis
    world = controller.world
    drive = controller.drive
    player = controller.player
    safety = controller.safety
    monitor = controller.motion_monitor
    age_ms = controller.age_ms + safety.silent_ms
    _monitor_motion(controller, playbook, step_ms)
    if monitor.backing_ms > 0:
        monitor.backing_ms -= step_ms
        set_back_off_motion(monitor, drive, chassis)
        return

    _update_prediction(controller, playbook, age_ms)
    update_position_bounds(player, chassis.radius_mm, playbook.pitch)
    player.nose_first = player.spin = 0
    player.step_ms = step_ms
    if safety.state == PLAY and (world.seen & BALL_SEEN):
        if playbook.gains.set_piece_switch and player.restart_ms == 0:
            begin_set_piece(player, world, chassis, playbook)
        has_set_motion = run_behaviour(controller, playbook)
        player.restart_ms = min(player.restart_ms + max(step_ms, 1), _MAX_RESTART_MS)
        if has_set_motion:
            return
    elif safety.state != PLAY and controller.target.is_valid:
        drive_to_restart_pose(player, controller.target, world, chassis, playbook)
    else:
        drive.target_forward_mm_s = drive.target_turn_mm_s = 0
        return
    update_target_motion(drive, player, chassis, playbook)


def run_behaviour(controller: Controller, playbook: Playbook) -> bool:
    """Run the robot's evolved program if it has one, or else its assigned role.

    Return True if that set the target motion itself, as a network does, and not a force.
    """
    chassis = controller.chassis
    world = controller.world
    interpreter = controller.interpreter
    if playbook.programs.count and controller.runs_program:
        run_program(interpreter, world, chassis, playbook)
        if interpreter.move < PLAY_ATTACKER:
            world.role[chassis.robot_id] = ATTACKER
            execute_action(
                interpreter.turn,
                interpreter.move,
                interpreter.leader,
                controller.player,
                world,
                chassis,
                playbook,
            )
            return False
        world.role[chassis.robot_id] = interpreter.move - PLAY_ATTACKER
    role = world.role[chassis.robot_id]
    player = controller.player
    if playbook.network.layer_count and role == POLICY_ROLE:
        # The penalty skills beat what a network learns from so rare a situation.
        if not (player.set_piece and world.restart_type == PENALTY):
            now_ms = controller.last_tick_ms
            drive = controller.drive
            play_policy(controller.policy_state, now_ms, player, world, drive, chassis, playbook)
            return True
        role = GOALKEEPER if player.set_piece == SAVING else ATTACKER
    play_role(role, player, world, chassis, playbook)
    return False


def _update_prediction(controller: Controller, playbook: Playbook, age_ms: int) -> None:
    """Write the predicted robot pose and ball position to `controller.player`."""
    world = controller.world
    drive = controller.drive
    player = controller.player
    displacement = controller.displacement
    pitch = playbook.pitch
    robot_id = controller.chassis.robot_id
    x_mm = world.x_mm
    y_mm = world.y_mm
    heading = world.heading[robot_id]
    integrate_motion(drive.motion_history, drive.newest_index, age_ms, 0, heading, displacement)
    ahead_ms = playbook.gains.motion_ahead_ms
    if ahead_ms:  # a command takes time to act, so predict to that time
        travel_mm = drive.actual_forward_mm_s * ahead_ms // 1000
        displacement[X] += (travel_mm * cos(heading + displacement[HEADING])) >> 10
        displacement[Y] += (travel_mm * sin(heading + displacement[HEADING])) >> 10
        age_ms += ahead_ms
    x = player.x_mm = clamp(x_mm[robot_id] + displacement[X], pitch.limit_x_mm)
    y = player.y_mm = clamp(y_mm[robot_id] + displacement[Y], pitch.limit_y_mm)
    player.heading = heading + displacement[HEADING]
    ball_x = extrapolate_coordinate(x_mm[BALL], world.ball_vx_mm_s, age_ms, pitch.half_length_mm)
    ball_y = extrapolate_coordinate(y_mm[BALL], world.ball_vy_mm_s, age_ms, pitch.half_width_mm)
    observed_x = x_mm[BALL] - x_mm[robot_id]
    observed_y = y_mm[BALL] - y_mm[robot_id]
    contact_mm = controller.chassis.radius_mm + pitch.ball_contact_mm
    push_q10 = compute_ball_push_q10(observed_x, observed_y, ball_x - x, ball_y - y, contact_mm)
    if push_q10:
        ball_x += (observed_x * push_q10) >> 10
        ball_y += (observed_y * push_q10) >> 10
    player.ball_x_mm = ball_x
    player.ball_y_mm = ball_y
