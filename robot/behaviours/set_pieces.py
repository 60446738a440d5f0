"""Restarts: the taker drives through the ball, and a keeper anticipates a penalty.

A play is defined by its placement: the ball goes where the taker faces, and at a penalty to the
corner on that side. Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..control.potential_fields import set_force
from ..numeric.fixed_point import (
    ANGLE_PER_RADIAN,
    HALF_TURN,
    ONE,
    QUARTER_TURN,
    bearing,
    clamp,
    cos,
    length,
    sin,
    wrap,
)
from ..playbook import Playbook
from ..player import Player
from ..world import BALL, FIRST_OPPONENT, FREE_BALL, MAX_ROBOTS, PENALTY, World
from .ball_interception import update_ball_prediction

NO_SET_PIECE, TAKING, SAVING = range(3)

_MAX_START_BALL_MM_S = 100
_MAX_TAKER_RADII = 12
_MAX_AIM = QUARTER_TURN - (QUARTER_TURN >> 3)
_MIN_SHOT_MM_S = 120


def _is_nearest_teammate(world: World, robot_id: int, x_mm: int, y_mm: int) -> bool:
    distance_mm = length(world.x_mm[robot_id] - x_mm, world.y_mm[robot_id] - y_mm)
    for teammate in range(MAX_ROBOTS):
        is_seen = (world.seen >> teammate) & 1
        if (
            is_seen
            and length(world.x_mm[teammate] - x_mm, world.y_mm[teammate] - y_mm) < distance_mm
        ):
            return False
    return True


def _begin_taking(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> None:
    """Become the taker if the robot is close behind the ball. Writes the aim and the offset."""
    pitch = playbook.pitch
    to_x = player.ball_x_mm - player.x_mm
    to_y = player.ball_y_mm - player.y_mm
    aim = bearing(to_x, to_y)
    if length(to_x, to_y) > _MAX_TAKER_RADII * chassis.radius_mm or abs(wrap(aim)) > _MAX_AIM:
        return
    offset_mm = 0
    if world.restart_type == PENALTY:
        heading = wrap(player.heading)
        if abs(heading) > QUARTER_TURN:
            heading = wrap(heading + HALF_TURN)
        corner_mm = (pitch.half_goal_mm * playbook.gains.penalty_aim_ratio) >> 10
        corner_mm = corner_mm if heading > 0 else -corner_mm
        aim = bearing(pitch.half_length_mm - player.ball_x_mm, corner_mm - player.ball_y_mm)
        if not chassis.is_round:  # an off-centre hit with a flat face disguises the aim
            offset_mm = clamp((to_y * cos(aim) - to_x * sin(aim)) >> 10, chassis.radius_mm >> 1)
    elif world.restart_type == FREE_BALL:  # the rules fix this placement
        to_goal = wrap(bearing(pitch.half_length_mm - player.ball_x_mm, -player.ball_y_mm) - aim)
        aim += (to_goal * playbook.gains.free_ball_aim_ratio) >> 10
    player.set_piece = TAKING
    player.set_piece_aim = aim
    player.set_piece_offset_mm = offset_mm


def begin_set_piece(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> None:
    """Set `player.set_piece` for the first tick of a play."""
    robot_id = chassis.robot_id
    half_length_mm = playbook.pitch.half_length_mm
    player.set_piece = NO_SET_PIECE
    if (
        not world.restart_type
        or length(world.ball_vx_mm_s, world.ball_vy_mm_s) > _MAX_START_BALL_MM_S
    ):
        return
    player.set_piece_x_mm = player.ball_x_mm
    player.set_piece_y_mm = player.ball_y_mm
    # After a halt in open play, the frames still name the restart that began it.
    if world.restart_type == PENALTY and abs(player.ball_y_mm) > 2 * chassis.radius_mm:
        return
    if world.restart_is_ours or world.restart_type == FREE_BALL:
        if _is_nearest_teammate(world, robot_id, world.x_mm[BALL], world.y_mm[BALL]):
            _begin_taking(player, world, chassis, playbook)
    elif world.restart_type == PENALTY and player.x_mm < 3 * chassis.radius_mm - half_length_mm:
        player.set_piece = SAVING


def _compute_ball_travel_mm(player: Player) -> int:
    """Return the ball's distance from where the restart began."""
    return length(
        player.ball_x_mm - player.set_piece_x_mm, player.ball_y_mm - player.set_piece_y_mm
    )


