"""Pinned results of `rule` and the scripted opponents, which are the baselines for every team.

A match is chaotic, so any change in behaviour moves the ball's final position. So would another
maths library, which is why the values apply to one platform.
"""

import platform
import sys

import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.robot.world import BALL
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory

# Goals for and against, and where the ball lies at full time.
PINNED = {
    ("vsss-3v3", "rule", "chasers"): (1, 2, -0.097116, -0.628038),
    ("vsss-3v3", "rule", "keeperless"): (0, 1, -0.604663, -0.196362),
    ("vsss-3v3", "rule", "positional"): (0, 2, -0.535925, -0.439283),
    ("vsss-3v3", "positional", "keeperless"): (0, 0, -0.6, 0.3535),
    ("vsss-3v3", "rule", "rule"): (0, 1, 0.29357, -0.266249),
    ("vsss-5v5", "rule", "chasers"): (0, 0, -1.07873, 0.796991),
    ("vsss-5v5", "rule", "keeperless"): (0, 1, -0.145618, 0.455184),
    ("vsss-5v5", "rule", "positional"): (1, 1, -0.229842, 0.398604),
    ("vsss-5v5", "positional", "keeperless"): (1, 0, -1.078791, -0.821072),
    ("vsss-5v5", "rule", "rule"): (1, 0, -0.575746, 0.372153),
    ("thesis-4v4", "rule", "chasers"): (0, 1, 1.017998, 0.742561),
    ("thesis-4v4", "rule", "keeperless"): (0, 2, 0.308035, 0.714124),
    ("thesis-4v4", "rule", "positional"): (0, 1, 0.980862, 0.702634),
    ("thesis-4v4", "positional", "keeperless"): (1, 0, -0.793942, -0.644797),
}


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="other libm")
@pytest.mark.parametrize(("pitch", "home", "away"), PINNED)
def test_baseline_match_matches_pinned_result(pitch, home, away):
    match = Match(MatchFactory(PITCHES[pitch], home, away), seed=1)
    match.run_ticks()
    ball = match.state.bodies.slots[BALL]
    assert (*match.goals, ball.x_m, ball.y_m) == pytest.approx(PINNED[pitch, home, away], abs=1e-6)
