"""The shipped team, on short series. `fieldside benchmark champion` plays the long ones."""

import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.geometry import Place
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.team import ROLE_NAMES
from fieldside.sim.evaluation.confidence import compute_confidence_interval
from fieldside.sim.evaluation.series import play_series
from fieldside.sim.evaluation.skill_trials import measure_save_fraction, measure_scoring_times_s
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from fieldside.sim.scene import Scene
from fieldside.tools.benchmarks.quality.champion import TABLE_SETUP
from support.controller_harness import VSSS


@pytest.mark.parametrize("pitch", ["vsss-3v3", "vsss-5v5", "thesis-4v4", "firasim-3v3"])
@pytest.mark.parametrize("opponent", ["positional", "rule", "univector"])
def test_champion_outscores_opponents_three_to_one(pitch, opponent):
    totals = play_series(MatchFactory(PITCHES[pitch], "champion", opponent), 16).totals()
    assert totals["goals_for"] >= max(3 * totals["goals_against"], 8)


def test_nearest_champion_beats_rule_on_teambots():
    factory = MatchFactory(PITCHES["teambots-4v4"], "champion", "rule")
    result = compute_confidence_interval(play_series(factory, 24).differences)
    assert result.mean > result.margin


def test_lone_attacker_scores_within_ten_seconds():
    assert sum(time_s <= 10 for time_s in measure_scoring_times_s(VSSS, "champion", 300, 10)) >= 294


@pytest.mark.parametrize("pitch", PITCHES)
def test_keeper_saves_90_percent_of_shots(pitch):
    assert measure_save_fraction(PITCHES[pitch], "champion", 100) >= 0.9


def test_champion_adapts_to_custom_pitch_without_tuning():
    unopposed_totals = play_series(
        MatchFactory(TABLE_SETUP, SideOptions("champion", 2), SideOptions("idle", 0)), 10
    ).totals()
    duel_interval = compute_confidence_interval(
        play_series(
            MatchFactory(TABLE_SETUP, SideOptions("champion", 1), SideOptions("chasers", 1)), 60
        ).differences
    )
    assert unopposed_totals["goals_for"] > 50 + 10 * unopposed_totals["goals_against"]
    assert duel_interval.mean > duel_interval.margin


@pytest.mark.parametrize("robot_id", range(3))
def test_team_scores_with_one_stalled_robot(robot_id):
    match = Match(MatchFactory(VSSS, "champion", SideOptions("idle", 0), 40), 1)
    drivetrain = match.state.bodies.drivetrains[robot_id]
    drivetrain.left_top_m_s = drivetrain.right_top_m_s = 0
    match.run_ticks()
    assert match.goals[0] >= 4


def test_bidding_prefers_aligned_robot_to_nearest():
    scene = Scene(Place(0, 0), (Place(-0.7, 0), Place(0.15, 0), Place(-0.3, 0)))
    roles = []
    for team in ("rule", "bidding"):
        match = Match(
            MatchFactory(VSSS, resolve_team(team, VSSS), SideOptions("idle", 0)), 0, scene=scene
        )
        match.run_ticks(5)
        roles.append([ROLE_NAMES[role][0] for role in match.state.sides[0].coach.choice.roles[:3]])
    assert roles == [["g", "a", "d"], ["g", "d", "a"]]
