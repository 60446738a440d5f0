import itertools
import math

import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.robot.world import BALL, FREE_BALL, GOAL_KICK, KICK_OFF, PENALTY, PLAY_ON
from fieldside.sim.match.match_factory import MatchFactory
from fieldside.sim.physics.dynamics import TICK_S, set_pose
from fieldside.sim.referee.placement import place_for_restart
from fieldside.sim.referee.rules import check_rules, set_pending_restart
from support.controller_harness import THESIS, VSSS


def apply_restart(match_state, restart_type):
    set_pending_restart(match_state.referee, match_state.bodies, restart_type)
    place_for_restart(match_state.referee, match_state.bodies)


def create_state(setup, ball, robots=(), ball_speed=0.0):
    match_state = MatchFactory(setup, "idle", "idle", engine="python").create_state_array()[0]
    for slot, position in {BALL: ball, **dict(robots)}.items():
        set_pose(match_state.bodies, slot, *position, 0.0)
    match_state.bodies.slots[BALL].vx_m_s = ball_speed
    return match_state


def find_first_restart(match_state):
    for tick in range(1, 3000):
        if (restart_type := check_rules(match_state.referee, match_state.bodies)) != PLAY_ON:
            return restart_type, pytest.approx(tick * TICK_S)
    return None


@pytest.mark.parametrize(
    ("x_m", "direction", "goals"), [(0.772, 1, [1, 0]), (0.772, -1, [0, 1]), (0.77, 1, [0, 0])]
)
def test_goal_requires_whole_ball_over_line(x_m, direction, goals):
    match_state = create_state(VSSS, (x_m, 0))
    match_state.referee.home_direction = direction
    check_rules(match_state.referee, match_state.bodies)
    assert match_state.referee.goals == goals


AREA = (-0.68, 0.1)


@pytest.mark.parametrize(
    ("match_state", "restart_type", "delay_s", "taker"),
    [
        (create_state(VSSS, (0.2, 0.3)), FREE_BALL, 5, 0),
        (create_state(VSSS, AREA), PENALTY, 5, 1),
        (create_state(VSSS, AREA, {0: (-0.7, 0), 5: (-0.6, 0.1)}), GOAL_KICK, 5, 0),
        (create_state(VSSS, AREA, {0: (-0.7, 0), 1: (-0.7, -0.2)}, 1), PENALTY, 3, 1),
        (create_state(VSSS, AREA, {5: (-0.7, 0), 6: (-0.7, -0.2)}, 1), GOAL_KICK, 3, 0),
        (create_state(THESIS, (0.5, 0)), FREE_BALL, 1.3, 0),
        (create_state(THESIS, (0.5, 0), ball_speed=0.1), FREE_BALL, 60, 0),
    ],
    ids=[
        "stall",
        "stall in area",
        "contested",
        "two defenders",
        "two attackers",
        "still",
        "goalless",
    ],
)
def test_restart_type_delay_and_taker(match_state, restart_type, delay_s, taker):
    assert find_first_restart(match_state) == (restart_type, delay_s)
    assert match_state.referee.taker == taker


@pytest.mark.parametrize(
    ("crowding_slots", "ball_x_m", "restart_type"),
    [
        ((0, 1), -0.5, PENALTY),
        ((5, 6), -0.5, GOAL_KICK),
        ((0, 1), -0.8, KICK_OFF),
        ((5, 6), -0.8, GOAL_KICK),
    ],
)
def test_crowding_foul_is_called_when_ball_leaves_area(crowding_slots, ball_x_m, restart_type):
    match_state = create_state(
        VSSS, AREA, dict(zip(crowding_slots, [(-0.7, 0), (-0.7, -0.2)], strict=True))
    )
    assert check_rules(match_state.referee, match_state.bodies) == PLAY_ON
    set_pose(match_state.bodies, BALL, ball_x_m, 0, 0)
    assert check_rules(match_state.referee, match_state.bodies) == restart_type
    assert match_state.referee.goals == [0, restart_type == KICK_OFF]


@pytest.mark.parametrize(
    ("pitch", "mark", "gap_m"), [("vsss-3v3", (0.375, 0.4), 0.2), ("vsss-5v5", (0.55, 0.6), 0.25)]
)
def test_free_ball_positions_match_league_marks(pitch, mark, gap_m):
    match_state = create_state(PITCHES[pitch], (-0.1, 0.1))
    apply_restart(match_state, FREE_BALL)
    ball, home, away = (match_state.bodies.slots[slot] for slot in (BALL, 1, 6))
    assert (-ball.x_m, ball.y_m) == pytest.approx(mark)
    assert (ball.x_m - home.x_m, away.x_m - ball.x_m) == pytest.approx((gap_m, gap_m), abs=0.006)


@pytest.mark.parametrize("pitch", PITCHES)
@pytest.mark.parametrize("restart_type", [KICK_OFF, PENALTY, GOAL_KICK, FREE_BALL])
def test_restart_poses_do_not_overlap(pitch, restart_type):
    setup = PITCHES[pitch]
    for taker, x_m, y_m in itertools.product((0, 1), (-0.1, 0.1), (-0.1, 0.1)):
        match_state = create_state(setup, (0, 0))
        apply_restart(match_state, KICK_OFF)
        set_pose(match_state.bodies, BALL, x_m, y_m, 0)
        match_state.referee.taker = taker
        apply_restart(match_state, restart_type)
        present_bodies = [body for body in match_state.bodies.slots if body.present]
        for body, other in itertools.combinations(present_bodies, 2):
            assert (
                math.hypot(body.x_m - other.x_m, body.y_m - other.y_m)
                > body.radius_m + other.radius_m
            )
        assert all(
            abs(body.x_m) + body.radius_m < setup.pitch.length_m / 2 for body in present_bodies
        )
