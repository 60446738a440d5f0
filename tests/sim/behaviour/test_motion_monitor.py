"""The motion monitor's response to wiring faults and to blocked robots."""

import numpy as np
import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.geometry import Place
from fieldside.robot.safety import WRONG_MOTION
from fieldside.sim.evaluation.skill_trials import create_lone_attacker_scene
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from fieldside.sim.scene import Scene
from support.controller_harness import VSSS


def create_lone_match(seconds, scene, **faults):
    home = SideOptions("rule", 1, true_robots={0: VSSS.robot.replace_fields(**faults)})
    return Match(
        MatchFactory(VSSS, home, SideOptions("idle", len(scene.away)), seconds), 0, scene=scene
    )


@pytest.mark.parametrize("sides", [("left",), ("right",), ("left", "right")], ids="-".join)
def test_reversed_motor_reports_wrong_motion(sides):
    times_s = []
    for seed in range(20):
        faults = {f"{side}_reversed": True for side in sides}
        match = create_lone_match(10, create_lone_attacker_scene(VSSS, seed), **faults)
        while match.state.sides[0].controllers[0].stopped_by != WRONG_MOTION and not match.is_over:
            match.run_ticks(1)
        times_s.append(match.played_s)
    assert np.median(times_s) < 2
    assert max(times_s) < 8  # jammed in a corner, it first tries backing off


def test_blocked_robot_backs_off_without_fault():
    home = SideOptions("rule", 1, true_robots={0: VSSS.robot.replace_fields(grip=0.5)})
    heavy_opponent = SideOptions(
        "idle", 1, true_robots={0: VSSS.robot.replace_fields(mass_kg=5, size_m=0.2)}
    )
    scene = Scene(Place(0.5, 0), (Place(-0.14, 0),), (Place(0, 0, np.pi / 2),))
    match = Match(MatchFactory(VSSS, home, heavy_opponent, 4), 0, scene=scene)
    controller, has_backed_off = match.state.sides[0].controllers[0], False
    while not match.is_over:
        match.run_ticks(1)
        has_backed_off |= controller.motion_monitor.backing_ms > 0
        assert controller.stopped_by != WRONG_MOTION
    assert has_backed_off


@pytest.mark.parametrize("pitch", PITCHES)
def test_crowded_play_causes_no_false_fault(pitch):
    factory = MatchFactory(PITCHES[pitch], "rule", "chasers")
    for seed in range(10):
        match = Match(factory, seed)
        stop_reasons = np.asarray(match.state.sides[0].controllers)["stopped_by"]
        while not match.is_over:
            match.run_ticks(10)
            assert WRONG_MOTION not in stop_reasons


def test_speed_capped_robot_scores():
    match = create_lone_match(20, Scene(Place(0.1, 0.2), (Place(-0.4, -0.3, 2.0),)))
    match.state.sides[0].controllers[0].chassis.speed_cap_mm_s = 300
    match.run_ticks()
    assert match.goals[0] > 0
