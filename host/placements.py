"""A team's own poses for each restart: the defaults, a club's, and their legality.

Poses are for a team that attacks +x, with the ball at +y. The first is the goalkeeper's.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from ..robot.world import FREE_BALL, FREE_KICK, GOAL_KICK, KICK_OFF, MAX_ROBOTS, PENALTY
from .errors import FieldsideError
from .gains import DEFAULT_GAINS, scale_gain
from .geometry import Place
from .restarts import Placements, Restart, get_ball_position, get_placement_row
from .specs import Setup

RESTART_TYPES = {
    "kick_off": KICK_OFF,
    "penalty": PENALTY,
    "goal_kick": GOAL_KICK,
    "free_ball": FREE_BALL,
    "free_kick": FREE_KICK,
}
CLEARANCE_RATIO = 1.1  # VSSReferee halts if two centres are within this many robot lengths

# The other robots' positions on the league's two pitches, when attacking and when defending. The
# first is replaced by the taker, if there is one. They keep clear of VSSReferee's defaults, of
# each other's mirror images, and of y = ±0.4, where clubs' defenders stand.
_Positions = Mapping[int, tuple[Sequence[tuple[float, float]], Sequence[tuple[float, float]]]]
_SMALL_PITCH_M = (1.5, 1.3)
_SMALL_POSITIONS_M: _Positions = {
    KICK_OFF: ([(0, 0), (-0.4, 0.0)], [(-0.2, 0.0), (-0.4, 0.0)]),
    PENALTY: ([(0, 0), (-0.06, 0.08)], [(0.06, 0.25), (0.06, -0.25)]),
    GOAL_KICK: ([(-0.35, 0.2), (-0.45, -0.15)], [(0.2, 0.1), (-0.1, -0.1)]),
    FREE_BALL: ([(0, 0), (0.1, -0.2)], [(0, 0), (-0.3, -0.1)]),
    FREE_KICK: ([(0, 0), (-0.06, 0.08)], [(-0.5, 0.22), (-0.5, -0.22)]),
}
_LARGE_PITCH_M = (2.2, 1.8)
_LARGE_POSITIONS_M: _Positions = {
    KICK_OFF: (
        [(0, 0), (-0.7, 0.0), (-0.4, 0.25), (-0.4, -0.25)],
        [(-0.31, 0.0), (-0.7, 0.0), (-0.45, 0.2), (-0.45, -0.2)],
    ),
    PENALTY: (
        [(0, 0), (-0.08, 0.1), (-0.08, -0.25), (-0.5, 0.0)],
        [(0.22, 0.26), (0.22, -0.26), (0.08, 0.56), (0.08, -0.56)],
    ),
    GOAL_KICK: (
        [(-0.6, 0.28), (-0.7, -0.25), (-0.2, 0.6), (-0.3, -0.1)],
        [(-0.1, 0.22), (-0.55, 0.0), (-0.1, -0.22), (-0.1, 0.0)],
    ),
    FREE_BALL: (
        [(0, 0), (0.15, -0.22), (-0.15, 0.25), (-0.55, -0.15)],
        [(0, 0), (-0.45, -0.1), (-0.8, -0.25), (0.1, 0.1)],
    ),
    FREE_KICK: (
        [(0, 0), (-0.08, 0.1), (-0.08, -0.25), (-0.5, 0.0)],
        [(-0.8, 0.2), (-0.8, -0.2), (-0.3, 0.26), (-0.3, -0.26)],
    ),
}
_TOLERANCE_M = 0.01


class IllegalPlacementError(FieldsideError):
    """A configured placement breaks a rule."""


def _create_restart(setup: Setup, restart_type: int, is_attacking: bool) -> Restart:
    restart = Restart(setup.pitch)
    restart.restart_type = restart_type
    restart.taker_direction = restart.end = 1 if is_attacking else -1
    return restart


def get_placement_ball(setup: Setup, restart_type: int, is_attacking: bool) -> Place:
    """Return the ball's position in the frame that placements are written in."""
    return Place(*get_ball_position(_create_restart(setup, restart_type, is_attacking)))


def _get_circle_radius_m(setup: Setup) -> float:
    """Return the centre circle's radius, which is also the distance to keep from a free ball."""
    return 0.2 + (setup.pitch.length_m - _SMALL_PITCH_M[0]) / 14


