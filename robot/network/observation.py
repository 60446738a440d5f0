"""The network's inputs, in 1024ths. docs/neural.md lists them.

The pitch is mirrored so that the ball has y >= 0. A robot that is the same both ways round is also
turned so that the ball is ahead. Compiled by numba and the transpiler.
"""

from ..behaviours.goal_area import is_in_our_area
from ..chassis import Chassis
from ..control.differential_drive import Drive
from ..numeric.arrays import zeros
from ..numeric.fixed_point import ONE, clamp, cos, length, sin
from ..playbook import Pitch
from ..player import Player
from ..world import BALL, FIRST_OPPONENT, MATES, MAX_ROBOTS, OPPONENTS, World

_OWN_INPUTS = 30
_INPUTS_PER_ROBOT = 6
_TEAMMATE_COUNT = 3
_OPPONENT_COUNT = 4
INPUT_COUNT = _OWN_INPUTS + _INPUTS_PER_ROBOT * (_TEAMMATE_COUNT + _OPPONENT_COUNT)
MAX_INPUT = 4 * ONE

# Frames carry no robots' velocities. A low-passed position lags by the velocity times this.
_LAG_MS = 75
_MAX_GAP_MS = 100


class Observer:
    """The inputs, the symmetry that they were written in, and the state that gives velocities."""

    def __init__(self) -> None:
        self.inputs = zeros(INPUT_COUNT)
        self.input_count = 0
        self.y_sign = 1  # -1 if y is negated
        self.forward_sign = 1  # -1 if the robot's back counts as its front
        self.cos = ONE  # of that front's heading, once mirrored
        self.sin = 0
        self.tracked_bits = 0
        self.lagged_x_q4 = zeros(BALL)
        self.lagged_y_q4 = zeros(BALL)
        self.vx_mm_s = zeros(BALL)
        self.vy_mm_s = zeros(BALL)
        self.ball_distance_mm = zeros(BALL)


def _append_input(observer: Observer, value: int) -> None:
    observer.inputs[observer.input_count] = clamp(value, MAX_INPUT)
    observer.input_count += 1


