"""The exact play of `univector` and of stored teams. Re-pin only for an intended change.

A match is chaotic, so any change in play moves the ball's final position. So does another maths
library, which limits the pins to one platform.
"""

import platform
import sys
from pathlib import Path

import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.robot.world import BALL
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory

SAMPLES = Path(__file__).with_name("0.1.0")
VSSS = PITCHES["vsss-3v3"]
SETUPS = PITCHES | {
    "round-3v3": VSSS.replace_fields(robot=VSSS.robot.replace_fields(shape="round", size_m=0.08))
}

# Goals for, goals against, and the ball's x_m and y_m at full time.
PINNED = {
    ("vsss-3v3", "univector", "rule"): (0, 1, 0.312772, 0.28112),
    ("vsss-5v5", "univector", "rule"): (0, 1, -0.398652, 0.594678),
    ("thesis-4v4", "univector", "rule"): (1, 0, 0.77809, -0.738814),
    ("vsss-3v3", "champions/vsss-3v3.json", "chasers"): (0, 0, 0.557573, 0.018912),
    ("vsss-3v3", "champions/vsss-3v3.json", "univector"): (4, 0, 0.503219, 0.313675),
    ("vsss-5v5", "champions/vsss-5v5.json", "chasers"): (2, 0, 0.201046, -0.877978),
    ("vsss-5v5", "champions/vsss-5v5.json", "univector"): (5, 0, 0.711531, -0.395239),
    ("thesis-4v4", "champions/thesis-4v4.json", "chasers"): (3, 0, 0.971531, 0.609015),
    ("thesis-4v4", "champions/thesis-4v4.json", "univector"): (3, 0, 0.128058, 0.344771),
    ("round-3v3", "champions/round-3v3.json", "chasers"): (0, 0, 0.648234, 0.313134),
    ("round-3v3", "champions/round-3v3.json", "univector"): (17, 0, 0.446938, 0.622227),
    ("vsss-3v3", "evolved.json", "positional"): (1, 0, -0.725836, -0.498221),
    ("vsss-3v3", "trained.json", "positional"): (2, 1, -0.371773, 0.02283),
    ("vsss-3v3", "tuned.json", "positional"): (6, 0, 0.403457, 0.397685),
    ("vsss-3v3", "own-roles.json", "positional"): (4, 1, 0.051677, 0.492647),
}


def play_match(setup_name, *names):
    teams = [str(SAMPLES / name) if name.endswith(".json") else name for name in names]
    match = Match(MatchFactory(SETUPS[setup_name], *teams), seed=1)
    match.run_ticks()
    ball = match.state.bodies.slots[BALL]
    return *match.goals, float(ball.x_m), float(ball.y_m)


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="pinned on Linux x86-64"
)
@pytest.mark.parametrize("pairing", PINNED, ids=" ".join)
def test_match_result_is_unchanged(pairing):
    assert play_match(*pairing) == pytest.approx(PINNED[pairing], abs=1e-6)
