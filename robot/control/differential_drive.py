"""From a force to motor duty: steering, speed limits, and a model of how the wheels respond.

A motion is a `forward` speed and a `turn`, which adds to the right wheel and takes from the left.
Compiled by numba and the transpiler.
"""

from ..chassis import Chassis, Motor
from ..numeric.fixed_point import ANGLE_PER_RADIAN, HALF_TURN, QUARTER_TURN, bearing, clamp, wrap
from ..playbook import Playbook
from ..player import FORCE_X, FORCE_Y, Player
from .boundaries import attenuate_field_at_bounds, limit_speed_at_bounds
from .dead_reckoning import append_motion, create_motion_history

FULL_DUTY = 1000
_TURN_SLEW_RATIO = 3  # a robot's inertia resists rotation far less than translation
_SLIP_MARGIN_MM_S = 120  # enough for the motion monitor to detect a stalled robot


class Drive:
    """The target, commanded and estimated motion, and the resulting duty."""

    def __init__(self) -> None:
        self.target_forward_mm_s = 0
        self.target_turn_mm_s = 0
        # After the speed cap and the slew limit.
        self.forward_mm_s = 0
        self.turn_mm_s = 0
        # The wheels' estimated motion, and its history.
        self.actual_forward_mm_s = 0
        self.actual_turn_mm_s = 0
        self.spin_per_s = 0
        self.motion_history = create_motion_history()
        self.newest_index = 0
        self.left_duty_permille = 0
        self.right_duty_permille = 0


def update_target_motion(
    drive: Drive, player: Player, chassis: Chassis, playbook: Playbook
) -> None:
    """Set `drive`'s target motion: turn towards the force, and go faster when aligned with it."""
    top_mm_s = chassis.top_speed_mm_s
    if player.spin:
        drive.target_forward_mm_s = 0
        drive.target_turn_mm_s = player.spin * top_mm_s
        return
    gains = playbook.gains
    field = player.field
    attenuate_field_at_bounds(player, gains.wall_slide_mm)
    heading = player.heading + drive.spin_per_s * gains.turn_ahead_ms // 1000
    error = wrap(bearing(field[FORCE_X], field[FORCE_Y]) - heading)
    speed_mm_s = player.speed_mm_s
    # At speed, completing a turn is quicker than stopping to reverse.
    max_forward_error = QUARTER_TURN + drive.actual_forward_mm_s * gains.momentum_share // top_mm_s
    may_reverse = chassis.can_reverse and not player.nose_first
    if may_reverse and not -max_forward_error <= error <= max_forward_error:
        error = wrap(error + HALF_TURN)
        speed_mm_s = -speed_mm_s
    drive.target_turn_mm_s = _compute_turn_speed(error, gains.turn_ms, chassis.track_mm, top_mm_s)
    speed_mm_s = _compute_forward_speed(error, gains.drive_angle, speed_mm_s)
    drive.target_forward_mm_s = limit_speed_at_bounds(speed_mm_s, player, gains.wall_brake_ms)


