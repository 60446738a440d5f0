"""`tune`, `evolve` and `reproduce`, locally and on a Dask cluster."""

import csv
import json
import re
import signal
import sys
from contextlib import ExitStack

import pytest

from fieldside.host.evolution.operators import PAPER_OPCODES
from fieldside.host.evolution.program_trees import format_programs
from fieldside.host.teams.team_file import read_team_file
from support.boards.emulated_board import wait_until
from support.cli import assert_rejected, run_fieldside
from support.processes import find_free_ports, start_process

EVOLVE = "evolve --population 6 --against rule --generations"


def test_tuning_resumes_exactly_and_feeds_training(tmp_path):
    tune = "tune --population 4 --against rule --generations"
    run_fieldside(tmp_path, f"{tune} 2 --from skilled --out uninterrupted.json", check=True)
    run_fieldside(tmp_path, f"{tune} 1 --from skilled", check=True)
    assert "after 1 generations" in run_fieldside(tmp_path, f"{tune} 1 --jobs 1").stdout
    assert (tmp_path / "team.json").read_text() == (tmp_path / "uninterrupted.json").read_text()
    assert_rejected(run_fieldside(tmp_path, f"{tune} 1 --from rule"), "omit --from")
    run_fieldside(tmp_path, "train --matches 2 --seconds 5 --against self", check=True)
    trained, tuned = (
        read_team_file(tmp_path / "team.json"),
        read_team_file(tmp_path / "uninterrupted.json"),
    )
    assert trained.gains == tuned.gains != tuned.tuning.start_gains
    assert_rejected(run_fieldside(tmp_path, f"{EVOLVE} 1"), "not made by evolution")


@pytest.fixture(scope="module")
def evolved_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("evolved")
    assert "robot 2:" in run_fieldside(directory, f"{EVOLVE} 4", check=True).stdout
    assert (directory / "team-fitness.png").exists()
    return directory / "team.json"


def test_evolution_resumes_exactly_after_crash(tmp_path, evolved_path):
    with start_process(tmp_path, f"{EVOLVE} 4 --jobs 1"):
        wait_until((tmp_path / "team.json").exists, 120)
    remaining_count = 4 - len(read_team_file(tmp_path / "team.json").evolution_state.history)
    run_fieldside(tmp_path, f"evolve --generations {remaining_count}", check=True)
    assert (tmp_path / "team.json").read_text() == evolved_path.read_text()
    assert_rejected(run_fieldside(tmp_path, "evolve --mode single"), "evolved with mode team")
    assert_rejected(run_fieldside(tmp_path, "train"), "not made by training")


def test_evolved_team_plays_on_micropython_and_replays(tmp_path, evolved_path):
    line = (
        f"match {evolved_path} rule --matches 1 --seconds 8 --firmware micropython --record m.mcap"
    )
    run_fieldside(tmp_path, line, check=True)
    assert "are identical" in run_fieldside(tmp_path, "replay m.mcap --check").stdout


@pytest.mark.parametrize(
    ("mode", "headings", "opponent", "pitch"),
    [
        ("single", ["robot 0:"], "idle", "vsss-3v3"),
        ("groups", ["keeper:", "attackers:", "defenders:"], "rule", "vsss-5v5"),
    ],
)
def test_paper_preset_saves_and_prints_programs(tmp_path, mode, headings, opponent, pitch):
    line = f"evolve --preset paper --mode {mode} --population 4 --generations 1"
    output = run_fieldside(tmp_path, line, check=True).stdout
    team = read_team_file(tmp_path / "team.json")
    assert output.startswith(format_programs(team.programs))
    assert re.findall(r"^\w[\w ]*:$", output, re.MULTILINE) == headings
    assert {opcode for tree in team.programs.trees for opcode in tree} <= set(PAPER_OPCODES[mode])
    assert (team.evolution_state.opponents, team.setup.pitch.name) == ((opponent,), pitch)
    assert (len(team.evolution_state.population), len(team.evolution_state.history)) == (4, 1)


def test_cluster_result_is_unchanged_by_worker_loss(tmp_path, evolved_path):
    (port,) = find_free_ports(1)
    address = f"tcp://127.0.0.1:{port}"
    dask, loopback_options = (
        [sys.executable, "-m", "dask"],
        "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0",
    )
    with ExitStack() as stack:
        stack.enter_context(
            start_process(
                tmp_path, f"scheduler --port {port} {loopback_options}", "Scheduler at", dask
            )
        )
        line = f"worker {address} --nthreads 1 --no-nanny {loopback_options}"
        workers = [
            stack.enter_context(start_process(tmp_path, line, "Registered to", dask))
            for _ in range(2)
        ]
        with start_process(tmp_path, f"{EVOLVE} 4 --scheduler {address}") as evolve_process:
            wait_until((tmp_path / "team.json").exists, 120)
            workers[0].send_signal(signal.SIGKILL)
            assert evolve_process.wait(120) == 0, evolve_process.read_output()
        match = "match champion rule --matches 6 --seconds 20 --json"
        cluster_result, local_result = (
            json.loads(run_fieldside(tmp_path, match, *extra_arguments).stdout)
            for extra_arguments in (["--scheduler", address], [])
        )
    assert (tmp_path / "team.json").read_text() == evolved_path.read_text()
    assert cluster_result | {"cpu_seconds": 0} == local_result | {"cpu_seconds": 0}


def test_reproduce_writes_every_match_and_reports_divergence(tmp_path):
    line = "reproduce --seeds 1 --matches 2 --trials 1 --seconds 60"
    assert "diverged" in run_fieldside(tmp_path, line, check=True).stdout
    rows = list(csv.DictReader((tmp_path / "thesis.csv").read_text().splitlines()))
    assert {row["method"] for row in rows if row["stage"] == "diverged"} == {"as printed"}
    assert sum(row["method"] == "repaired" for row in rows) == 4 * 3 + 1
    assert_rejected(run_fieldside(tmp_path, f"{line} --trials 2"), "another --out")