def _append_pitch_vector(observer: Observer, x: int, y: int, unit: int) -> None:
    """Append (x, y), mirrored, in multiples of `unit`."""
    _append_input(observer, (x << 10) // unit)
    _append_input(observer, (y << 10) * observer.y_sign // unit)


def _append_robot_vector(observer: Observer, x: int, y: int, unit: int) -> None:
    """Append (x, y) as ahead and to the left of the robot, in multiples of `unit`."""
    y *= observer.y_sign
    _append_input(observer, (x * observer.cos + y * observer.sin) // unit)
    _append_input(observer, (y * observer.cos - x * observer.sin) // unit)


def _append_direction(observer: Observer, x: int, y: int) -> None:
    _append_robot_vector(observer, x, y, length(x, y) + 1)


def _append_closeness(observer: Observer, distance_mm: int, contact_mm: int) -> None:
    """Append 2 at `contact_mm` or less, falling inversely with `distance_mm`."""
    _append_input(observer, (contact_mm << 11) // max(distance_mm, contact_mm))


def _update_tracks(observer: Observer, world: World, player: Player, gap_ms: int) -> None:
    """Update each seen robot's velocity and distance from the ball."""
    if gap_ms > _MAX_GAP_MS:
        observer.tracked_bits = 0
    weight_q10 = (min(gap_ms, _MAX_GAP_MS) << 10) // (min(gap_ms, _MAX_GAP_MS) + _LAG_MS)
    for slot in range(BALL):
        if (world.seen >> slot) & 1:
            x_mm = world.x_mm[slot]
            y_mm = world.y_mm[slot]
            lag_x = lag_y = 0
            if (observer.tracked_bits >> slot) & 1:
                lag_x = (x_mm << 4) - observer.lagged_x_q4[slot]
                lag_y = (y_mm << 4) - observer.lagged_y_q4[slot]
                lag_x -= (lag_x * weight_q10) >> 10
                lag_y -= (lag_y * weight_q10) >> 10
            observer.lagged_x_q4[slot] = (x_mm << 4) - lag_x
            observer.lagged_y_q4[slot] = (y_mm << 4) - lag_y
            observer.vx_mm_s[slot] = (lag_x * (64000 // _LAG_MS)) >> 10
            observer.vy_mm_s[slot] = (lag_y * (64000 // _LAG_MS)) >> 10
            observer.ball_distance_mm[slot] = length(
                x_mm - player.ball_x_mm, y_mm - player.ball_y_mm
            )
    observer.tracked_bits = world.seen


def _find_next_robot(observer: Observer, world: World, slot_bits: int, is_last: bool) -> int:
    """Return the slot in `slot_bits` that is nearest the ball, or if `is_last` its own goal."""
    best_slot = -1
    best_mm = 0
    for slot in range(BALL):
        if (slot_bits >> slot) & 1:
            distance_mm = observer.ball_distance_mm[slot]
            if is_last:
                distance_mm = world.x_mm[slot] if slot < FIRST_OPPONENT else -world.x_mm[slot]
            if best_slot < 0 or distance_mm < best_mm:
                best_slot = slot
                best_mm = distance_mm
    return best_slot


def _append_other_robots(
    observer: Observer, player: Player, world: World, chassis: Chassis, pitch: Pitch
) -> None:
    """Append teammates and then opponents. An absent robot's inputs are 0."""
    remaining_bits = world.seen & ~(1 << chassis.robot_id)
    for rank in range(_TEAMMATE_COUNT + _OPPONENT_COUNT):
        side_bits = MATES if rank < _TEAMMATE_COUNT else OPPONENTS
        is_last = rank == _TEAMMATE_COUNT - 1 or rank == _TEAMMATE_COUNT + _OPPONENT_COUNT - 1
        slot = _find_next_robot(observer, world, remaining_bits & side_bits, is_last)
        if slot < 0:
            for _index in range(_INPUTS_PER_ROBOT):
                _append_input(observer, 0)
            continue
        remaining_bits &= ~(1 << slot)
        x_mm = world.x_mm[slot]
        y_mm = world.y_mm[slot]
        to_x = x_mm - player.x_mm
        to_y = y_mm - player.y_mm
        # The direction, scaled by a closeness that is 2 when touching and falls with distance.
        squared_mm2 = to_x * to_x + to_y * to_y
        _append_robot_vector(observer, to_x, to_y, squared_mm2 // (4 * chassis.radius_mm) + 1)
        _append_pitch_vector(
            observer, x_mm - player.ball_x_mm, y_mm - player.ball_y_mm, pitch.half_length_mm >> 1
        )
        _append_pitch_vector(
            observer, observer.vx_mm_s[slot], observer.vy_mm_s[slot], chassis.top_speed_mm_s
        )


def _append_team_flags(observer: Observer, world: World, robot_id: int, pitch: Pitch) -> None:
    """Append the robot's ranks by distance to the ball and to home, and which areas are taken."""
    ball_rank = home_rank = our_area = their_area = 0
    for teammate in range(MAX_ROBOTS):
        if teammate != robot_id and ((world.seen >> teammate) & 1):
            x_mm = world.x_mm[teammate]
            y_mm = world.y_mm[teammate]
            if observer.ball_distance_mm[teammate] < observer.ball_distance_mm[robot_id]:
                ball_rank += 1
            if x_mm < world.x_mm[robot_id]:
                home_rank += 1
            if is_in_our_area(x_mm, y_mm, 0, pitch):
                our_area = ONE
            if is_in_our_area(-x_mm, y_mm, 0, pitch):
                their_area = ONE
    _append_input(observer, ONE - 2 * ONE * ball_rank // (ball_rank + 1))
    _append_input(observer, ONE - 2 * ONE * home_rank // (home_rank + 1))
    _append_input(observer, our_area - their_area)


def update_observation(
    observer: Observer,
    gap_ms: int,
    player: Player,
    world: World,
    drive: Drive,
    chassis: Chassis,
    pitch: Pitch,
) -> None:
    """Write `observer`'s inputs and symmetry. `gap_ms` is the time since the last call."""
    robot_id = chassis.robot_id
    top_mm_s = chassis.top_speed_mm_s
    half_length_mm = pitch.half_length_mm
    to_x = player.ball_x_mm - player.x_mm
    to_y = player.ball_y_mm - player.y_mm
    heading_cos = cos(player.heading)
    heading_sin = sin(player.heading)
    y_sign = 1 if player.ball_y_mm >= 0 else -1
    forward_sign = 1
    if (
        chassis.can_reverse
        and not chassis.has_kicker
        and to_x * heading_cos + to_y * heading_sin < 0
    ):
        forward_sign = -1
    observer.y_sign = y_sign
    observer.forward_sign = forward_sign
    observer.cos = forward_sign * heading_cos
    observer.sin = forward_sign * y_sign * heading_sin
    observer.input_count = 0
    _update_tracks(observer, world, player, gap_ms)

    _append_input(observer, (player.x_mm << 10) // half_length_mm)
    _append_input(observer, (player.y_mm << 10) * y_sign // pitch.half_width_mm)
    _append_input(observer, observer.cos)
    _append_input(observer, observer.sin)
    _append_input(observer, (drive.forward_mm_s << 10) * forward_sign // top_mm_s)
    _append_input(observer, (drive.turn_mm_s << 10) * y_sign // top_mm_s)
    _append_robot_vector(observer, observer.vx_mm_s[robot_id], observer.vy_mm_s[robot_id], top_mm_s)
    distance_mm = length(to_x, to_y)
    contact_mm = chassis.radius_mm + pitch.ball_contact_mm
    _append_robot_vector(observer, to_x, to_y, half_length_mm >> 1)
    _append_robot_vector(observer, to_x, to_y, max(contact_mm, distance_mm >> 1))
    _append_closeness(observer, distance_mm, contact_mm)
    _append_robot_vector(observer, world.ball_vx_mm_s, world.ball_vy_mm_s, top_mm_s)
    _append_input(observer, (player.ball_x_mm << 10) // half_length_mm)
    _append_input(observer, (player.ball_y_mm << 10) * y_sign // pitch.half_width_mm)
    _append_pitch_vector(observer, world.ball_vx_mm_s, world.ball_vy_mm_s, top_mm_s)
    _append_pitch_vector(observer, to_x, to_y, max(contact_mm, distance_mm >> 1))
    _append_direction(observer, half_length_mm - player.ball_x_mm, -player.ball_y_mm)
    _append_direction(observer, -half_length_mm - player.x_mm, -player.y_mm)
    _append_closeness(observer, half_length_mm - abs(player.x_mm), chassis.radius_mm)
    _append_closeness(observer, pitch.half_width_mm - abs(player.y_mm), chassis.radius_mm)
    _append_team_flags(observer, world, robot_id, pitch)
    _append_other_robots(observer, player, world, chassis, pitch)