def _compute_turn_speed(error: int, turn_ms: int, track_mm: int, top_mm_s: int) -> int:
    turn_mm_s = min(abs(error) * track_mm // ANGLE_PER_RADIAN * 500 // turn_ms, top_mm_s)
    return turn_mm_s if error > 0 else -turn_mm_s


def _compute_forward_speed(error: int, max_error: int, speed_mm_s: int) -> int:
    fraction = 1024 - ((error * error // max_error) << 10) // max_error
    return (speed_mm_s * fraction) >> 10 if fraction > 0 else 0


def _apply_slew_limit(value: int, target: int, limit: int, step: int) -> int:
    """Return `value` moved by at most `step` towards `target`, itself clamped to `limit`."""
    return value + clamp(clamp(target, limit) - value, step)


def _limit_acceleration(previous_mm_s: int, speed_mm_s: int, gain_mm_s: int) -> int:
    """Return `speed_mm_s`, at most `gain_mm_s` faster than `previous_mm_s`. Braking is free."""
    if speed_mm_s > 0:
        return min(speed_mm_s, max(previous_mm_s, 0) + gain_mm_s)
    return max(speed_mm_s, min(previous_mm_s, 0) - gain_mm_s)


def limit_wheel_slip(drive: Drive, chassis: Chassis, observed_mm_s: int, age_ms: int) -> None:
    """Reduce `drive`'s speeds to what the robot can have reached from `observed_mm_s`.

    An obstructed robot's wheels would otherwise both slip, and it could not steer.
    """
    gain_mm_s = chassis.acceleration_mm_s2 * (age_ms + chassis.motor_lag_ms) // 1000
    drive.forward_mm_s = _limit_acceleration(
        observed_mm_s, drive.forward_mm_s, gain_mm_s + _SLIP_MARGIN_MM_S
    )
    drive.actual_forward_mm_s = _limit_acceleration(
        observed_mm_s, drive.actual_forward_mm_s, gain_mm_s + _SLIP_MARGIN_MM_S
    )


def compute_duty(speed_mm_s: int, top_mm_s: int, motor: Motor) -> int:
    """Return signed duty in thousandths, compensated for the motor's dead band."""
    if speed_mm_s == 0:
        return 0
    dead_band = motor.dead_band_permille
    fraction = abs(speed_mm_s) * motor.trim_permille // top_mm_s
    duty = min(dead_band + fraction * (FULL_DUTY - dead_band) // FULL_DUTY, FULL_DUTY)
    return duty * motor.polarity if speed_mm_s > 0 else -duty * motor.polarity


def update_duty(drive: Drive, chassis: Chassis, step_ms: int) -> None:
    """Slew `drive`'s command towards its target and write the duty. Turning has priority."""
    cap_mm_s = chassis.speed_cap_mm_s
    step_mm_s = chassis.slew_mm_s2 * step_ms // 1000
    turn_step_mm_s = _TURN_SLEW_RATIO * step_mm_s
    if chassis.acceleration_mm_s2:
        turn_step_mm_s = min(turn_step_mm_s, chassis.turn_acceleration_mm_s2 * step_ms // 1000)
    turn = _apply_slew_limit(drive.turn_mm_s, drive.target_turn_mm_s, cap_mm_s, turn_step_mm_s)
    remaining_mm_s = cap_mm_s - abs(turn)
    if chassis.is_unicycle and cap_mm_s == chassis.top_speed_mm_s:  # a cap applies to each wheel
        remaining_mm_s = cap_mm_s
    forward = _apply_slew_limit(
        drive.forward_mm_s, drive.target_forward_mm_s, remaining_mm_s, step_mm_s
    )
    if chassis.acceleration_mm_s2:
        gain_mm_s = chassis.acceleration_mm_s2 * step_ms // 1000
        gain_mm_s -= (abs(turn - drive.turn_mm_s) * chassis.turn_cost_q10) >> 10
        forward = _limit_acceleration(drive.forward_mm_s, forward, max(gain_mm_s, 0))
    forward = clamp(forward if chassis.can_reverse else max(forward, 0), remaining_mm_s)
    drive.turn_mm_s = turn
    drive.forward_mm_s = forward
    drive.left_duty_permille = compute_duty(forward - turn, chassis.top_speed_mm_s, chassis.left)
    drive.right_duty_permille = compute_duty(forward + turn, chassis.top_speed_mm_s, chassis.right)


def stop_motors(drive: Drive) -> None:
    """Zero the command and the duty immediately, with no slew limit."""
    drive.forward_mm_s = 0
    drive.turn_mm_s = 0
    drive.left_duty_permille = 0
    drive.right_duty_permille = 0


def _apply_motor_lag(actual: int, commanded: int, step_ms: int, lag_ms: int) -> int:
    """Return a first-order response. Rounding towards `commanded` lets it settle exactly."""
    weight = 2 * lag_ms - step_ms
    if weight <= 0:
        return commanded
    if actual > commanded:
        return commanded + (actual - commanded) * weight // (2 * lag_ms + step_ms)
    return commanded - (commanded - actual) * weight // (2 * lag_ms + step_ms)


def update_motion_estimate(drive: Drive, chassis: Chassis, step_ms: int) -> None:
    """Advance the estimated motion by `step_ms`, and append it to the motion history."""
    lag_ms = chassis.motor_lag_ms
    previous_forward = drive.actual_forward_mm_s
    previous_spin = drive.spin_per_s
    forward = _apply_motor_lag(previous_forward, drive.forward_mm_s, step_ms, lag_ms)
    turn = _apply_motor_lag(drive.actual_turn_mm_s, drive.turn_mm_s, step_ms, lag_ms)
    spin = turn * (2 * ANGLE_PER_RADIAN) // chassis.track_mm
    drive.actual_forward_mm_s = forward
    drive.actual_turn_mm_s = turn
    drive.spin_per_s = spin
    drive.newest_index = append_motion(
        drive.motion_history,
        drive.newest_index,
        step_ms,
        (previous_forward + forward) >> 1,
        (previous_spin + spin) >> 1,
    )
