import json
import sys
from contextlib import closing

import pytest
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory

from fieldside.host.errors import FieldsideError
from fieldside.host.recording.mcap_io import Recorder
from fieldside.host.recording.replay_check import check_recording
from fieldside.host.recording.timeline import Timeline
from fieldside.host.recording.world_snapshot import build_world_snapshot
from fieldside.tools.cli import cli
from support.cli import assert_rejected, run_fieldside
from support.controller_harness import VSSS

MATCH_COMMAND = "match rule random --matches 2 --seconds 8 --loss 0.2 --json"


@pytest.fixture(scope="module")
def recorded_match(tmp_path_factory):
    """The recording's path, and the command's JSON result."""
    directory = tmp_path_factory.mktemp("recorded")
    process = run_fieldside(directory, MATCH_COMMAND, "--record", "m.mcap", check=True)
    return directory / "m.mcap", json.loads(process.stdout)


@pytest.fixture
def recording(recorded_match):
    return recorded_match[0]


def test_recording_does_not_change_match_result(recorded_match, tmp_path):
    expected = json.loads(run_fieldside(tmp_path, MATCH_COMMAND).stdout)
    assert recorded_match[1] | {"cpu_seconds": 0} == expected | {"cpu_seconds": 0}


def test_mcap_library_decodes_every_topic(recording):
    with recording.open("rb") as file:
        messages = list(
            make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
        )
    assert {message.channel.topic for message in messages} == {
        "/start",
        "/detections",
        "/world",
        "/commands",
    }
    assert len(messages[-1].decoded_message.blue) == 3


def test_complete_and_truncated_recordings_replay_exactly(recording, tmp_path):
    (tmp_path / "cut.mcap").write_bytes(recording.read_bytes()[:200_001])
    complete, truncated = (
        run_fieldside(tmp_path, "replay --check", path).stdout for path in (recording, "cut.mcap")
    )
    assert int(complete.split()[1]) > 2 * 6 * 320 > int(truncated.split()[1]) > 0


def test_replay_check_reports_first_mismatch(recording, tmp_path):
    (tmp_path / "m.mcap").write_bytes(
        recording.read_bytes().replace(b'"turn_ms": 95', b'"turn_ms": 55')
    )
    assert_rejected(
        run_fieldside(tmp_path, "replay m.mcap --check"), "ms of match 1: recorded (left"
    )


def test_existing_recording_is_not_overwritten(recording):
    assert_rejected(
        run_fieldside(recording.parent, "match rule rule --record m.mcap"), "already exists"
    )


def test_annulled_goal_is_not_listed(tmp_path):
    with closing(Recorder(tmp_path / "m.mcap", print)) as recorder:
        recorder.write_start(VSSS, [])
        for time_s, goals in enumerate([(0, 0), (1, 0), (2, 0), (1, 1), (1, 1)]):
            recorder.write_world(build_world_snapshot(time_s, None, ([], []), goals=goals))
    assert Timeline(tmp_path / "m.mcap").goals == [(1, "blue"), (3, "yellow")]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a file size limit")
def test_full_disk_ends_recording_but_not_match(recording, tmp_path, capsys):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    arguments = [
        "match",
        "rule",
        "random",
        "--matches",
        "1",
        "--seconds",
        "8",
        "--json",
        "--record",
    ]
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(FieldsideError, match="is incomplete: File too large"):
            cli.main([*arguments, str(tmp_path / "m.mcap")], standalone_mode=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert json.loads(capsys.readouterr().out)["simulated_seconds"] == 8
    assert check_recording(tmp_path / "m.mcap").commands > 100
