"""`firasim-3v3` against measurements of FIRASim: each within 15%, or 10 mm."""

import math
from statistics import fmean

import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.sim.physics.dynamics import SUBSTEP_S
from support.physics_harness import PhysicsHarness, get_speed_m_s

pytestmark = pytest.mark.quick
SETUP = PITCHES["firasim-3v3"]


def approximate(expected):
    return pytest.approx(expected, rel=0.15)


def create_robot_harness(*other_poses, **ball):
    return PhysicsHarness(SETUP, (-0.8, 0, 0), *other_poses, **ball)


def test_track_and_mass():
    assert (SETUP.robot.track_m, SETUP.robot.mass_kg) == approximate((0.085, 1.4))


def test_command_dead_time():
    harness = create_robot_harness().set_wheels(1.2, 1.2)
    harness.run_until(lambda: harness.robot.vx_m_s > 0)
    assert (harness.substep_count - 1) * SUBSTEP_S == approximate(0.016)


def test_speed_step_response():
    harness = create_robot_harness().set_wheels(1.2, 1.2)
    speeds_m_s = [harness.run_to(time_s).robot.vx_m_s for time_s in (0.1, 0.2, 0.4, 0.8)]
    assert speeds_m_s == approximate([0.11, 0.23, 0.48, 0.99])
    assert (speeds_m_s[3] - speeds_m_s[2]) / 0.4 == approximate(1.25)


def test_top_speed():
    assert create_robot_harness().set_wheels(1.4, 1.4).run_for(1.3).robot.vx_m_s > 1.37


def test_braking_distance():
    harness = create_robot_harness().set_wheels(1, 1).run_for(1)
    start_m = harness.robot.x_m
    assert harness.set_wheels(0, 0).run_for(0.5).robot.x_m - start_m == approximate(0.084)


def test_spin_step_response():
    harness = PhysicsHarness(SETUP, (0, 0, 0)).set_wheels(-1.2, 1.2)
    spins_rad_s = [harness.run_to(time_s).robot.spin_rad_s for time_s in (0.05, 0.1, 0.2, 0.4)]
    assert spins_rad_s == approximate([5.4, 13.2, 28.1, 31.8])


def test_steady_turn_rate():
    harness = PhysicsHarness(SETUP, (-0.3, -0.3, 0)).set_wheels(0.5, 0.9).run_for(1.2)
    assert harness.robot.spin_rad_s == approximate(4.85)


def test_robot_cannot_steer_while_both_wheels_slip():
    harness = create_robot_harness().set_wheels(0.8, 1.2).run_for(0.4)
    assert harness.robot.heading_rad == pytest.approx(0, abs=0.01)


def test_pushed_robot_holds_position():
    harness = create_robot_harness((-0.724, 0, 0)).set_wheels(0.6, 0.6).run_for(1)
    assert harness.bodies.slots[1].x_m + 0.724 == pytest.approx(0.005, abs=0.01)


def test_ball_slides_then_rolls():
    harness = PhysicsHarness(SETUP, ball=(-0.6, 0), ball_velocity=(0.6, 0))
    speeds_m_s = [harness.run_to(time_s).ball.vx_m_s for time_s in (0.3, 1, 2)]
    assert speeds_m_s == approximate([0.41, 0.35, 0.28])


def measure_restitution(harness):
    """Return the ball's rebound speed at once and 0.25 s later, as fractions of its approach."""
    approach_m_s = 1
    while harness.ball.vy_m_s > 0 and harness.substep_count < 500:
        approach_m_s = harness.ball.vy_m_s
        harness.run_substep()
    at_once = -harness.ball.vy_m_s / approach_m_s
    return at_once, -harness.run_for(0.25).ball.vy_m_s / approach_m_s


def test_wall_restitution():
    harness = PhysicsHarness(SETUP, ball=(0, 0.2), ball_velocity=(0, 1.2))
    assert measure_restitution(harness) == approximate((0.50, 0.27))


def test_robot_restitution():
    harness = PhysicsHarness(SETUP, (0, 0.3, math.pi / 2), ball=(0, 0), ball_velocity=(0, 1))
    assert measure_restitution(harness)[0] == approximate(0.18)


def measure_peak_ball_speed_m_s(harness, duration_s):
    return max(
        get_speed_m_s(harness.run_for(SUBSTEP_S).ball) for _ in range(round(duration_s / SUBSTEP_S))
    )


def test_ball_speed_from_driving_robot():
    harness = create_robot_harness(ball=(-0.2, 0)).set_wheels(0.8, 0.8)
    assert measure_peak_ball_speed_m_s(harness, 1.3) == approximate(0.88)


def test_ball_speed_from_spin_kick():
    harnesses = [  # from touching the robot's face to the reach of its corners
        PhysicsHarness(SETUP, (0, 0, 0), ball=(x_mm / 1000, 0)).set_wheels(-1.2, 1.2)
        for x_mm in range(60, 73, 3)
    ]
    peak_speeds_m_s = [measure_peak_ball_speed_m_s(harness, 0.3) for harness in harnesses]
    assert fmean(peak_speeds_m_s) == approximate(0.475)
    assert fmean(get_speed_m_s(harness.ball) for harness in harnesses) == approximate(0.40)


def test_robot_against_wall_cannot_spin():
    harness = PhysicsHarness(SETUP, (0, 0.612, 0), ball=(0, 0)).set_wheels(-0.6, 0.6).run_for(0.64)
    assert harness.robot.heading_rad == pytest.approx(0.02, abs=0.1)


def test_ball_speed_along_wall_after_oblique_bounce():
    velocity_m_s = 1.8 * math.sin(1), 1.8 * math.cos(1)
    harness = PhysicsHarness(SETUP, ball=(-0.6, 0.385), ball_velocity=velocity_m_s).run_for(0.64)
    assert harness.ball.vx_m_s == approximate(0.78)


def test_ball_keeps_spin_until_next_bounce():
    harness = PhysicsHarness(SETUP, ball=(0, 0), ball_velocity=(0, 1.2))
    harness.ball.spin_rad_s = 0.5 / harness.ball.radius_m
    harness.run_until(lambda: harness.ball.vy_m_s < 0)
    # A sphere that stops slipping on a wall converts 2/7 of its surface speed.
    assert harness.ball.vx_m_s == approximate(2 / 7 * 0.5)


@pytest.mark.parametrize(("heading_rad", "expected_gap_m"), [(math.pi / 2, 0), (0, 0.005)])
def test_ball_stops_at_face_or_exposed_wheel(heading_rad, expected_gap_m):
    harness = PhysicsHarness(SETUP, (0, 0.1, heading_rad), ball=(0, 0), ball_velocity=(0, 0.15))
    harness.run_until(lambda: harness.ball.vy_m_s <= 0)
    gap_m = 0.1 - harness.ball.y_m - (SETUP.robot.size_m + SETUP.ball.diameter_m) / 2
    assert gap_m == pytest.approx(expected_gap_m, abs=0.001)
