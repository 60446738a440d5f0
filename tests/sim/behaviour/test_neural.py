import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.teams.shipped_networks import NETWORK_SETUP_NAMES
from fieldside.sim.evaluation.series import play_series
from fieldside.sim.match.match_factory import MatchFactory
from support import ROOT

RELEASED_CHAMPION = str(ROOT / "tests/released/0.1.0/champions/vsss-3v3.json")


@pytest.mark.parametrize("pitch", NETWORK_SETUP_NAMES)
def test_shipped_network_outscores_released_champion_two_to_one(pitch):
    totals = play_series(MatchFactory(PITCHES[pitch], "neural", RELEASED_CHAMPION), 16).totals()
    assert totals["goals_for"] >= max(2 * totals["goals_against"], 12)
