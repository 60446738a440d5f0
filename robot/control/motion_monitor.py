"""Comparison of the motion that the camera observes with the commanded motion.

Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..numeric.arrays import zeros
from ..numeric.fixed_point import ANGLE_PER_RADIAN, cos, length, sin, wrap
from ..playbook import Pitch, Playbook
from ..safety import Safety, record_motion_check
from ..world import BALL, World
from .dead_reckoning import HEADING, X, Y, integrate_motion
from .differential_drive import Drive, limit_wheel_slip

WINDOW_MS = 100
_MAX_WINDOW_MS = 300
_MIN_TRAVEL_MM = 10  # anything less is within the camera's noise
_WALL_TIMEOUT_MS = 1000
_BACK_OFF_MS = 300
_MAX_BACK_OFFS = 2

_IDLE, _CONSISTENT, _STALLED, _INCONSISTENT = range(4)


class MotionMonitor:
    """The current comparison window, and the state of backing off from an obstacle."""

    def __init__(self) -> None:
        # The camera's pose at the start of the window, and how long ago it was captured.
        self.x_mm = 0
        self.y_mm = 0
        self.heading = 0
        self.start_age_ms = 0
        self.expected = zeros(3)
        self.blocked_ms = 0
        self.back_off_count = 0  # since the robot last moved as commanded
        self.backing_ms = 0
        self.backing_direction = 0


def _is_near_robot(world: World, chassis: Chassis) -> bool:
    """Return whether another robot is near enough to touch, directly or through the ball."""
    robot_id = chassis.robot_id
    for slot in range(BALL):
        if slot != robot_id and ((world.seen >> slot) & 1):
            gap_mm = length(
                world.x_mm[slot] - world.x_mm[robot_id], world.y_mm[slot] - world.y_mm[robot_id]
            )
            if gap_mm < 5 * chassis.radius_mm:
                return True
    return False


def _is_blocked_by_wall(monitor: MotionMonitor, chassis: Chassis, pitch: Pitch) -> bool:
    """Return whether the robot is near a wall, and not commanded away from it."""
    reach_mm = 2 * (chassis.radius_mm + pitch.ball_radius_mm)
    outward_x = monitor.expected[X] if monitor.x_mm > 0 else -monitor.expected[X]
    outward_y = monitor.expected[Y] if monitor.y_mm > 0 else -monitor.expected[Y]
    if abs(monitor.y_mm) > pitch.half_width_mm - reach_mm and outward_y > -_MIN_TRAVEL_MM:
        return True
    is_near_goal = abs(monitor.y_mm) < pitch.half_goal_mm + reach_mm  # whose posts face every way
    is_near_end_wall = abs(monitor.x_mm) > pitch.half_length_mm - reach_mm
    return is_near_end_wall and (is_near_goal or outward_x > -_MIN_TRAVEL_MM)


def _classify_motion(monitor: MotionMonitor, world: World, chassis: Chassis) -> int:
    """Classify the window's motion. A turn counts as the distance that it moves a wheel.

    One reversed motor swaps driving with turning, and two invert both. A wrong speed setting
    changes only the motion's magnitude, which is still consistent.
    """
    robot_id = chassis.robot_id
    expected = monitor.expected
    turn_mm = expected[HEADING] * chassis.track_mm // (2 * ANGLE_PER_RADIAN)
    expected_mm = length(length(expected[X], expected[Y]), turn_mm)
    if expected_mm < _MIN_TRAVEL_MM:
        return _IDLE
    observed_turn_angle = expected[HEADING] + wrap(
        world.heading[robot_id] - monitor.heading - expected[HEADING]
    )
    observed_turn_mm = observed_turn_angle * chassis.track_mm // (2 * ANGLE_PER_RADIAN)
    observed_x = world.x_mm[robot_id] - monitor.x_mm
    observed_y = world.y_mm[robot_id] - monitor.y_mm
    observed_mm = length(length(observed_x, observed_y), observed_turn_mm)
    along_mm = (
        observed_x * expected[X] + observed_y * expected[Y] + observed_turn_mm * turn_mm
    ) // expected_mm
    if 4 * along_mm > expected_mm and 3 * along_mm > 2 * observed_mm:
        return _CONSISTENT
    return _INCONSISTENT if 2 * observed_mm > expected_mm else _STALLED


def update_motion_monitor(
    monitor: MotionMonitor,
    age_ms: int,
    world: World,
    drive: Drive,
    safety: Safety,
    chassis: Chassis,
    playbook: Playbook,
) -> None:
    """Evaluate the window that ends with the frame captured `age_ms` ago, and start the next."""
    robot_id = chassis.robot_id
    span_ms = monitor.start_age_ms - age_ms
    if span_ms <= _MAX_WINDOW_MS:
        integrate_motion(
            drive.motion_history,
            drive.newest_index,
            monitor.start_age_ms,
            age_ms,
            monitor.heading,
            monitor.expected,
        )
        if chassis.acceleration_mm_s2:
            heading = world.heading[robot_id]
            travel_q10 = (world.x_mm[robot_id] - monitor.x_mm) * cos(heading)
            travel_q10 += (world.y_mm[robot_id] - monitor.y_mm) * sin(heading)
            limit_wheel_slip(drive, chassis, travel_q10 // span_ms, age_ms + (span_ms >> 1))
        result = _classify_motion(monitor, world, chassis)
        if result == _IDLE:
            monitor.blocked_ms = 0
        elif result == _CONSISTENT:
            record_motion_check(safety, False, span_ms)
            monitor.blocked_ms = monitor.back_off_count = 0
        elif _is_near_robot(world, chassis):
            _update_blocked_timer(monitor, drive, span_ms, playbook.gains.blocked_ms)
            monitor.back_off_count = 0
        elif (
            result == _STALLED
            and monitor.back_off_count < _MAX_BACK_OFFS
            and _is_blocked_by_wall(monitor, chassis, playbook.pitch)
        ):
            _update_blocked_timer(monitor, drive, span_ms, _WALL_TIMEOUT_MS)
        elif chassis.is_wired:
            record_motion_check(safety, True, span_ms)
    monitor.x_mm = world.x_mm[robot_id]
    monitor.y_mm = world.y_mm[robot_id]
    monitor.heading = world.heading[robot_id]
    monitor.start_age_ms = age_ms


def _update_blocked_timer(
    monitor: MotionMonitor, drive: Drive, span_ms: int, timeout_ms: int
) -> None:
    """Add `span_ms` to the blocked time, and start backing off at `timeout_ms`."""
    monitor.blocked_ms += span_ms
    if monitor.blocked_ms >= timeout_ms:
        monitor.blocked_ms = 0
        monitor.back_off_count += 1
        monitor.backing_ms = _BACK_OFF_MS
        monitor.backing_direction = -1 if drive.forward_mm_s > 0 else 1


def set_back_off_motion(monitor: MotionMonitor, drive: Drive, chassis: Chassis) -> None:
    """Set `drive`'s target to leave an obstacle. A forward-only robot turns towards the centre."""
    if chassis.can_reverse:
        drive.target_forward_mm_s = (monitor.backing_direction * chassis.speed_cap_mm_s) >> 1
        drive.target_turn_mm_s = 0
        return
    is_centre_left = monitor.x_mm * sin(monitor.heading) > monitor.y_mm * cos(monitor.heading)
    drive.target_forward_mm_s = chassis.speed_cap_mm_s
    drive.target_turn_mm_s = chassis.speed_cap_mm_s if is_centre_left else -chassis.speed_cap_mm_s


def reset_motion_monitor(monitor: MotionMonitor) -> None:
    """Discard the window, because a person may move a stopped robot."""
    monitor.start_age_ms = 4 * _MAX_WINDOW_MS
    monitor.blocked_ms = 0
    monitor.back_off_count = 0
    monitor.backing_ms = 0
