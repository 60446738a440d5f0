"""Standard trials of a team and of the physics."""

import math
import random

import numpy as np

from ...host.geometry import Place
from ...host.specs import Setup
from ...host.tracking.pitch_outline import is_in_field
from ..match.match import Match, MatchResult, has_goal, run_match
from ..match.match_factory import MatchFactory, SideOptions
from ..match.team_resolver import Contender
from ..scene import Scene

_CHECK_PERIOD_TICKS = 10
_PENETRATION_TOLERANCE_M = 0.005
_SHOT_M_S = 1.0


def create_lone_attacker_scene(setup: Setup, seed: int) -> Scene:
    """Return a random scene. Three seeds in eight put the ball on a wall or corner."""
    rng, pitch = random.Random(seed), setup.pitch
    half_sides_m = (pitch.length_m / 2, pitch.width_m / 2)
    ball_m, robot_m = setup.ball.diameter_m / 2 + 0.001, setup.robot.size_m * 0.75

    def is_clear_of_corners(x_m: float, y_m: float, margin_m: float) -> bool:
        return abs(x_m) + abs(y_m) < sum(half_sides_m) - pitch.corner_m - margin_m * math.sqrt(2)

    while True:
        ball_x, ball_y = (
            rng.uniform(-1, 1) * (half_side_m - ball_m) for half_side_m in half_sides_m
        )
        x_m, y_m = (rng.uniform(-1, 1) * (half_side_m - robot_m) for half_side_m in half_sides_m)
        if seed % 8 in (0, 2):
            ball_y = math.copysign(half_sides_m[1] - ball_m, ball_y)
        if seed % 8 in (1, 2):
            inset_m = ball_m if seed % 8 == 1 else pitch.corner_m + ball_m / 2
            ball_x = math.copysign(half_sides_m[0] - inset_m, ball_x)
        is_valid = is_clear_of_corners(ball_x, ball_y, ball_m) and is_clear_of_corners(
            x_m, y_m, robot_m
        )
        if is_valid and math.hypot(x_m - ball_x, y_m - ball_y) > ball_m + robot_m:
            return Scene(Place(ball_x, ball_y), (Place(x_m, y_m, rng.uniform(-math.pi, math.pi)),))


def create_shot_scene(setup: Setup, seed: int) -> Scene:
    """Return a shot on target from halfway at 1 m/s, with the keeper in mid-goal."""
    rng, pitch = random.Random(seed), setup.pitch
    from_y_m = rng.uniform(-0.8, 0.8) * pitch.width_m / 2
    to_y_m = rng.uniform(-1, 1) * (pitch.goal_width_m - setup.ball.diameter_m) / 2
    course_rad = math.atan2(to_y_m - from_y_m, -pitch.length_m / 2)
    keeper = Place(setup.robot.size_m - pitch.length_m / 2, 0.0, math.pi / 2)
    velocity_m_s = _SHOT_M_S * math.cos(course_rad), _SHOT_M_S * math.sin(course_rad)
    return Scene(Place(0.0, from_y_m), (keeper,), ball_velocity_m_s=velocity_m_s)


def run_until_goal(match: Match) -> MatchResult:
    """Play `match` until shortly after its first goal, or to full time."""
    return run_match(match, until=has_goal, tick_stride=_CHECK_PERIOD_TICKS)


def create_lone_attacker_factory(setup: Setup, team: Contender, timeout_s: float) -> MatchFactory:
    """Return a factory of matches of one robot against none."""
    return MatchFactory(setup, SideOptions(team, 1), SideOptions("idle", 0), timeout_s)


def create_keeper_factory(setup: Setup, team: Contender) -> MatchFactory:
    """Return a factory of matches of one keeper, long enough for a rebound."""
    keeper = SideOptions(team, 1, roles=["goalkeeper"])
    return MatchFactory(setup, keeper, SideOptions("idle", 0), setup.pitch.length_m / _SHOT_M_S + 1)


def measure_scoring_times_s(
    setup: Setup, team: Contender, trial_count: int, timeout_s: float
) -> list[float]:
    """Return a lone robot's time to score in each trial; infinity if it does not."""
    factory = create_lone_attacker_factory(setup, team, timeout_s)
    matches = (
        run_until_goal(Match(factory, seed, scene=create_lone_attacker_scene(setup, seed)))
        for seed in range(trial_count)
    )
    return [match.played_s if match.goals == (1, 0) else math.inf for match in matches]


def measure_save_fraction(setup: Setup, team: Contender, shot_count: int) -> float:
    """Return the fraction of `shot_count` shots that `team`'s keeper saves."""
    factory = create_keeper_factory(setup, team)
    matches = (
        Match(factory, seed, scene=create_shot_scene(setup, seed)) for seed in range(shot_count)
    )
    return 1 - sum(run_until_goal(match).goals[1] for match in matches) / shot_count


def run_and_check_bounds(match: Match, setup: Setup) -> bool:
    """Run a compiled `match` to full time. Return whether all centres stayed in the walls."""
    positions_m = np.asarray(match.state.bodies.slots)[["x_m", "y_m"]]  # a view of the live state

    def is_out_of_bounds(_: Match) -> bool:
        return not all(
            is_in_field(setup.pitch, x_m, y_m, _PENETRATION_TOLERANCE_M)
            for x_m, y_m in positions_m.tolist()
        )

    run_match(match, until=is_out_of_bounds, tick_stride=_CHECK_PERIOD_TICKS)
    return not is_out_of_bounds(match)