def _get_pose_behind(ball: Place, distance_m: float, aim_rad: float, offset_m: float = 0) -> Place:
    """Return the pose `distance_m` behind `ball` along `aim_rad`, and `offset_m` to the left."""
    position = complex(*ball[:2]) + complex(-distance_m, offset_m) * complex(
        math.cos(aim_rad), math.sin(aim_rad)
    )
    return Place(position.real, position.imag, aim_rad)


def get_default_poses(
    setup: Setup, restart_type: int, is_attacking: bool, gains: Mapping[str, int] = DEFAULT_GAINS
) -> list[Place]:
    """Return the default pose of each robot of a full side."""
    pitch, size_m = setup.pitch, setup.robot.size_m
    is_small = pitch.robots_per_side <= 3
    length_m, width_m = _SMALL_PITCH_M if is_small else _LARGE_PITCH_M
    positions_m = (_SMALL_POSITIONS_M if is_small else _LARGE_POSITIONS_M)[restart_type]
    poses = [Place(size_m - pitch.length_m / 2, 0.0, math.pi / 2)] + [
        Place(x_m / length_m * pitch.length_m, y_m / width_m * pitch.width_m)
        for x_m, y_m in positions_m[not is_attacking]
    ]
    ball = get_placement_ball(setup, restart_type, is_attacking)
    contact_m = size_m / 2 + setup.ball.diameter_m / 2 + _TOLERANCE_M

    def get_length_m(name: str) -> float:
        return scale_gain(name, gains[name], setup) / 1000

    if restart_type == FREE_BALL:
        poses[1] = _get_pose_behind(ball, _get_circle_radius_m(setup), 0)
    elif not is_attacking:
        if restart_type == PENALTY:
            heading_rad = 0 if gains["penalty_charge_ratio"] else math.pi / 2
            poses[0] = Place(size_m / 2 - pitch.length_m / 2, 0.0, heading_rad)
    elif restart_type == KICK_OFF:
        aim_rad = math.tau * gains["kick_off_angle"] / 4096
        poses[1] = _get_pose_behind(ball, contact_m + get_length_m("kick_off_run_up_mm"), aim_rad)
    elif restart_type == GOAL_KICK:
        # VSSReferee puts the ball on the keeper's side only if the keeper is in its area.
        poses[0] = _get_pose_behind(ball, contact_m + size_m / 4, math.pi / 8)
    else:
        corner_m = pitch.goal_width_m / 2 * gains["penalty_aim_ratio"] / 1024
        aim_rad = math.atan2(corner_m, pitch.length_m / 2 - ball.x_m)
        offset_m = 0 if setup.robot.shape == "round" else get_length_m("penalty_offset_mm")
        distance_m = contact_m + get_length_m("penalty_run_up_mm")
        poses[1] = _get_pose_behind(ball, distance_m, aim_rad, offset_m)
    if pitch.robots_per_side == 1:  # a lone robot takes the restart, or else keeps goal
        is_taker = restart_type == FREE_BALL or (is_attacking and restart_type != GOAL_KICK)
        return [poses[is_taker]]
    return poses[: pitch.robots_per_side]


def _find_overlaps(setup: Setup, ball: Place, poses: Sequence[Place]) -> Iterator[str]:
    pitch, size_m = setup.pitch, setup.robot.size_m
    for index, (x_m, y_m, _) in enumerate(poses):
        past_end_m, past_side_m = abs(x_m) - pitch.length_m / 2, abs(y_m) - pitch.width_m / 2
        if abs(y_m) + size_m / 2 <= pitch.goal_width_m / 2:
            past_end_m -= pitch.goal_depth_m
        past_corner_m = (past_end_m + past_side_m + pitch.corner_m) / math.sqrt(2)
        if not max(past_end_m, past_side_m, past_corner_m) <= _TOLERANCE_M - size_m / 2:
            yield f"robot {index} at ({x_m:g}, {y_m:g}) is outside the walls; give metres"
        if math.dist((x_m, y_m), ball[:2]) < (size_m + setup.ball.diameter_m) / 2:
            yield f"robot {index} overlaps the ball at ({ball.x_m:g}, {ball.y_m:g})"
    for first, second in combinations(range(len(poses)), 2):
        if math.dist(poses[first][:2], poses[second][:2]) <= CLEARANCE_RATIO * size_m:
            yield f"robots {first} and {second} are within {CLEARANCE_RATIO * size_m:.3f} m"


