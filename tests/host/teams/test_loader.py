import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.config.settings import Settings
from fieldside.host.errors import FieldsideError
from fieldside.host.teams.loader import SPARRING_OPPONENTS, choose_setup, load_team, resolve_team
from fieldside.sim import api
from fieldside.sim.match.team_resolver import resolve_contender
from fieldside.sim.opponents.state import STRATEGIES

VSSS, THESIS = PITCHES["vsss-3v3"], PITCHES["thesis-4v4"]


def test_every_entry_point_adapts_decision_period(tmp_path):
    team = resolve_team("champion", VSSS)
    api.save_team(team, path := tmp_path / "team.json")
    adapted_teams = [
        api.load_team(path, "thesis-4v4"),
        load_team(path, Settings(), "thesis-4v4"),
        resolve_contender(str(path), THESIS),
        resolve_contender(team, THESIS),
    ]
    assert team.decision_ms == 417  # a third of 1.5 m at 1.2 m/s
    assert [adapted.decision_ms for adapted in adapted_teams] == [3044] * 4  # 2.74 m at 0.3 m/s


def test_first_team_with_setup_decides_pairing():
    vsss_team, thesis_team = resolve_team("rule", VSSS), resolve_team("rule", THESIS)
    assert choose_setup(["rule", thesis_team], Settings()) == THESIS
    assert choose_setup([vsss_team, thesis_team], Settings()) == VSSS
    assert choose_setup([thesis_team], Settings(), "vsss-3v3") == VSSS


def test_simulator_only_teams_are_not_flashable(tmp_path):
    (script := tmp_path / "opponent.py").write_text("def play(state): ...")
    assert set(SPARRING_OPPONENTS) == STRATEGIES.keys()
    for source, message in (("Chasers", "only in the simulator"), (script, "runs on the host")):
        with pytest.raises(FieldsideError, match=message):
            resolve_team(source, VSSS)
