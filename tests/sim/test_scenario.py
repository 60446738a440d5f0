import pytest

from fieldside.sim.scenario import (
    Place,
    Scene,
    ball_in_their_half,
    no_goal_against,
    play_scenario,
    robot_near,
    we_score,
)

OPEN_GOAL = Scene(ball=Place(0.3, 0.0), home=(Place(-0.2, 0.1),))


@pytest.mark.parametrize("on_micropython", [False, True])
def test_attacker_scores_into_open_goal(on_micropython):
    final_snapshot = play_scenario(
        OPEN_GOAL,
        always=[no_goal_against, ball_in_their_half],
        eventually=[we_score],
        within_s=6,
        on_micropython=on_micropython,
    )
    assert final_snapshot.ball.x_m > 0.7


def test_fixed_role_is_played():
    is_on_goal_line = robot_near(0, -0.655, 0, 0.04)
    final_snapshot = play_scenario(
        OPEN_GOAL, roles=["goalkeeper"], eventually=[is_on_goal_line], within_s=3
    )
    assert final_snapshot.ball.x_m == pytest.approx(0.3)


def test_failure_message_names_condition_time_and_positions():
    with pytest.raises(AssertionError, match=r"we_score timed out after 1 s: ball \(0.30, "):
        play_scenario(OPEN_GOAL, team="idle", eventually=[we_score], within_s=1)
    with pytest.raises(AssertionError, match=r"robot 0 within 0\.1 m .* became false at 0\."):
        play_scenario(OPEN_GOAL, always=[robot_near(0, -0.2, 0.1, 0.1)], within_s=1)
