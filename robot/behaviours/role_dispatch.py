"""Dispatch from a role code to its behaviour (the thesis's Figure 4-11).

Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..control.potential_fields import add_robot_fields, add_wall_field, set_force
from ..numeric.fixed_point import ONE, bearing, clamp, length, wrap
from ..playbook import Playbook
from ..player import Player
from ..world import ATTACKER, DEFENDER, GOALKEEPER, MATES, SUPPORTER, World
from .ball_interception import (
    compute_nearest_opponent_mm,
    update_ball_prediction,
    update_skill_timers,
)
from .basic_attacker import play_basic_attacker
from .goal_area import apply_our_area_rule, apply_their_area_rule, is_keepers_ball
from .goalkeeper import block_shot, play_basic_keeper, should_clear
from .positioning import play_defender, play_supporter
from .set_pieces import try_set_piece
from .striker import play_striker


def _has_shot_opportunity(
    player: Player, reach_mm: int, max_angle: int, playbook: Playbook
) -> bool:
    """Return whether the predicted ball is within `reach_mm`, and towards their goal."""
    to_x = player.intercept_x_mm - player.x_mm
    to_y = player.intercept_y_mm - player.y_mm
    if length(to_x, to_y) > reach_mm:
        return False
    to_goal = bearing(playbook.pitch.half_length_mm - player.intercept_x_mm, -player.intercept_y_mm)
    return abs(wrap(bearing(to_x, to_y) - to_goal)) < max_angle


def _is_lone_wall_contest(player: Player, world: World, robot_id: int, playbook: Playbook) -> bool:
    """Return whether a lone robot would contest the ball at a wall, where losing concedes."""
    if world.seen & MATES & ~(1 << robot_id):
        return False
    pitch = playbook.pitch
    gains = playbook.gains
    wall_mm = min(
        pitch.half_length_mm + player.ball_x_mm, pitch.half_width_mm - abs(player.ball_y_mm)
    )
    return (
        wall_mm < gains.shove_wall_mm and compute_nearest_opponent_mm(world) < gains.shove_reach_mm
    )


def _should_play_ball(
    role: int, player: Player, world: World, chassis: Chassis, playbook: Playbook
) -> bool:
    """Return whether `role` attacks the ball. With skills, any role takes a shot opportunity."""
    gains = playbook.gains
    if role == GOALKEEPER:
        return gains.keeper_switch == 1 and should_clear(player, world, chassis, playbook)
    if not gains.striker_switch:
        return role == ATTACKER
    if gains.teamwork_switch and is_keepers_ball(player, world, chassis, playbook):
        return False
    if role == ATTACKER:
        return True
    reach_mm = gains.tackle_range_mm if role == DEFENDER else gains.pounce_range_mm
    max_angle = gains.tackle_angle if role == DEFENDER else gains.pounce_angle
    return _has_shot_opportunity(player, reach_mm, max_angle, playbook)


def play_as(role: int, player: Player, world: World, chassis: Chassis, playbook: Playbook) -> None:
    """Play ATTACKER, DEFENDER, SUPPORTER or GOALKEEPER for this tick.

    Replaces `player.field` and `player.speed_mm_s`, and may set `spin`, `nose_first` and `kick`.
    """
    gains = playbook.gains
    is_team_attacker = gains.teamwork_switch and role == ATTACKER
    if is_team_attacker and _is_lone_wall_contest(player, world, chassis.robot_id, playbook):
        role = DEFENDER
    if role != GOALKEEPER:
        if gains.striker_switch:
            update_ball_prediction(player, world, playbook, gains.post_horizon_ms)
        else:
            player.intercept_x_mm = player.ball_x_mm
            player.intercept_y_mm = player.ball_y_mm
    if _should_play_ball(role, player, world, chassis, playbook):
        if gains.striker_switch:
            play_striker(player, world, chassis, playbook)
        else:
            play_basic_attacker(player, world, chassis, playbook)
    elif role == SUPPORTER:
        play_supporter(player, world, chassis, playbook)
    elif role != GOALKEEPER:
        play_defender(player, chassis, playbook)
    elif gains.keeper_switch:
        block_shot(player, world, chassis, playbook)
    else:
        play_basic_keeper(player, world, chassis, playbook)


def call_custom_role(
    role: int, player: Player, world: World, chassis: Chassis, playbook: Playbook
) -> None:
    """Call the user's role dispatcher. Compiled matches override this function."""
    playbook.dispatch_custom_role(role, player, world, chassis, playbook)


def _play_custom_role(
    role: int, player: Player, world: World, chassis: Chassis, playbook: Playbook
) -> None:
    """Run a user's role with stationary defaults, and clamp its outputs."""
    player.speed_mm_s = 0
    set_force(player.field, player.heading, ONE)
    call_custom_role(role, player, world, chassis, playbook)
    player.speed_mm_s = clamp(player.speed_mm_s, chassis.top_speed_mm_s)
    player.spin = clamp(player.spin, 1)
    player.kick = chassis.has_kicker if player.kick else 0


def play_role(
    role: int, player: Player, world: World, chassis: Chassis, playbook: Playbook
) -> None:
    """Set `player`'s outputs for `role`, then add obstacle avoidance and the goal-area rules."""
    gains = playbook.gains
    if gains.striker_switch or gains.keeper_switch or gains.set_piece_switch:
        update_skill_timers(player, world, chassis, playbook)
    if playbook.custom_role_bits and ((playbook.custom_role_bits >> role) & 1):
        _play_custom_role(role, player, world, chassis, playbook)
    elif (
        gains.set_piece_switch
        and player.set_piece
        and try_set_piece(player, world, chassis, playbook)
    ):
        return
    else:
        play_as(role, player, world, chassis, playbook)
    if player.speed_mm_s and role != GOALKEEPER:
        y = player.y_mm
        add_robot_fields(player.field, player.x_mm, y, chassis.robot_id, world, playbook)
        add_wall_field(
            player.field, y, playbook.pitch.half_width_mm, gains.wall_strength, gains.wall_width_mm
        )
    apply_our_area_rule(player, world, chassis, playbook)
    if gains.teamwork_switch:
        apply_their_area_rule(player, world, chassis, playbook)
