"""The goal-area rules: one robot at a time in either area.

Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..control.potential_fields import set_force
from ..playbook import Pitch, Playbook
from ..player import FORCE_X, FORCE_Y, Player
from ..world import GOALKEEPER, MAX_ROBOTS, World


def _compute_goal_distance_rank(teammate: int, world: World) -> int:
    """Return a value that orders teammates by their distance to our goal."""
    return world.x_mm[teammate] + (abs(world.y_mm[teammate]) >> 1)


def is_in_our_area(x: int, y: int, margin_mm: int, pitch: Pitch) -> bool:
    """Return whether (x, y), in mm, is in our goal area enlarged by `margin_mm`."""
    depth_mm = pitch.area_depth_mm
    if depth_mm == 0 or x > depth_mm + margin_mm - pitch.half_length_mm:
        return False
    return abs(y) < pitch.half_area_mm + margin_mm


def _is_area_reserved(robot_id: int, world: World, pitch: Pitch) -> bool:
    """Return whether our area belongs to a robot other than `robot_id`.

    It belongs to the keeper or, with no keeper, to the robot nearest our goal. A new keeper waits
    outside until the previous one has left.
    """
    for teammate in range(MAX_ROBOTS):
        if teammate == robot_id or not ((world.seen >> teammate) & 1):
            continue
        if world.role[robot_id] == GOALKEEPER:
            if is_in_our_area(world.x_mm[teammate], world.y_mm[teammate], 0, pitch):
                return not is_in_our_area(world.x_mm[robot_id], world.y_mm[robot_id], 0, pitch)
        elif world.role[teammate] == GOALKEEPER or (
            _compute_goal_distance_rank(teammate, world)
            < _compute_goal_distance_rank(robot_id, world)
        ):
            return True
    return False


def is_keepers_ball(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> bool:
    """Return whether the predicted ball is in an area that belongs to another robot.

    Pressing against the area's edge would only get this robot pushed inside.
    """
    pitch = playbook.pitch
    off_centre_mm = max(abs(player.intercept_y_mm) - playbook.gains.keepers_flank_mm, 0)
    return is_in_our_area(
        player.intercept_x_mm, off_centre_mm, playbook.gains.keepers_ball_mm, pitch
    ) and _is_area_reserved(chassis.robot_id, world, pitch)


def _is_being_pushed_in(world: World, chassis: Chassis, playbook: Playbook) -> bool:
    """Return whether a field player is near our area, by the camera: odometry ignores slip."""
    robot_id = chassis.robot_id
    gains = playbook.gains
    off_centre_mm = abs(world.y_mm[robot_id]) - gains.escape_side_mm
    return world.role[robot_id] != GOALKEEPER and is_in_our_area(
        world.x_mm[robot_id], max(off_centre_mm, 0), gains.escape_mm, playbook.pitch
    )


def apply_our_area_rule(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> None:
    """Change `player`'s force or bounds to stay out of an area that belongs to another robot.

    Two defenders in the goal area with the ball concede a penalty.
    """
    pitch = playbook.pitch
    robot_id = chassis.robot_id
    if player.x_mm > 0 or not pitch.area_depth_mm or not _is_area_reserved(robot_id, world, pitch):
        return
    front_mm = pitch.area_depth_mm - pitch.half_length_mm
    front_gap_mm = player.x_mm - front_mm
    side_gap_mm = abs(player.y_mm) - pitch.half_area_mm
    margin_mm = playbook.gains.area_margin_mm
    side_margin_mm = (margin_mm * playbook.gains.area_side_ratio) >> 10
    if front_gap_mm < 0 and side_gap_mm < 0:  # inside the area, so leave it
        player.field[FORCE_X] = 1024
        player.field[FORCE_Y] = 0
        player.speed_mm_s = chassis.top_speed_mm_s
        player.spin = 0
    elif playbook.gains.teamwork_switch and _is_being_pushed_in(world, chassis, playbook):
        # Pushing back would lose to two opponents, so move out of their path.
        escape_sign = 1 if world.y_mm[robot_id] > player.ball_y_mm else -1
        angle = escape_sign * playbook.gains.escape_angle if front_gap_mm >= side_gap_mm else 0
        set_force(player.field, angle, 1024)
        player.speed_mm_s = chassis.top_speed_mm_s
        player.spin = 0
    elif front_gap_mm >= side_gap_mm:
        if side_gap_mm < margin_mm:
            player.low_x_mm = front_mm + margin_mm
    elif front_gap_mm < margin_mm:
        if player.y_mm > 0:
            player.low_y_mm = pitch.half_area_mm + side_margin_mm
        else:
            player.high_y_mm = -pitch.half_area_mm - side_margin_mm


def apply_their_area_rule(
    player: Player, world: World, chassis: Chassis, playbook: Playbook
) -> None:
    """Lower `player.high_x_mm` if a teammate is farther into their goal area.

    A goal with two attackers in the area does not count.
    """
    pitch = playbook.pitch
    margin_mm = playbook.gains.their_area_margin_mm
    if not is_in_our_area(-player.x_mm, player.y_mm, 4 * chassis.radius_mm, pitch):
        return
    robot_id = chassis.robot_id
    for teammate in range(MAX_ROBOTS):
        x = world.x_mm[teammate]
        if ((world.seen >> teammate) & 1) and x > world.x_mm[robot_id]:
            is_within_area_width = abs(player.y_mm) < pitch.half_area_mm + margin_mm
            if is_within_area_width and is_in_our_area(-x, world.y_mm[teammate], 0, pitch):
                player.high_x_mm = pitch.half_length_mm - pitch.area_depth_mm - margin_mm
