"""The striker's interception, aim, approach and kicks."""

import pytest

from fieldside.robot.behaviours.aiming import limit_aim_near_walls, update_aim
from fieldside.robot.behaviours.ball_interception import update_ball_prediction
from fieldside.robot.numeric.fixed_point import length
from fieldside.robot.player import Player
from support.controller_harness import ControllerHarness, create_world
from support.skill_harness import CHAMPION, build_cases, compute_force_degrees, run_skill_tick

PLAYBOOK = ControllerHarness(team=CHAMPION).playbook
UNITS_PER_DEGREE = 4096 / 360


def create_player(**fields):
    player = Player()
    vars(player).update(fields)
    return player


# The ball slows by 150 mm/s^2, and its centre touches the walls at x = 729 and y = 629.
RESTITUTION = PLAYBOOK.gains.bounce_share / 1024
PREDICTION_CASES = {
    "stationary": ((100, 50), (0, 0), 500, (100, 50)),
    "decelerating": ((0, 0), (600, 0), 1000, (525, 0)),
    "stops-before-horizon": ((0, 0), (0, -150), 3000, (0, -75)),
    "side-wall-rebound": ((0, 304), (0, 600), 1000, (0, 629 - 200 * RESTITUTION)),
    "end-wall-rebound": ((404, 400), (600, 0), 1000, (729 - 200 * RESTITUTION, 400)),
    "no-rebound-in-goal-mouth": ((404, 0), (600, 0), 1000, (750, 0)),
}


@pytest.mark.parametrize("ball,velocity,span_ms,expected", **build_cases(PREDICTION_CASES))
def test_ball_prediction_matches_kinematics(ball, velocity, span_ms, expected):
    player = create_player(ball_x_mm=ball[0], ball_y_mm=ball[1], ball_speed_mm_s=length(*velocity))
    update_ball_prediction(player, create_world(velocity=velocity), PLAYBOOK, span_ms)
    assert (player.intercept_x_mm, player.intercept_y_mm) == pytest.approx(expected, abs=3)


INTERCEPT_CASES = {
    "stationary-ball": ((-400, 0), (0, 0), (0, 0), 0),
    "crossing-left": ((-300, 0), (0, 400), (0, 100), 25),
    "crossing-right": ((-300, 0), (0, -400), (0, -100), 25),
    "approaching": ((-300, 0), (-400, 0), (-65, 0), 15),
    "receding": ((-200, 0), (400, 0), (85, 0), 15),
    "touching": ((-60, 0), (0, 400), (0, 10), 10),
}


@pytest.mark.parametrize("robot,velocity,expected,tolerance_mm", **build_cases(INTERCEPT_CASES))
def test_intercept_leads_ball_by_travel_time(robot, velocity, expected, tolerance_mm):
    player = run_skill_tick((0, 0), robot, velocity=velocity)
    assert (player.intercept_x_mm, player.intercept_y_mm) == pytest.approx(
        expected, abs=tolerance_mm
    )


# From (450, 0), the goal's mouth spans 29 degrees each way.
AIM_CASES = {
    "keeps-approach-inside-goal": (5, [], 4, 6),
    "clamped-to-left-of-goal": (90, [], 8, 29),
    "clamped-to-right-of-goal": (-90, [], -29, -8),
    "avoids-opponent-on-left": (0, [(600, 5)], -29, -5),
    "avoids-opponent-on-right": (0, [(600, -5)], 5, 29),
    "ignores-opponent-behind-ball": (0, [(300, 5)], -1, 1),
}


@pytest.mark.parametrize("approach,opponents,min_degrees,max_degrees", **build_cases(AIM_CASES))
def test_aim_selects_open_part_of_goal(approach, opponents, min_degrees, max_degrees):
    player, world = create_player(intercept_x_mm=450), create_world((450, 0), opponents=opponents)
    aim = update_aim(player, world, PLAYBOOK, round(approach * UNITS_PER_DEGREE), 100)
    assert min_degrees < aim / UNITS_PER_DEGREE < max_degrees


