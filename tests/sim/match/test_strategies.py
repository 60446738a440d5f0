import copy
import math
import sys
from contextlib import closing
from functools import partial

import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.geometry import Place
from fieldside.host.recording.mcap_io import Recorder
from fieldside.host.recording.replay_check import check_recording
from fieldside.robot.world import PENALTY
from fieldside.sim import api
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from fieldside.sim.match.recording import record_tick
from fieldside.sim.match.team_resolver import resolve_contender
from fieldside.sim.scenario import capture_scene_snapshot
from fieldside.sim.scene import Scene

VSSS = PITCHES["vsss-3v3"]


def create_match(home, away="idle"):
    sides = (resolve_contender(side, VSSS) for side in (home, away))
    return Match(MatchFactory(VSSS, *sides, 30), 1)


@pytest.mark.parametrize(
    ("line", "team"), [("", "champion"), ("FIELDSIDE_TEAM: str = 'rule'", "rule")]
)
def test_strategy_that_returns_none_plays_exactly_as_its_team(tmp_path, line, team):
    (path := tmp_path / "mine.py").write_text(f"{line}\nplay = lambda state: [None] * 3")
    matches = [create_match(home, "chasers") for home in (path, team)]
    for match in matches:
        match.run_ticks(80)
    assert capture_scene_snapshot(matches[0]) == capture_scene_snapshot(matches[1])


def test_mixed_side_replays_and_state_describes_restart(tmp_path):
    states = []

    def play(state):
        states.append(state)
        return [api.play_role("supporter"), None, api.Wheels(-0.13, 0.13)]

    match = create_match("rule", play)
    match.run_ticks(5)
    match.add_goals(0, 2)
    match.call_restart(PENALTY, 1)
    match.run_ticks(24)
    assert (states[5].referee, states[-1].referee) == ("halt", "play")
    assert (states[-1].restart, states[-1].taker, states[-1].score) == ("penalty", "ours", (0, 2))
    assert states[-1].roles[0] == "supporter"
    assert states[-1].ours[2].spin_rad_s == pytest.approx(0.26 / VSSS.robot.track_m, rel=0.3)

    match = create_match("rule", play)
    configs = match.factory.side_configs
    with closing(Recorder(tmp_path / "match.mcap", print)) as recorder:
        recorder.write_start(VSSS, configs)
        match.run_ticks(40, partial(record_tick, recorder, configs))
    assert check_recording(tmp_path / "match.mcap") == (40 * 6, None)


@pytest.mark.parametrize("pose", [Place(0.4, 0.3, 1.0), Place(-0.5, -0.4, 3.0)])
def test_go_to_reaches_and_holds_pose(pose):
    home = SideOptions(resolve_contender(lambda state: [api.go_to(*pose)], VSSS), 1)
    factory = MatchFactory(VSSS, home, SideOptions("idle", 0))
    match = Match(factory, 1, scene=Scene(Place(0.5, -0.5), (Place(-0.3, 0.2, 2),)))
    match.run_ticks(120)
    for _ in range(4):
        match.run_ticks(10)
        robot = capture_scene_snapshot(match).home[0]
        assert math.dist(robot[:2], pose[:2]) < 0.025
        assert abs(math.remainder(robot.heading_rad - pose.heading_rad, math.tau)) < 0.15


def test_each_side_and_match_has_own_neighbour_modules(tmp_path):
    for name in ("blue", "yellow"):
        (directory := tmp_path / name).mkdir()
        (directory / "memory.py").write_text(f"NAME = {name!r}\ntimes_s = []")
        (directory / "brain.py").write_text(
            "def play(state):\n"
            "    import memory\n"
            f"    assert memory.NAME == {name!r}\n"
            "    assert len(memory.times_s) == round(40 * state.time_s)\n"
            "    memory.times_s.append(state.time_s)\n"
            "    return [None] * 3\n"
        )
        (directory / "mine.py").write_text("from brain import play")
    paths = tmp_path / "blue/mine.py", tmp_path / "yellow/mine.py"
    assert len(api.play_matches(*paths, 2, seconds=1, jobs=2).goals) == 2
    match = create_match(*paths)
    match.run_ticks(3)
    for duplicate in (copy.deepcopy(match), match):
        duplicate.run_ticks(3)
    assert "memory" not in sys.modules


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("return [(0, float('nan'))] * 3", "a wheel speed of robot 0 is NaN"),
        ("return [None, 'fast', None]", "play returned 'fast' for robot 1; expected Wheels"),
        ("return Wheels(1, 1)", "expected a list with an item for each"),
        ("return", "play returned None"),
        ("return [play_role('keeper')] * 3", "did you mean goalkeeper?"),
        ("return [go_to(300, 0)] * 3", "give metres"),
        ("return state.bal", "Did you mean: 'ball'?"),
        ("raise SystemExit(3)", "SystemExit: 3"),
    ],
)
def test_error_names_line(tmp_path, line, cause):
    (path := tmp_path / "mine.py").write_text(
        "from fieldside.sim.api import Wheels, go_to, play_role\n"
        f"def play(state):\n    if state.time_s:\n        {line}\n    return [None] * 3\n"
    )
    with pytest.raises(api.FieldsideError, match=r"mine.py, line 4: ") as error:
        create_match(path).run_ticks(2)
    assert cause in str(error.value)
