"""Files that release 0.1.0 wrote must open, whole, in every later release. Never edit them."""

import json
import lzma
import runpy
import shutil
from pathlib import Path

import pytest

from fieldside.host.config.boards import BOARDS
from fieldside.host.config.settings import load_settings
from fieldside.host.learning.gain_tuner import GainTuner
from fieldside.host.recording.replay_check import check_recording
from fieldside.host.recording.timeline import Timeline
from fieldside.sim import api
from support.cli import run_fieldside

SAMPLES = Path(__file__).with_name("0.1.0")


def assert_contains(actual, expected, path=""):
    """A later format may add keys, but must keep every stored value."""
    if not isinstance(expected, dict):
        assert actual == expected, path
        return
    for key, value in expected.items():
        assert_contains(actual[key], value, f"{path}.{key}")


@pytest.mark.parametrize("path", sorted(SAMPLES.rglob("*.json")), ids=lambda path: path.stem)
def test_team_file_round_trip_keeps_every_value(path, tmp_path):
    api.save_team(api.load_team(str(path)), tmp_path / "copy.json")
    expected = json.loads(path.read_text())
    del expected["version"]
    assert_contains(json.loads((tmp_path / "copy.json").read_text()), expected)


@pytest.mark.parametrize(
    ("name", "command", "section", "key"),
    [
        ("trained", "train --matches 8 --seconds 2", "learner", "matches"),
        ("tuned", "tune --generations 1", "tuning", "scores"),
        ("evolved", "evolve --generations 1", "evolution", "history"),
    ],
)
def test_search_resumes_from_team_file(name, command, section, key, tmp_path):
    path = Path(shutil.copy(SAMPLES / f"{name}.json", tmp_path))
    before = json.loads(path.read_text())[section][key]
    run_fieldside(tmp_path, f"{command} --jobs 1 --out {path.name}", check=True)
    after = json.loads(path.read_text())[section][key]
    assert after == before + 8 if name == "trained" else after[:-1] == before


def test_format_1_tuning_restores_its_search_state():
    """Replaying the scores gives the stored gains only with the original search dimensions."""
    team = api.load_team(SAMPLES / "tuned.json")
    assert GainTuner(team, team.tuning).team.gains == team.gains != team.tuning.start_gains
    assert "keeper_clearing_angle" not in team.tuning.gain_names


@pytest.mark.parametrize(
    ("name", "command_count", "scorers"), [("match", 2100, ["yellow"]), ("live", 819, ["blue"])]
)
def test_recording_opens_and_passes_replay_check(name, command_count, scorers, tmp_path):
    path = tmp_path / "sample.mcap"
    path.write_bytes(lzma.decompress((SAMPLES / f"{name}.mcap.xz").read_bytes()))
    assert check_recording(path) == (command_count, None)
    assert [colour for _, colour in Timeline(path).goals] == scorers


def test_scene_saved_by_sandbox_passes():
    runpy.run_path(SAMPLES / "saved_scene.py")["test_open_goal"]()


def test_settings_file_keeps_every_section():
    settings = load_settings(SAMPLES / "fieldside.toml")
    setup = settings.get_setup()
    assert (setup.pitch.length_m, setup.ball.slowing_m_s2, setup.link.latency_ms) == (1.8, 0.2, 70)
    assert (setup.robot.shape, setup.get_robot(1).left_trim) == ("round", 1.04)
    assert settings.get_wiring(BOARDS["pico"]).left_pins == (2, 3)
    assert (settings.get_radio().team_number, settings.get_match().yellow_tags) == (4660, (3, 7, 1))
    assert settings.get_camera().corners_px[1] == (1100, 60)