def test_aim_tolerance_grows_when_ball_is_contested():
    uncontested = run_skill_tick((0, 0), (-200, 0), opponents=[(700, 0)])
    contested = run_skill_tick((0, 0), (-200, 0), opponents=[(150, 0)])
    assert (uncontested.haste, contested.haste) == (0, 1024)
    assert contested.aim_slack > 2 * uncontested.aim_slack


WALL_AIM_CASES = {
    "open-pitch-unchanged": ((0, 300), -45, -45),
    "along-left-wall": ((0, 629), -45, 0),
    "along-right-wall": ((0, -629), 45, 0),
    "away-from-own-goal-left": ((-729, 400), -20, 90),
    "away-from-own-goal-right": ((-729, -400), 20, -90),
}


@pytest.mark.parametrize("ball,aim_degrees,expected_degrees", **build_cases(WALL_AIM_CASES))
def test_aim_is_limited_near_walls(ball, aim_degrees, expected_degrees):
    player = create_player(intercept_x_mm=ball[0], intercept_y_mm=ball[1])
    aim = limit_aim_near_walls(round(aim_degrees * UNITS_PER_DEGREE), player, PLAYBOOK, 0)
    assert aim / UNITS_PER_DEGREE == pytest.approx(expected_degrees, abs=0.1)


# The ball's bearing is 0 in the first case, then -90, 90 and 162 degrees.
APPROACH_CASES = {
    "behind-ball-drives-straight": ((-150, 0), -2, 2),
    "left-of-ball-curves-behind": ((0, 300), -170, -110),
    "right-of-ball-curves-behind": ((0, -300), 110, 170),
    "ahead-of-ball-passes-beside-it": ((300, -100), -170, -100),
}


@pytest.mark.parametrize("robot,min_degrees,max_degrees", **build_cases(APPROACH_CASES))
def test_striker_approaches_from_behind_ball(robot, min_degrees, max_degrees):
    player = run_skill_tick((0, 0), robot)
    assert min_degrees < compute_force_degrees(player) < max_degrees
    assert player.speed_mm_s > 600


KICK_CASES = {
    "aligned-and-in-reach": ((340, 0, 0), 1, 1),
    "no-kicker": ((340, 0, 0), 0, 0),
    "out-of-reach": ((250, 0, 0), 1, 0),
    "facing-sideways": ((340, 0, 90), 1, 0),
    "facing-own-goal": ((460, 0, 180), 1, 0),
}


@pytest.mark.parametrize("robot,has_kicker,expected_kick", **build_cases(KICK_CASES))
def test_kick_requires_reach_and_alignment(robot, has_kicker, expected_kick):
    assert run_skill_tick((400, 0), robot, chassis={"has_kicker": has_kicker}).kick == expected_kick


SPIN_CASES = {
    "ball-on-right-anticlockwise": ((0, 65), {}, 1),
    "ball-on-left-clockwise": ((0, -65), {}, -1),
    "ball-ahead-is-pushed": ((-65, 0), {}, 0),
    "out-of-reach": ((0, 120), {}, 0),
    "fast-ball": ((0, 65), {"velocity": (-800, 0)}, 0),
    "round-robot": ((0, 65), {"chassis": {"is_round": 1}}, 0),
    "cooling-down": ((0, 65), {"player": {"spin_cycle_ms": 100}}, 0),
    "deadlock-with-ball-ahead": ((-65, 0), {"player": {"stalled_ms": 1000}}, -1),
}


@pytest.mark.parametrize("robot,options,expected_spin", **build_cases(SPIN_CASES))
def test_spin_kick_sweeps_slow_ball_towards_goal(robot, options, expected_spin):
    assert run_skill_tick((0, 0), robot, **options).spin == expected_spin
