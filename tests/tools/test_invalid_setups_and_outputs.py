"""Unplayable set-ups, existing output files, and output streams that cannot encode the text."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from fieldside.host.errors import FieldsideError
from fieldside.host.files import create_output_file
from fieldside.host.recording.mcap_io import Recorder
from fieldside.host.recording.replay_check import check_recording
from fieldside.host.teams.loader import resolve_team
from fieldside.sim import api
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory
from fieldside.sim.match.recording import record_tick
from support.cli import assert_rejected, run_fieldside
from support.controller_harness import VSSS

UNPLAYABLE = VSSS.replace_fields(
    pitch=VSSS.pitch.replace_fields(goal_depth_m=0.06),
    ball=VSSS.ball.replace_fields(diameter_m=0.07),
)
UNPLAYABLE_MESSAGE = "diameter_m = 0.07 must be less than [pitch] goal_depth_m = 0.06"


@pytest.mark.parametrize(
    "line",
    [
        "match t.json idle --matches 1 --seconds 1",
        "train --from t.json --against self --matches 1 --seconds 1",
        "flash --to o --board pico --id 0 --team t.json",
    ],
)
def test_unplayable_team_file_is_rejected_for_playing_and_flashing(tmp_path, line):
    api.save_team(resolve_team("rule", UNPLAYABLE), tmp_path / "t.json")
    assert_rejected(run_fieldside(tmp_path, line), UNPLAYABLE_MESSAGE)


def test_unplayable_team_file_loads_but_does_not_play(tmp_path):
    api.save_team(resolve_team("rule", UNPLAYABLE), tmp_path / "t.json")
    team = api.load_team(tmp_path / "t.json")
    assert team.setup == UNPLAYABLE
    for play in (lambda: api.play_matches(team, team, 1), lambda: api.train(team, 1, ["self"])):
        with pytest.raises(FieldsideError, match=r"diameter_m.*goal_depth_m"):
            play()


def test_unplayable_recording_passes_replay_check(tmp_path):
    team = resolve_team("rule", UNPLAYABLE)
    factory = MatchFactory(UNPLAYABLE, team, team, 1)
    match, side_configs = Match(factory, 0), factory.side_configs
    with closing(Recorder(tmp_path / "m.mcap", print)) as recorder:
        recorder.write_start(UNPLAYABLE, side_configs)
        while not match.is_over:
            match.run_ticks(1, lambda match_state: record_tick(recorder, side_configs, match_state))
    command_count, difference = check_recording(tmp_path / "m.mcap")
    assert command_count > 0 and difference is None


@pytest.mark.parametrize(
    ("line", "file_name", "signature"),
    [("markers", "markers.pdf", b"%PDF"), ("replay m.mcap --out a.png", "a.png", b"\x89PNG")],
)
def test_existing_output_is_replaced_only_with_overwrite(tmp_path, line, file_name, signature):
    run_fieldside(tmp_path, "match rule idle --matches 1 --seconds 1 --record m.mcap", check=True)
    (tmp_path / file_name).write_bytes(b"original")
    assert_rejected(run_fieldside(tmp_path, line), f"{file_name} already exists")
    assert (tmp_path / file_name).read_bytes() == b"original"
    run_fieldside(tmp_path, line, "--overwrite", check=True)
    assert (tmp_path / file_name).read_bytes().startswith(signature)


def test_output_created_during_rendering_is_kept(tmp_path):
    path = tmp_path / "a.gif"
    with pytest.raises(FieldsideError, match="exists"), create_output_file(path, overwrite=False):
        path.write_bytes(b"original")
    assert path.read_bytes() == b"original"


def test_unencodable_output_is_escaped():
    script = (
        "from fieldside.tools import cli\n"
        "cli.cli = lambda **_: print('1 \\xb1 2 \\u015f \\udcff')\n"
        "cli.main()"
    )
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert output.strip() == rb"1 +/- 2 \u015f \udcff"
