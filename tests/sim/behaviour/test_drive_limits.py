"""Every kind of team obeys the limits of the robots that it is told about."""

import numpy as np
import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.config.settings import Settings
from fieldside.host.control.factories import create_chassis, create_playbook
from fieldside.host.teams.loader import resolve_team
from fieldside.robot.control.differential_drive import Drive, update_duty
from fieldside.sim.evaluation.series import play_series
from fieldside.sim.match.match import Match, run_match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from fieldside.sim.physics.dynamics import TICK_S
from fieldside.sim.scenario import Place, Scene
from support.controller_harness import THESIS, VSSS
from support.physics_harness import PhysicsHarness

FIRASIM, TEAMBOTS = PITCHES["firasim-3v3"], PITCHES["teambots-4v4"]


def replace_robot(setup, **changes):
    return setup.replace_fields(robot=setup.robot.replace_fields(**changes))


def record_commands_m_s(match):
    """Return home robot 1's commanded (forward, turn) speeds for each tick."""
    drive, commands = match.state.sides[0].controllers[1].drive, []
    run_match(match, lambda _: commands.append((drive.forward_mm_s, drive.turn_mm_s)))
    return np.array(commands).T / 1000


@pytest.mark.parametrize("team", ["champion", "positional"])
def test_commands_accelerate_within_traction_and_brake_harder(team):
    forward_m_s, _ = record_commands_m_s(Match(MatchFactory(FIRASIM, team, "chasers", 20), 1))
    acceleration_m_s2 = np.diff(abs(forward_m_s)) / TICK_S
    assert 1.1 < acceleration_m_s2.max() <= 1.25
    assert acceleration_m_s2.min() < -5


def test_team_told_its_acceleration_limit_beats_uninformed_copy():
    uninformed = FIRASIM.robot.replace_fields(max_acceleration_m_s2=None)
    setup = FIRASIM.replace_fields(robots=dict.fromkeys("012", uninformed))
    home = SideOptions("rule", true_robots=dict.fromkeys(range(3), FIRASIM.robot))
    totals = play_series(MatchFactory(setup, home, "rule"), 24).totals()
    assert totals["goals_against"] > 4 * max(totals["goals_for"], 2)


def test_obstructed_robot_does_not_command_speed_that_it_lacks():
    scene = Scene(Place(0.5, 0), (Place(-0.6, 0.5), Place(-0.4, 0)), (Place(0.2, 0.5),))
    immobile = FIRASIM.robot.replace_fields(top_speed_m_s=0.1)
    home = SideOptions("rule", 2, true_robots={1: immobile}, roles=["goalkeeper", "attacker"])
    match = Match(MatchFactory(FIRASIM, home, SideOptions("idle", 1), 0.8), 1, scene=scene)
    assert 0.1 < record_commands_m_s(match)[0].max() < 0.45  # an unchecked ramp reaches 0.9


@pytest.mark.parametrize("team", ["rule", "positional"])
def test_forward_only_team_never_reverses_and_scores(team):
    forward_only, reversing = (
        MatchFactory(replace_robot(VSSS, can_reverse=can_reverse), team, SideOptions("idle", 0))
        for can_reverse in (False, True)
    )
    assert record_commands_m_s(Match(forward_only, 1))[0].min() == 0
    goals = [play_series(factory, 6).totals()["goals_for"] for factory in (forward_only, reversing)]
    assert goals[0] > 0.7 * goals[1]


@pytest.mark.parametrize(("cap_mm_s", "expected_forward_mm_s"), [(None, 300), (150, 50)])
def test_unicycle_turns_without_losing_speed_unless_capped(cap_mm_s, expected_forward_mm_s):
    drive = Drive()
    drive.target_forward_mm_s, drive.target_turn_mm_s = 300, 100
    update_duty(drive, create_chassis(TEAMBOTS.robot, 0, 0, speed_cap_mm_s=cap_mm_s), 25)
    assert (drive.forward_mm_s, drive.turn_mm_s) == (expected_forward_mm_s, 100)
    assert drive.right_duty_permille == pytest.approx((expected_forward_mm_s + 100) / 0.6, abs=1)


def test_controller_uses_kick_reach():
    default_mm, extended_mm = (
        create_playbook(resolve_team("skilled", setup), setup).gains.kick_reach_mm
        for setup in (THESIS, replace_robot(THESIS, kick_reach_m=0.07))
    )
    assert extended_mm == default_mm + 30


def test_push_resistance_slows_pushed_robot():
    distances_m = []
    for resistance in (0, 0.5, 1):
        setup = replace_robot(VSSS, push_resistance=resistance)
        harness = PhysicsHarness(setup, (-0.076, 0, 0), (0, 0, 0)).set_wheels(0.3, 0.3).run_for(1)
        distances_m.append(harness.bodies.slots[1].x_m)
    assert distances_m[0] > 2 * distances_m[1] > 2 * distances_m[2]


def test_settings_override_firasim_defaults():
    settings = Settings(sections={"robot": {"mass_kg": 0.3}})
    setup = settings.apply_firasim_defaults("robot", "ball").get_setup("vsss-5v5")
    assert (setup.pitch.robots_per_side, setup.ball) == (5, FIRASIM.ball)
    assert setup.robot == FIRASIM.robot.replace_fields(mass_kg=0.3, inertia_kg_m2=None)
