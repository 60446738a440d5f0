import math
from itertools import pairwise

import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.geometry import Place
from fieldside.host.teams.loader import BUILT_IN_TEAMS
from fieldside.robot.world import BALL, PENALTY
from fieldside.sim.evaluation.confidence import compute_confidence_interval
from fieldside.sim.evaluation.series import create_series_match, play_series
from fieldside.sim.evaluation.skill_trials import run_and_check_bounds
from fieldside.sim.match.match import Match, Phase, run_match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from fieldside.sim.scene import Scene
from support.controller_harness import THESIS, VSSS
from support.runtimes.frame_sequences import create_random_policy_team


def get_final_state(match):
    bodies = match.state.bodies.slots
    return match.goals, [(body.x_m, body.y_m, body.heading_rad) for body in bodies]


def play_match(factory, seed=1, **options):
    match = Match(factory, seed, **options)
    match.run_ticks()
    return match


@pytest.mark.parametrize(
    ("setup", "home", "away"),
    [
        (VSSS, create_random_policy_team(VSSS, "compact"), "positional"),
        (PITCHES["vsss-5v5"], "random", "chasers"),
        (THESIS, create_random_policy_team(THESIS, "thesis"), "keeperless"),
        (PITCHES["firasim-3v3"], "rule", "chasers"),
        (PITCHES["teambots-4v4"], "rule", "chasers"),
    ],
    ids=["vsss-3v3", "vsss-5v5", "thesis-4v4", "firasim-3v3", "teambots-4v4"],
)
def test_engines_give_identical_matches(setup, home, away):
    engines = ("compiled", "portable", "python")
    final_states = [
        get_final_state(play_match(MatchFactory(setup, home, away, 20, engine)))
        for engine in engines
    ]
    assert final_states[0] == final_states[1] == final_states[2]


def test_stepped_match_equals_uninterrupted_match():
    factory = MatchFactory(VSSS, "rule", "chasers", 10)
    stepped = Match(factory, 1)
    while not stepped.is_over:
        stepped.run_ticks(3)
        stepped.run_ticks(1, lambda state: None)
    assert get_final_state(stepped) == get_final_state(play_match(factory))
    assert stepped.played_s == 10


def test_series_depends_on_seed_not_job_count():
    factory = MatchFactory(VSSS, "random", "positional", 20)
    first, repeated, other = (
        play_series(factory, 12, *arguments).goals.tolist()
        for arguments in ((1, 1), (1, 3), (2, 1))
    )
    assert first == repeated != other


def test_home_changes_ends_between_series_matches():
    factory = MatchFactory(VSSS, "positional", "positional", 20)
    matches = [create_series_match(factory, 0, 0, index) for index in range(3)]
    assert [match.state.referee.home_direction for match in matches] == [1, -1, 1]


@pytest.mark.parametrize("side", [0, 1], ids=["home", "away"])
def test_identical_sides_receive_mirrored_worlds(side):
    link = VSSS.link.replace_fields(
        position_noise_m=0, heading_noise_rad=0, missed_detections=0, loss=0
    )
    factory = MatchFactory(
        VSSS.replace_fields(link=link), SideOptions("rule", 1), SideOptions("rule", 1)
    )
    scene = Scene(Place(0, 0), (Place(-0.5, 0.2),), (Place(0.5, -0.2, math.pi),))
    match = Match(factory, 1, scene=scene)
    match.run_ticks(25)
    world = match.state.sides[side].controllers[0].world
    assert world.x_mm[0] > -450
    assert (world.x_mm[0], world.y_mm[0]) == (-world.x_mm[5], -world.y_mm[5])


def test_phases_follow_halts_and_restarts():
    match = Match(MatchFactory(VSSS, "rule", "rule"), 1)
    phases = [match.phase]
    for action in (lambda: None, match.halt_play, match.resume_play):
        action()
        match.run_ticks(20)
        phases.append(match.phase)
    match.call_restart(PENALTY, taker=1)
    expected = [Phase.SETTLING, Phase.PLAYING, Phase.HALTED, Phase.PLAYING, Phase.SETTLING]
    assert [*phases, match.phase] == expected
    match.run_ticks(5)
    worlds = [side.controllers[0].world for side in match.state.sides]
    restarts = [(world.restart_type, world.restart_is_ours) for world in worlds]
    assert restarts == [(PENALTY, 0), (PENALTY, 1)]


