"""`teambots-4v4` against each known fact of TeamBots' soccer simulator."""

import math

import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.pilot import Pilot
from fieldside.host.strategy.state import Body, State
from fieldside.host.teams.loader import resolve_team
from fieldside.robot.world import BALL, KICK_OFF, MAX_ROBOTS
from fieldside.sim.match.match import Match, run_match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from fieldside.sim.scenario import Place, Scene
from support.physics_harness import PhysicsHarness, get_speed_m_s

pytestmark = pytest.mark.quick
SETUP = PITCHES["teambots-4v4"]


def get_direction_rad(body):
    return math.atan2(body.vy_m_s, body.vx_m_s)


def test_pitch_dimensions_and_team_sizes():
    pitch = SETUP.pitch
    assert (pitch.length_m, pitch.width_m, pitch.goal_width_m) == (2.74, 1.525, 0.5)
    assert (pitch.robots_per_side, PITCHES["teambots-5v5"].pitch.robots_per_side) == (4, 5)


def test_cut_corner_deflects_ball():
    harness = PhysicsHarness(SETUP, ball=(1.1, 0.74), ball_velocity=(0.5, 0)).run_for(0.8)
    assert harness.ball.vy_m_s < -0.3


def test_sensing_has_50_ms_steps_and_no_noise_or_delay():
    link = dict(SETUP.link)
    assert link.pop("frame_rate_hz") == 20
    assert not any(link.values())


@pytest.mark.parametrize(("command_m_s", "expected_m_s"), [(0.2, 0.2), (0.6, 0.3), (-0.3, 0)])
def test_speed_is_immediate_limited_and_never_negative(command_m_s, expected_m_s):
    harness = PhysicsHarness(SETUP, (0, 0, 0)).set_wheels(command_m_s, command_m_s).run_for(0.01)
    assert harness.robot.vx_m_s == pytest.approx(expected_m_s, abs=0.001)


def test_robot_turns_once_a_second_without_losing_speed():
    harness = PhysicsHarness(SETUP, (0, 0, 0)).set_wheels(0, 0.6).run_for(0.4)
    assert harness.robot.spin_rad_s == pytest.approx(math.tau, rel=0.01)
    assert get_speed_m_s(harness.robot) == pytest.approx(0.3, rel=0.01)
    harness.set_wheels(-0.6, 0.6).run_for(0.1)
    assert harness.robot.spin_rad_s == pytest.approx(math.tau, rel=0.01)


def test_wheel_speeds_give_mean_speed_and_difference_over_track():
    robot = PhysicsHarness(SETUP, (0, 0, 0)).set_wheels(0.12, 0.3).run_for(0.2).robot
    assert get_speed_m_s(robot) == pytest.approx(0.21, rel=0.01)
    assert robot.spin_rad_s == pytest.approx(0.18 / SETUP.robot.track_m, rel=0.01)


@pytest.mark.parametrize("offset_m", [0, 0.06, 0.11])
def test_discs_of_60_mm_neither_push_nor_slide(offset_m):
    harness = PhysicsHarness(SETUP, (-0.3, offset_m, 0), (0, 0, 1)).set_wheels(0.3, 0.3).run_for(2)
    robot, obstacle = harness.bodies.slots[:2]
    assert (obstacle.x_m, obstacle.y_m, robot.y_m) == pytest.approx((0, 0, offset_m), abs=1e-6)
    assert math.hypot(robot.x_m, robot.y_m) == pytest.approx(0.12, abs=0.003)


def test_robot_slides_along_wall():
    robot = PhysicsHarness(SETUP, (0, -0.69, -1)).set_wheels(0.3, 0.3).run_for(1).robot
    assert (robot.x_m, robot.y_m) == pytest.approx((0.3 * math.cos(1), -0.7025), abs=0.003)
    assert robot.heading_rad == pytest.approx(-1)


