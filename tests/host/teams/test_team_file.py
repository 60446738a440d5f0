import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldside.host.errors import FieldsideError
from fieldside.host.teams.team_file import parse_team, read_team_file, serialise_team
from fieldside.host.teams.team_store import open_store
from support.controller_harness import THESIS, VSSS
from support.runtimes.frame_sequences import create_random_policy_team

TEAM = create_random_policy_team(VSSS, "compact")
TEAM.learner_state.weights[:50] = np.linspace(-1, 1, 50)
THESIS_TEAM = create_random_policy_team(THESIS, "thesis")
TEXT = serialise_team(TEAM)


def edit_document(path, value):
    document = section = json.loads(TEXT)
    *parents, key = path.split(".")
    for parent in parents:
        section = section[parent]
    section[key] = value
    return json.dumps(document).encode()


@pytest.mark.parametrize("team", [TEAM, THESIS_TEAM, replace(TEAM, learner_state=None)])
def test_team_serialisation_round_trip(team):
    parsed = parse_team(serialise_team(team).encode(), "t")
    assert serialise_team(parsed) == serialise_team(team)
    assert (parsed.policy.table == team.policy.table).all()


def test_format_1_keeper_tuning_keeps_keeper_clearing_angle():
    document = json.loads(TEXT) | {"version": 1, "gains": {"keeper_switch": 1}}
    document["tuning"] = {"start_gains": {}, "seed": 0, "opponents": ["rule"]}
    names = parse_team(json.dumps(document).encode(), "t").tuning.gain_names
    assert names[-2:] == ("keeper_spin_ratio", "keeper_clearing_angle")


def test_bom_and_line_endings_are_ignored():
    saved = TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig")
    assert serialise_team(parse_team(saved, "t")) == TEXT


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "Expecting value"),
        (TEXT.encode()[:9000], "line"),
        (b"[" * 100_000, "while decoding a JSON array"),
        (b"[1]", "format key is not"),
        (edit_document("version", 3), "newer Fieldside"),
        (edit_document("gains.turn_ms", 0), "turn_ms = 0 is outside 10 to 1000"),
        (edit_document("gains.trun_ms", 70), "did you mean turn_ms"),
        (edit_document("policy.actions", 9), "policy.actions"),
        (edit_document("policy.actions", 2), "policy.table is corrupt"),
        (edit_document("policy.tiles.cells", 60000), "over 65536 bytes"),
        (edit_document("policy.tiles.offsets", [[0]]), "same shape"),
        (edit_document("learner.weights", "é"), "learner.weights is corrupt"),
        (edit_document("setup.pitch.length_m", 1500), "setup.pitch.length_m = 1500"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_corrupt_file_error_names_cause(data, cause):
    with pytest.raises(FieldsideError, match=f"^t.json is not a usable team file.*{cause}"):
        parse_team(data, "t.json")


@given(st.integers(0, len(TEXT) - 1), st.integers(0, 255))
def test_byte_corruption_never_changes_weights_silently(offset, byte):
    data = bytearray(TEXT.encode())
    data[offset] = byte
    try:
        team = parse_team(bytes(data), "t")
    except FieldsideError:
        return
    assert (team.policy.table == TEAM.policy.table).all()
    assert (team.learner_state.weights == TEAM.learner_state.weights).all()


def test_oversized_file_is_rejected(tmp_path):
    (tmp_path / "big").write_bytes(bytes(9 << 20))
    with pytest.raises(FieldsideError, match="over the limit"):
        read_team_file(tmp_path / "big")


def test_first_save_keeps_previous_file(tmp_path):
    path = tmp_path / "team.json"
    path.write_text(TEXT)
    with open_store(path) as store:
        store.save(THESIS_TEAM)
        store.save(THESIS_TEAM)
    assert (tmp_path / "team.json.previous").read_text() == TEXT
    assert read_team_file(path).policy.state == "thesis"


def test_second_writer_is_rejected(tmp_path):
    path = tmp_path / "team.json"
    with (
        open_store(path),
        pytest.raises(FieldsideError, match="another Fieldside"),
        open_store(path),
    ):
        pass


def test_concurrent_modification_keeps_both_files(tmp_path):
    path = tmp_path / "team.json"
    with open_store(path) as store:
        path.write_text("someone else's")
        with pytest.raises(FieldsideError, match="changed meanwhile"):
            store.save(TEAM)
    assert path.read_text() == "someone else's"
    assert [conflict_path.read_text() for conflict_path in tmp_path.glob("team-*.json")] == [TEXT]
