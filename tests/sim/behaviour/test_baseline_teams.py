"""Match performance of the built-in roles and opponents."""

import numpy as np
import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.geometry import Place
from fieldside.robot.world import BALL
from fieldside.sim.evaluation.confidence import compute_confidence_interval
from fieldside.sim.evaluation.series import play_series
from fieldside.sim.evaluation.skill_trials import measure_scoring_times_s
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from fieldside.sim.scene import Scene
from support.controller_harness import THESIS, VSSS, ControllerHarness, FakeHost, create_world


@pytest.mark.parametrize(
    ("setup", "team", "limit_s"),
    [(VSSS, "rule", 15), (THESIS, "champion", 60)],
    ids=["vsss", "thesis"],
)
def test_lone_attacker_scores_in_90_percent_of_scenes(setup, team, limit_s):
    assert np.isfinite(measure_scoring_times_s(setup, team, 300, limit_s)).mean() >= 0.9


@pytest.mark.parametrize("y_m", [-0.15, -0.02, 0.0, 0.1])
@pytest.mark.parametrize("x_m", [-0.55, -0.3])
def test_attacker_ahead_of_ball_avoids_own_goal(x_m, y_m):
    factory = MatchFactory(VSSS, SideOptions("rule", 1), SideOptions("idle", 0), 3)
    match = Match(factory, 1, scene=Scene(Place(x_m, y_m), (Place(x_m + 0.4, 0),)))
    match.run_ticks()
    assert match.goals[1] == 0
    assert match.goals[0] or match.state.bodies.slots[BALL].x_m > x_m


@pytest.mark.parametrize("role", range(4))
def test_robots_stop_while_ball_is_unseen(role):
    host, harness = FakeHost(), ControllerHarness()
    harness.receive_chunk(host.build_session_frame())
    for ball, expected_moving in (((300, 400), True), (None, False)):
        for _ in range(12):
            duty = harness.step(
                host.build_world_frame(create_world(ball, role=role, teammates=[(400, -300, 0)]))
            )
        assert any(duty) == expected_moving


@pytest.mark.parametrize("opponent", ["chasers", "keeperless"])
def test_positional_outscores_simple_opponents(opponent):
    """Pooled over the pitches. test_golden_matches.py pins these teams' play on each."""
    factories = [MatchFactory(setup, "positional", opponent) for setup in PITCHES.values()]
    result = compute_confidence_interval(
        np.concatenate([play_series(factory, 24).differences for factory in factories])
    )
    assert result.mean > result.margin