def test_touch_at_60_mm_sends_ball_along_line_of_centres_at_robot_speed():
    deflections_rad = []
    for seed in range(30):
        harness = PhysicsHarness(SETUP, (-0.07, 0, 0), ball=(0, 0.03), seed=seed)
        ball, robot = harness.ball, harness.set_wheels(0.3, 0.3).robot
        while not get_speed_m_s(ball):
            offset = complex(ball.x_m - robot.x_m, ball.y_m - robot.y_m)
            harness.run_substep()
        assert abs(offset) == pytest.approx(0.06, abs=0.003)
        assert get_speed_m_s(ball) == pytest.approx(0.3)
        deflections_rad.append(get_direction_rad(ball) - math.atan2(offset.imag, offset.real))
    assert 0 <= min(deflections_rad) < 0.02
    assert 0.08 < max(deflections_rad) <= 0.1


@pytest.mark.parametrize(("ball_x_m", "expected_m_s"), [(0.075, 0.5), (0.078, 0)])
def test_kick_reaches_20_mm_from_nose_and_goes_straight_ahead(ball_x_m, expected_m_s):
    harness = PhysicsHarness(SETUP, (0, 0, 0), ball=(ball_x_m, -0.012)).set_wheels(0, 0, kick=1)
    harness.run_substep()
    assert get_speed_m_s(harness.ball) == pytest.approx(expected_m_s)
    assert not expected_m_s or 0 < get_direction_rad(harness.ball) <= 0.1


@pytest.mark.parametrize("poses", [(), ((0.18, 0.64, 0),)], ids=["wall", "robot"])
def test_ball_slows_at_constant_rate_and_rebounds_without_loss(poses):
    harness = PhysicsHarness(SETUP, *poses, ball=(0, 0.4), ball_velocity=(0.3, 0.4)).run_for(1.5)
    assert harness.ball.vy_m_s < 0
    assert get_speed_m_s(harness.ball) == pytest.approx(0.5 - 0.1 * 1.5, abs=0.002)


def create_idle_match(ball, ball_velocity_m_s=(0, 0), setup=SETUP):
    side = SideOptions("idle", robot_count=1)
    scene = Scene(
        ball,
        (Place(-1, 0.6),),
        (Place(1, 0.6),),
        ball_velocity_m_s=ball_velocity_m_s,
        is_refereed=True,
    )
    return Match(MatchFactory(setup, side, side, seconds=70), 0, scene=scene)


def measure_time_to_centre_s(match):
    ball = match.state.bodies.slots[BALL]
    return run_match(match, until=lambda _: (ball.x_m, ball.y_m) == (0, 0)).played_s


def test_still_ball_returns_to_centre():
    assert measure_time_to_centre_s(create_idle_match(Place(0.5, -0.3))) == pytest.approx(1.3)


def test_ball_returns_to_centre_after_60_s_without_goal():
    frictionless = SETUP.replace_fields(ball=SETUP.ball.replace_fields(slowing_m_s2=0))
    match = create_idle_match(Place(0.5, 0), (0, 0.3), frictionless)
    assert measure_time_to_centre_s(match) == pytest.approx(60)


def test_kick_off_positions():
    match = Match(MatchFactory(PITCHES["teambots-5v5"], "idle", "idle"), 0)
    match.call_restart(KICK_OFF, taker=0)
    slots = match.state.bodies.slots
    home, away = (
        {
            (round(20 * sign * body.x_m) / 20, round(20 * body.y_m) / 20)
            for body in slots[first:][:5]
        }
        for sign, first in ((1, 0), (-1, MAX_ROBOTS))
    )
    shared = {(-1.2, 0), (-0.15, 0.5), (-0.15, -0.5)}
    assert home == shared | {(-0.5, 0), (-0.15, 0)}
    assert away == shared | {(-0.5, 0.25), (-0.5, -0.25)}


def test_pilot_turns_at_full_speed_and_never_reverses():
    pilot = Pilot(resolve_team("rule", SETUP))
    commands = [
        pilot.step(State(step / 20, Body(0.6, 0), [Body(-0.3, 0, step / 4)]))[0]
        for step in range(26)
    ]
    speeds_m_s = [(wheels.left_m_s + wheels.right_m_s) / 2 for wheels in commands]
    assert min(speeds_m_s) == 0
    assert max(speeds_m_s) <= 0.3 < max(max(wheels[:2]) for wheels in commands)
