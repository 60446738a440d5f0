"""Turns a team and a set-up into the integer data that robots and the coach run on."""

from ...robot.chassis import Chassis
from ...robot.playbook import BY_BIDDING, BY_COMPACT_STATE, BY_RULE, BY_THESIS_STATE, Playbook
from ..custom_roles.dry_run import dry_run_roles, load_unchecked_roles
from ..evolution.program_trees import load_programs
from ..formations import Formation, fit_formations
from ..gains import scale_gain
from ..specs import GRAVITY_M_S2, RobotSpec, Setup
from ..teams.team import LearnerState, Team
from .coach import Coach

_KINDS = {
    "rule": BY_RULE,
    "bidding": BY_BIDDING,
    "thesis": BY_THESIS_STATE,
    "compact": BY_COMPACT_STATE,
}
_OFF_PITCH_MM = 50
_TURN_ACCELERATION_LIMIT_MM_S2 = 200_000  # above any slew limit


def _convert_to_milli(value: float) -> int:
    return round(value * 1000)


def load_formations(playbook: Playbook, team: Team, formations: tuple[Formation, ...]) -> None:
    """Write the role codes of `formations` into `playbook`."""
    codes = bytes(team.get_role_code(name) for row in formations for name in row)
    playbook.policy.formations[: len(codes)] = codes


def create_playbook(
    team: Team, setup: Setup, robot_count: int | None = None, *, legacy_roles: bool = False
) -> Playbook:
    """Return `team`'s playbook for `setup` and `robot_count`, by default the pitch's.

    `legacy_roles` runs a user's roles as in recordings of format version 1: with no checks, and in
    formations that are not fitted to `robot_count`.
    """
    playbook = Playbook()
    spec, pitch = setup.pitch, playbook.pitch
    pitch.half_length_mm = _convert_to_milli(spec.length_m / 2)
    pitch.half_width_mm = _convert_to_milli(spec.width_m / 2)
    pitch.half_goal_mm = _convert_to_milli(spec.goal_width_m / 2)
    pitch.area_depth_mm = _convert_to_milli(spec.area_depth_m)
    pitch.half_area_mm = _convert_to_milli(spec.area_width_m / 2)
    pitch.ball_radius_mm = _convert_to_milli(setup.ball.diameter_m / 2)
    pitch.ball_contact_mm = _convert_to_milli(setup.get_ball_contact_m())
    pitch.ball_slowing_mm_s2 = _convert_to_milli(setup.ball.slowing_m_s2)
    pitch.limit_x_mm = pitch.half_length_mm + _convert_to_milli(spec.goal_depth_m) + _OFF_PITCH_MM
    pitch.limit_y_mm = pitch.half_width_mm + _OFF_PITCH_MM

    for name, value in team.gains.items():
        setattr(playbook.gains, name, scale_gain(name, value, setup))
    if setup.robot.kick_reach_m:
        # The gain is for the default reach.
        default_m = setup.robot.replace_fields(kick_reach_m=None).get_kick_reach_m(setup.ball)
        default_m += setup.get_ball_contact_m() - setup.ball.diameter_m / 2
        extra_mm = _convert_to_milli(setup.robot.kick_reach_m - default_m)
        playbook.gains.kick_reach_mm = max(playbook.gains.kick_reach_mm + extra_mm, 1)

    policy = playbook.policy
    policy.kind = _KINDS[team.policy.state]
    policy.actions = team.policy.actions
    policy.tiles = team.policy.tiles.build_robot_tiles()
    policy.table = bytearray(team.policy.table.tobytes())
    fitted = fit_formations(team.formations, robot_count or spec.robots_per_side)
    load_formations(playbook, team, team.formations if legacy_roles else fitted)
    if team.own_roles:
        file = team.own_roles.file
        playbook.dispatch_custom_role = (
            load_unchecked_roles(file)
            if legacy_roles
            else dry_run_roles(file, playbook, create_chassis(setup.robot, 0, 0))
        )
        playbook.custom_role_bits = sum(1 << code for code in file.codes.values())
        playbook.custom_roles_checksum = file.checksum
    if team.network:
        playbook.network = team.network.build_robot_network()
    if team.programs:
        load_programs(playbook.programs, team.programs)
    return playbook


