import json
import re
import signal
import subprocess
import sys
import time

import pytest

from fieldside.host.teams.team_file import read_team_file
from fieldside.sim import api
from fieldside.sim.evaluation.confidence import compute_confidence_interval
from support.cli import assert_rejected, run_fieldside

TRAIN_LINE = "train --matches 8 --seconds 30 --against rule"


def test_train_reports_results_and_resumes(tmp_path):
    first = run_fieldside(tmp_path, f"{TRAIN_LINE} --pitch thesis-4v4")
    header, row = first.stdout.split("unseen matches each\n")[1].splitlines()[:2]
    assert header.split()[:4] == ["opponent", "before", "after", "rule"]
    after, rule = (
        api.play_matches(team, "rule", 10, pitch="thesis-4v4", seconds=30).differences
        for team in (tmp_path / "team.json", "rule")
    )
    expected_cells = [
        str(compute_confidence_interval(samples)) for samples in (after, rule, after - rule)
    ]
    assert re.split(" {2,}", row)[2:] == expected_cells and (after != rule).any()
    assert (tmp_path / "team-curve.png").read_bytes().startswith(b"\x89PNG")
    assert "after 8 matches" in run_fieldside(tmp_path, "train --matches 8 --seconds 10").stdout
    learner_state = read_team_file(tmp_path / "team.json").learner_state
    assert (learner_state.matches, learner_state.opponents) == (16, ("rule",))
    assert "on thesis-4v4" in run_fieldside(tmp_path, "match team.json idle --matches 1").stdout

    saved = (tmp_path / "team.json").read_bytes()
    assert_rejected(run_fieldside(tmp_path, f"{TRAIN_LINE} --pitch vsss-3v3"), "different pitch")
    assert_rejected(run_fieldside(tmp_path, f"{TRAIN_LINE} --state thesis"), "compact state")
    assert (tmp_path / "team.json").read_bytes() == saved


def test_train_does_not_overwrite_other_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert_rejected(
        run_fieldside(tmp_path, f"{TRAIN_LINE} --out notes.txt"), "not a usable team file"
    )
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_interrupt_saves_completed_matches(tmp_path):
    script = (  # a shorter wait for the first checkpoint
        "from fieldside.tools import cli; from fieldside.tools.commands.simulation import train;"
        "train._CHECKPOINT_INTERVAL_S = 1.5; cli.main()"
    )
    command = [sys.executable, "-c", script, "train", "--matches", "100000", "--seconds", "5"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as training:
        while not (tmp_path / "team.json").exists() and training.poll() is None:
            time.sleep(0.1)
        checkpoint = read_team_file(tmp_path / "team.json").learner_state.matches
        time.sleep(0.5)
        training.send_signal(signal.SIGINT)
        output = training.stdout.read()
    matches = read_team_file(tmp_path / "team.json").learner_state.matches
    assert training.returncode == 130
    assert matches > checkpoint
    assert "Run again to continue" in output


def test_match_json_is_consistent_and_uses_settings(tmp_path):
    (tmp_path / "fieldside.toml").write_text('[pitch]\nname = "vsss-5v5"')
    result = json.loads(
        run_fieldside(tmp_path, "match Rule chasers --matches 4 --seconds 30 --json").stdout
    )
    assert result["wins"] + result["draws"] + result["losses"] == result["matches"] == 4
    assert (result["simulated_seconds"], result["pitch"]) == (120, "vsss-5v5")
    assert result["goals_for"] + result["goals_against"] > 0 < result["cpu_seconds"]


def test_loss_applies_only_to_home(tmp_path):
    result = json.loads(
        run_fieldside(tmp_path, "match rule rule --matches 4 --loss 1 --json").stdout
    )
    assert result["losses"] == 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("match rule positonal", "did you mean positional"),
        ("match rule rule --pitch vsss", "unknown pitch"),
        ("match rule rule --loss 20", "--loss"),
        ("match rule rule --seconds nan", "--seconds"),
        ("match rule rule --config none.toml", "none.toml"),
        ("match . rule", "directory"),
        ("train --against nobody", "nobody"),
        ("train --matchs 5", "--matches"),
        ("trian", "trian"),
    ],
)
def test_invalid_argument_prints_single_line_error(tmp_path, line, cause):
    assert_rejected(run_fieldside(tmp_path, line), cause)