def _take_restart(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> bool:
    """Drive at top speed along the aim, through the ball. Return False once that is complete."""
    gains = playbook.gains
    aim = player.set_piece_aim
    to_x = player.ball_x_mm - player.x_mm
    to_y = player.ball_y_mm - player.y_mm
    ahead_mm = (to_x * cos(aim) + to_y * sin(aim)) >> 10
    across_mm = (to_y * cos(aim) - to_x * sin(aim)) >> 10
    moved_mm = _compute_ball_travel_mm(player)
    if ahead_mm < 0 or (moved_mm > chassis.radius_mm and abs(across_mm) > 2 * chassis.radius_mm):
        return False
    if world.restart_type != PENALTY and moved_mm > gains.restart_carry_mm:
        return False
    # Correct the line during the run-up, and then only the heading, which the ball follows.
    run_up_mm = ahead_mm - chassis.radius_mm - playbook.pitch.ball_contact_mm
    correction = 0
    if run_up_mm > gains.restart_straight_mm:
        correction = (across_mm - player.set_piece_offset_mm) * ANGLE_PER_RADIAN // run_up_mm
    set_force(player.field, aim + clamp(correction, QUARTER_TURN >> 1), ONE)
    player.speed_mm_s = chassis.top_speed_mm_s
    player.nose_first = chassis.has_kicker
    player.kick = chassis.has_kicker if run_up_mm < chassis.radius_mm else 0
    return True


def _predict_shot_y_mm(travel_mm: int, world: World, playbook: Playbook) -> int:
    """Return the ball's y after `travel_mm` towards our goal, on the nearest opponent's line."""
    nearest_mm = playbook.pitch.half_length_mm
    y_mm = 0
    for slot in range(FIRST_OPPONENT, BALL):
        behind_mm = world.x_mm[slot] - world.x_mm[BALL]
        beside_mm = world.y_mm[slot] - world.y_mm[BALL]
        if ((world.seen >> slot) & 1) and length(behind_mm, beside_mm) < nearest_mm:
            nearest_mm = length(behind_mm, beside_mm)
            y_mm = 0
            if behind_mm > abs(beside_mm):  # from beside the ball, only a spin kick is on target
                y_mm = -beside_mm * travel_mm // behind_mm
    y_mm = clamp(y_mm, playbook.pitch.half_goal_mm)
    return world.y_mm[BALL] + ((y_mm * playbook.gains.penalty_anticipation_ratio) >> 10)


def _save_penalty(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> bool:
    """Meet the shot on the goal line, or by charging. Return False once it has stopped or left.

    A charge suits light robots, which the taker would push into the goal with the ball.
    """
    gains = playbook.gains
    pitch = playbook.pitch
    approach_mm_s = -world.ball_vx_mm_s
    moved_mm = _compute_ball_travel_mm(player)
    if moved_mm > chassis.radius_mm and player.slow_ms > gains.penalty_hold_ms:
        return False
    if player.ball_x_mm > player.set_piece_x_mm + pitch.half_goal_mm:
        return False
    if abs(player.ball_y_mm) > pitch.half_goal_mm + 2 * chassis.radius_mm:
        return False
    if player.ball_x_mm < player.x_mm:
        return False
    gap_mm = max(player.ball_x_mm - player.x_mm - chassis.radius_mm - pitch.ball_contact_mm, 0)
    charge_mm = (gap_mm * gains.penalty_charge_ratio) >> 10
    travel_mm = gap_mm - charge_mm
    if approach_mm_s > _MIN_SHOT_MM_S:
        update_ball_prediction(
            player, world, playbook, min(travel_mm * 1000 // approach_mm_s, 2000)
        )
        y_mm = player.intercept_y_mm
    elif moved_mm > chassis.radius_mm:
        y_mm = player.ball_y_mm
    else:
        y_mm = _predict_shot_y_mm(travel_mm, world, playbook)
    error_mm = clamp(y_mm, (pitch.half_goal_mm * gains.penalty_span_ratio) >> 10) - player.y_mm
    if gains.penalty_charge_ratio:
        set_force(player.field, bearing(charge_mm + chassis.radius_mm, error_mm), ONE)
        player.speed_mm_s = chassis.top_speed_mm_s
    else:
        set_force(player.field, QUARTER_TURN if error_mm > 0 else -QUARTER_TURN, ONE)
        player.speed_mm_s = min(
            abs(error_mm) * 1000 // gains.penalty_brake_ms, chassis.top_speed_mm_s
        )
    return True


def try_set_piece(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> bool:
    """Set `player`'s outputs for its part in the restart. Return False once that is over."""
    if player.restart_ms < playbook.gains.restart_timeout_ms:
        if player.set_piece == TAKING and _take_restart(player, world, chassis, playbook):
            return True
        if player.set_piece == SAVING and _save_penalty(player, world, chassis, playbook):
            return True
    player.set_piece = NO_SET_PIECE
    return False
