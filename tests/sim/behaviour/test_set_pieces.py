import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.custom_roles.role_file import OwnRoles
from fieldside.host.geometry import Place
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.team import apply_custom_roles
from fieldside.robot.behaviours.set_pieces import TAKING
from fieldside.robot.world import BALL, FREE_BALL, GOAL_KICK, KICK_OFF, PENALTY
from fieldside.sim.evaluation.penalty_trials import (
    SHOT_SAMPLERS,
    measure_saved_fraction,
    measure_scored_fraction,
)
from fieldside.sim.match.match import Match, run_match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from support import ROOT
from support.controller_harness import VSSS

RELEASED_CHAMPION = str(ROOT / "tests/released/0.1.0/champions/vsss-3v3.json")
parametrise_pitches = pytest.mark.parametrize("pitch", ["vsss-3v3", "firasim-3v3"])


@parametrise_pitches
def test_taker_scores_85_percent_against_released_keeper(pitch):
    keeper = SideOptions(RELEASED_CHAMPION, roles=["goalkeeper"])
    assert measure_scored_fraction(PITCHES[pitch], "champion", keeper, range(40)) >= 0.85


@parametrise_pitches
@pytest.mark.parametrize("kind", SHOT_SAMPLERS)
def test_keeper_saves_75_percent(pitch, kind):
    assert measure_saved_fraction(PITCHES[pitch], "champion", kind, range(30)) >= 0.75


def start_restart(team, restart_type, taker=0, seconds=1):
    match = Match(MatchFactory(VSSS, team, "idle", seconds), 0)
    match.call_restart(restart_type, taker)
    return match


@pytest.mark.parametrize(
    ("restart_type", "expected_id"), [(KICK_OFF, 1), (GOAL_KICK, 0), (FREE_BALL, 1)]
)
def test_only_taker_plays_ball_upfield(restart_type, expected_id):
    match = start_restart("champion", restart_type, seconds=0.5)
    ball, controllers = match.state.bodies.slots[BALL], match.state.sides[0].controllers
    start_x_m = float(ball.x_m)
    run_match(match, until=lambda _: match.played_s >= 0.15)
    assert [index for index in range(3) if controllers[index].player.set_piece == TAKING] == [
        expected_id
    ]
    run_match(match)
    assert ball.x_m > start_x_m + 0.1


def test_halt_in_open_play_does_not_repeat_penalty_save():
    match = start_restart("champion", PENALTY, taker=1, seconds=5)
    player = match.state.sides[0].controllers[0].player
    run_match(match, until=lambda _: player.set_piece)
    match.halt_play()
    match.set_ball(Place(0.3, 0.4), (0, 0))
    match.run_ticks(20)
    match.resume_play()
    match.run_ticks(6)
    assert player.restart_ms > 0 and not player.set_piece


ROLES = """
from fieldside.robot.toolkit import PENALTY

def observer(player, world, chassis, playbook):
    if world.restart_type == PENALTY and world.restart_is_ours:
        player.own_state = player.restart_ms
"""


@pytest.mark.parametrize(("taker", "expected_ms"), [(0, 950), (1, 0)])
def test_custom_role_reads_restart_and_is_not_overridden(taker, expected_ms):
    team = apply_custom_roles(
        resolve_team("champion", VSSS), OwnRoles(file_name="mine.py", source=ROLES)
    )
    match = Match(
        MatchFactory(VSSS, SideOptions(team, roles=["observer"] * 3), "idle", 1, "python"), 0
    )
    match.call_restart(PENALTY, taker)
    run_match(match)
    assert match.state.sides[0].controllers[1].player.own_state == pytest.approx(
        expected_ms, abs=50
    )
    assert match.state.bodies.slots[BALL].vx_m_s == 0
