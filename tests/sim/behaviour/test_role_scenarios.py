"""Each role in closed loop, with camera noise and latency."""

import math

import pytest

from fieldside.sim.scenario import (
    Place,
    Scene,
    no_goal_against,
    play_scenario,
    robot_near,
    we_score,
)
from support.skill_harness import build_cases

STRIKER_CASES = {
    "behind-ball": ((0.3, 0), (0, 0), (0, 0)),
    "ahead-of-ball": ((0, 0), (0.3, 0.05), (0, 0)),
    "ball-on-side-wall": ((0.1, 0.625), (-0.2, 0.3), (0, 0)),
    "ball-on-their-end-wall": ((0.725, -0.45), (0.2, -0.2), (0, 0)),
    "ball-crossing": ((0.2, -0.2), (-0.4, 0.1), (0, 0.6)),
    "ball-rebounding": ((0.2, -0.2), (-0.4, 0.1), (-0.5, -0.5)),
    "ball-approaching": ((0.2, -0.2), (-0.4, 0.1), (-0.9, 0.2)),
}


@pytest.mark.parametrize("ball,robot,velocity_m_s", **build_cases(STRIKER_CASES))
def test_striker_scores(ball, robot, velocity_m_s):
    scene = Scene(Place(*ball), (Place(*robot),), ball_velocity_m_s=velocity_m_s)
    play_scenario(
        scene, team="champion", always=[no_goal_against], eventually=[we_score], within_s=10
    )


SHOT_CASES = {
    "straight-right": ((0, -0.15), (-1, 0)),
    "straight-left": ((0, 0.12), (-1, 0)),
    "diagonal-to-far-post": ((0, 0.3), (-1, -0.62)),
}


@pytest.mark.parametrize("team", ["fixed", "champion"])
@pytest.mark.parametrize("ball,velocity_m_s", **build_cases(SHOT_CASES))
def test_keeper_saves_shot_that_beats_idle_robot(team, ball, velocity_m_s):
    scene = Scene(Place(*ball), (Place(-0.66, 0, math.pi / 2),), ball_velocity_m_s=velocity_m_s)
    assert play_scenario(scene, team="idle", within_s=1.2).goals_against == 1
    play_scenario(scene, team=team, roles=["goalkeeper"], always=[no_goal_against], within_s=1.2)


# The thesis's defender is midway between the ball and our goal. Its supporter is 0.22 m from the
# ball, 46 degrees from directly behind it.
POSITION_CASES = {
    "defender-ball-on-left": ("defender", (0.45, 0.4), (-0.15, 0.2)),
    "defender-ball-on-right": ("defender", (0.15, -0.5), (-0.3, -0.25)),
    "defender-outside-area": ("defender", (-0.6, 0.55), (-0.524, 0.275)),
    "supporter-ball-on-left": ("supporter", (0.45, 0.4), (0.3, 0.24)),
    "supporter-ball-on-right": ("supporter", (0.15, -0.5), (0, -0.34)),
    "supporter-outside-area": ("supporter", (-0.55, 0.55), (-0.524, 0.39)),
}


@pytest.mark.parametrize("role,ball,expected", **build_cases(POSITION_CASES))
def test_role_reaches_position_without_moving_ball(role, ball, expected):
    scene = Scene(Place(*ball), (Place(-0.3, 0),))
    final_snapshot = play_scenario(scene, roles=[role], within_s=2)
    assert robot_near(0, *expected, within_m=0.03)(final_snapshot)
    assert math.dist(final_snapshot.ball[:2], ball) < 0.001


def is_area_rule_satisfied(snapshot):
    return sum(robot.x_m < -0.6 and abs(robot.y_m) < 0.35 for robot in snapshot.home) <= 1


@pytest.mark.parametrize("team", ["rule", "champion"])
@pytest.mark.parametrize("ball", [(-0.65, 0.25), (-0.63, -0.15)], ids=["left", "right"])
def test_field_players_leave_ball_in_area_to_keeper(team, ball):
    scene = Scene(Place(*ball), (Place(-0.69, 0, math.pi / 2), Place(-0.3, 0.3), Place(-0.3, -0.3)))
    roles = ["goalkeeper", "attacker", "defender"]
    play_scenario(scene, team=team, roles=roles, always=[is_area_rule_satisfied], within_s=2)