def test_goal_during_halt_counts_once_and_clock_stays_stopped():
    factory = MatchFactory(VSSS, SideOptions("idle", 0), SideOptions("idle", 0))
    match = Match(factory, 1, scene=Scene(Place(0.3, 0), ball_velocity_m_s=(2, 0)))
    run_match(match, until=lambda match: match.played_s > 0)
    match.halt_play()
    match.run_ticks(80)
    assert (match.goals, match.phase, match.played_s) == ((1, 0), Phase.HALTED, 0.025)
    match.resume_play()
    match.run_ticks(40)
    assert (match.goals, match.phase) == ((1, 0), Phase.PLAYING)


def test_run_match_hooks_do_not_change_result():
    factory, calls = MatchFactory(VSSS, "champion", "idle", 10), []
    hooked_result = run_match(Match(factory, 1), calls.append, on_control=calls.append)
    assert hooked_result == run_match(Match(factory, 1))
    assert len(calls) > 2 * 400 and hooked_result.goals[0] > 0 and hooked_result.mean_ball_x_m > 0


@pytest.mark.parametrize("pitch", PITCHES)
def test_bodies_stay_inside_walls(pitch):
    for seed, team in enumerate(name for name in BUILT_IN_TEAMS if name != "neural"):
        assert run_and_check_bounds(
            Match(MatchFactory(PITCHES[pitch], team, "chasers"), seed), PITCHES[pitch]
        )


@pytest.mark.parametrize(("home", "away"), [(0, 0), (1, 5), (5, 0), (2, 3)])
def test_unequal_robot_counts(home, away):
    match = Match(
        MatchFactory(VSSS, SideOptions("rule", home), SideOptions("positional", away), 20), 1
    )
    assert run_and_check_bounds(match, VSSS)
    assert (match.goals == (0, 0)) == (home + away == 0)


def test_latency_and_loss_reduce_goal_difference():
    degraded_link = VSSS.link.replace_fields(latency_ms=200, loss=0.6)
    scores = play_series(MatchFactory(VSSS, SideOptions("rule", link=degraded_link), "rule"), 20)
    result = compute_confidence_interval(scores.differences)
    assert result.mean + result.margin < 0


@pytest.mark.parametrize("latency_ms", [0, 37, 200])
def test_prediction_compensates_for_latency(latency_ms):
    link = VSSS.link.replace_fields(
        latency_ms=latency_ms, loss=0, position_noise_m=0, missed_detections=0
    )
    factory = MatchFactory(VSSS, SideOptions("rule", 1, link), SideOptions("idle", 0))
    match = Match(factory, 1, scene=Scene(Place(0.7, 0), (Place(-0.7, 0),)))
    while match.state.bodies.slots[0].x_m < 0.2:
        match.run_ticks(1)
    true_mm, speed = 1000 * match.state.bodies.slots[0].x_m, match.state.bodies.slots[0].vx_m_s
    match.run_ticks(1)
    controller = match.state.sides[0].controllers[0]
    assert true_mm - controller.world.x_mm[0] == pytest.approx(speed * latency_ms, abs=6)
    assert controller.player.x_mm == pytest.approx(true_mm, abs=8)


@pytest.mark.parametrize("setup", [VSSS, THESIS], ids=["vsss", "thesis"])
def test_speed_and_acceleration_limits(setup):
    def set_full_duty(state):
        drivetrain = state.bodies.drivetrains[0]
        drivetrain.left_duty_permille = drivetrain.right_duty_permille = 1000

    factory = MatchFactory(setup, SideOptions("idle", 1), SideOptions("idle", 0), 0.7)
    match = Match(factory, 1, scene=Scene(Place(0, 0.5), (Place(-0.6, 0),)))
    speeds = [0]
    while not match.is_over:
        match.run_ticks(1, set_full_duty)
        speeds.append(match.state.bodies.slots[0].vx_m_s)
    assert speeds[-1] == pytest.approx(setup.robot.top_speed_m_s, rel=0.01)
    assert max(after - before for before, after in pairwise(speeds)) <= 0.025 * 0.8 * 9.82


def test_ball_deceleration_matches_thesis():
    factory = MatchFactory(THESIS, SideOptions("idle", 0), SideOptions("idle", 0), 6)
    ball = play_match(
        factory, scene=Scene(Place(-1, 0), ball_velocity_m_s=(0.5, 0))
    ).state.bodies.slots[BALL]
    assert (ball.x_m, ball.vx_m_s) == pytest.approx((0.25, 0), abs=0.005)