def _find_rule_violations(
    setup: Setup, restart_type: int, is_attacking: bool, ball: Place, poses: Sequence[Place]
) -> Iterator[str]:
    pitch, radius_m = setup.pitch, _get_circle_radius_m(setup)

    def find_in_area(end: int) -> list[int]:
        return [
            index
            for index, pose in enumerate(poses)
            if end * pose.x_m > pitch.length_m / 2 - pitch.area_depth_m
            and abs(pose.y_m) < pitch.area_width_m / 2
        ]

    keepers = find_in_area(-1)
    if len(keepers) > 1:
        yield f"robots {keepers} are all in our goal area; only the goalkeeper may be"
    for index in find_in_area(1):
        yield f"robot {index} is in the opponents' goal area"
    field_poses = {index: pose for index, pose in enumerate(poses) if index not in keepers}
    their_half = [index for index, pose in field_poses.items() if pose.x_m > 0]
    if restart_type == KICK_OFF and their_half:
        yield f"robot {their_half[0]} is in the opponents' half"
    if restart_type == PENALTY and is_attacking and len(their_half) > 1:
        yield f"robots {their_half} are all in the opponents' half; only the taker may be"
    if restart_type == PENALTY and not is_attacking and pitch.area_depth_m:
        for index in sorted(field_poses.keys() - their_half):
            yield f"robot {index} must be in our goal area, as goalkeeper, or in the other half"
    if restart_type == FREE_BALL:
        quarter = [
            index for index, pose in field_poses.items() if pose.x_m * ball.x_m > 0 < pose.y_m
        ]
        if len(quarter) > 1:
            yield f"robots {quarter} are all in the ball's quarter; only one may be"
    if restart_type == FREE_BALL or not is_attacking:
        for index, pose in enumerate(poses):
            if math.dist(pose[:2], ball[:2]) < radius_m - _TOLERANCE_M:
                yield f"robot {index} is within {radius_m:.2f} m of the ball"


def find_violation(
    setup: Setup, restart_type: int, is_attacking: bool, poses: Sequence[Place]
) -> str | None:
    """Return the first reason why `poses` are illegal for this restart, or None."""
    ball = get_placement_ball(setup, restart_type, is_attacking)
    return next(_find_overlaps(setup, ball, poses), None) or next(
        _find_rule_violations(setup, restart_type, is_attacking, ball, poses), None
    )


def _get_configured_poses(setup: Setup, name: str, is_attacking: bool) -> list[Place]:
    key = "attacking" if is_attacking else "defending"
    rows = getattr(getattr(setup.placements, name), key)
    poses = [Place(x_m, y_m, math.radians(heading_deg)) for x_m, y_m, heading_deg in rows]
    violation = poses and find_violation(setup, RESTART_TYPES[name], is_attacking, poses)
    if poses and len(poses) != setup.pitch.robots_per_side:
        violation = f"{len(poses)} poses for {setup.pitch.robots_per_side} robots a side"
    if violation:
        raise IllegalPlacementError(f"[placements.{name}] {key}: {violation}")
    return poses


def build_placements(setup: Setup, gains: Mapping[str, int] | None) -> Placements:
    """Return `setup.placements`, completed with the defaults for `gains` unless that is None.

    Raise IllegalPlacementError for an illegal one. Only the `vsss` rules let a team place itself.
    """
    placements = Placements()
    for name, restart_type in RESTART_TYPES.items():
        for is_attacking in (True, False):
            poses = _get_configured_poses(setup, name, is_attacking)
            if not poses and gains and setup.pitch.rules == "vsss":
                poses = get_default_poses(setup, restart_type, is_attacking, gains)
            row = get_placement_row(restart_type, is_attacking)
            placements.robot_counts[row] = len(poses)
            for index, pose in enumerate(poses, row * MAX_ROBOTS):
                placements.poses[3 * index : 3 * index + 3] = map(float, pose)
    return placements