def _set_traction_limits(chassis: Chassis, robot: RobotSpec) -> None:
    """Limit `chassis`'s acceleration, braking and turning to what `robot`'s tyres allow."""
    acceleration_m_s2, braking_m_s2 = robot.get_acceleration_m_s2(), robot.grip * GRAVITY_M_S2
    chassis.acceleration_mm_s2 = _convert_to_milli(acceleration_m_s2)
    chassis.turn_acceleration_mm_s2 = _TURN_ACCELERATION_LIMIT_MM_S2
    if robot.kinematics == "unicycle":
        return
    chassis.slew_mm_s2 = min(chassis.slew_mm_s2, _convert_to_milli(braking_m_s2))
    # The mass that the wheels move when they turn the robot, as a fraction of its own.
    turning_fraction = robot.get_inertia_kg_m2() / robot.mass_kg / (robot.track_m / 2) ** 2
    turning_fraction = min(max(turning_fraction, 0.1), 4)
    chassis.turn_cost_q10 = round(1024 * turning_fraction)
    chassis.turn_acceleration_mm_s2 = _convert_to_milli(
        (acceleration_m_s2 + braking_m_s2) / 2 / turning_fraction
    )


def create_chassis(
    robot: RobotSpec,
    robot_id: int,
    team_seed: int,
    *,
    speed_cap_mm_s: int | None = None,
    encoder_pulses_per_m: int = 0,
    is_wired: bool = True,
) -> Chassis:
    """Convert `robot` to the firmware's integers. With no cap it may use its top speed."""
    chassis = Chassis()
    chassis.robot_id = robot_id
    chassis.team_seed = team_seed
    chassis.radius_mm = _convert_to_milli(robot.size_m / 2)
    chassis.track_mm = _convert_to_milli(robot.track_m)
    chassis.top_speed_mm_s = _convert_to_milli(robot.top_speed_m_s)
    chassis.speed_cap_mm_s = min(speed_cap_mm_s or chassis.top_speed_mm_s, chassis.top_speed_mm_s)
    chassis.encoder_pulses_per_m = encoder_pulses_per_m
    chassis.is_wired = int(is_wired)
    chassis.slew_mm_s2 = _convert_to_milli(robot.slew_m_s2)
    chassis.motor_lag_ms = _convert_to_milli(robot.motor_lag_s + robot.dead_time_s)
    chassis.can_reverse = int(robot.can_reverse)
    chassis.is_unicycle = int(robot.kinematics == "unicycle")
    if robot.max_acceleration_m_s2:
        _set_traction_limits(chassis, robot)
    chassis.has_kicker = int(robot.kick_m_s > 0)
    chassis.is_round = int(robot.shape == "round")
    for motor, trim, is_reversed in (
        (chassis.left, robot.left_trim, robot.left_reversed),
        (chassis.right, robot.right_trim, robot.right_reversed),
    ):
        motor.dead_band_permille = _convert_to_milli(robot.dead_band)
        motor.trim_permille = _convert_to_milli(trim) >> chassis.is_unicycle
        motor.polarity = -1 if is_reversed else 1
    return chassis


def create_coach(team: Team, robots_per_side: int) -> Coach:
    """Return a coach that plays by the flashed table, until `configure_learning` is called."""
    coach = Coach()
    coach.robots_per_side = robots_per_side
    coach.decision_ms = team.decision_ms
    coach.p_max = float(team.p_max)
    coach.robots_choose_roles = int(team.programs is not None)
    if team.learner_state:
        coach.shared_tiles = team.learner_state.shared_tiles.build_robot_tiles()
    return coach


_MIN_STEP_SIZE = 1e-12  # the learner treats a trace of 0 as absent


def configure_learning(coach: Coach, learner_state: LearnerState) -> None:
    """Make `coach` explore and learn, at the rates due after `learner_state.matches`."""
    spec = learner_state.spec
    learner = coach.learner
    decay_factor = spec.decay**learner_state.matches

    def decay_rate(start: float, end: float) -> float:
        return end + decay_factor * (start - end)

    coach.learning = 1
    coach.penalty_worth = spec.penalty_worth
    coach.shaping = spec.shaping
    coach.step_size = max(decay_rate(spec.step_size_start, spec.step_size_end), _MIN_STEP_SIZE)
    coach.shared_step_size = spec.shared_step_ratio * coach.step_size
    coach.p_max = decay_rate(spec.p_max_start, spec.p_max_end)
    coach.learns_greedy_values = int(spec.method != "sarsa")
    if spec.exploration == "boltzmann":
        coach.temperature = decay_rate(spec.temperature_start, spec.temperature_end)
    learner.discount = spec.discount
    learner.trace_decay = spec.trace_decay
    learner.is_accumulating = int(spec.traces == "accumulating")
    if spec.method == "adaptive-q":
        learner.trial = learner_state.matches + 1
        learner.trace_decay = 0.0
        learner.adaptive_threshold = (
            spec.adaptive_threshold + spec.adaptive_widening * learner.trial
        )
        learner.adaptive_gain = spec.adaptive_gain
        learner.adaptive_discount = spec.discount
        coach.temperature = spec.adaptive_temperature / learner.trial
