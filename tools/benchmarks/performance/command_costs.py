"""Wall-clock time and peak memory of each command and API call, each in a new process."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from ....host.errors import FieldsideError
from ...terminal.tables import print_row

_FIELDSIDE = ("-m", "fieldside.tools.cli")
_API_IMPORT = "from fieldside.sim.api import *\n"
_POLL_S = 0.005
# Each runs with {n} as given, and then ten times larger. Later ones read what earlier ones wrote.
_COMMANDS = (
    ("--help", 0),
    ("match champion positional --seed 77 --matches {n}", 30),
    ("match champion chasers --matches 1 --firmware micropython --seconds {n}", 10),
    ("match champion rule --pitch vsss-5v5 --matches 1 --seconds {n} --record {n}.mcap", 60),
    ("replay {n}.mcap --check", 60),
    ("replay {n}.mcap --out still.png", 60),
    ("track {n}.mcap --pitch vsss-5v5 --json", 60),
    ("train --seed 77 --seconds 20 --matches {n} --out trained-{n}.json", 100),
    ("tune --population 8 --against chasers --generations {n} --out tuned-{n}.json", 1),
    ("evolve --population 8 --against chasers --generations {n} --out evolved-{n}.json", 1),
    ("flash --to board --board pico --id 1", 0),
    ("markers", 0),
    ("doctor", 0),
)
_CALLS = {
    "load_team": ("for _ in range({n}): load_team('trained-100.json')", 10),
    "Pilot.step": (
        "pilot, robots = Pilot(load_team()), [Body(-0.2 * i, 0.1) for i in range(3)]\n"
        "for n in range({n}): pilot.step(State(n / 60, Body(0.3, 0), robots, robots[::-1]))",
        1000,
    ),
    "play_matches": ("play_matches('champion', 'univector', {n}, seed=77)", 30),
    "play_matches, plain opponent": (
        "play_matches('champion', lambda state: [(0.5, 0.4)] * 3, {n}, seed=77)",
        1,
    ),
    "train": ("train(load_team('skilled'), {n}, seed=77)", 40),
}


def _measure_process(directory: str, arguments: tuple[str, ...], cache: str | None = None) -> str:
    environment = os.environ | ({"FIELDSIDE_CACHE": cache} if cache else {})
    started_s, peak_bytes = time.perf_counter(), 0
    with tempfile.TemporaryFile() as stderr_file:
        process = psutil.Popen(
            [sys.executable, *arguments],
            cwd=directory,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=stderr_file,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(_POLL_S)
        if process.returncode:
            stderr_file.seek(0)
            raise FieldsideError(f"{' '.join(arguments)} failed: {stderr_file.read()[-200:]!r}")
    return f"{time.perf_counter() - started_s:.2f} s {peak_bytes / 1e6:.0f} MB"


def run_benchmark() -> None:
    """Print the table of times and memory."""

    def print_cells(label: str, cells: list[str]) -> None:
        print_row(label, *(cell.ljust(18) for cell in cells), label_width=88)

    with tempfile.TemporaryDirectory() as directory:
        match_arguments = (*_FIELDSIDE, "match", "rule", "rule", "--matches", "1")
        for name in ("first run, with compiling", "second run"):
            print_cells(
                name, [_measure_process(directory, match_arguments, str(Path(directory, "cache")))]
            )
        print_cells("", ["n", "10 n"])
        for line, size in _COMMANDS:
            sizes = (size, 10 * size) if size else (0,)
            runs = ((*_FIELDSIDE, *line.format(n=n).split()) for n in sizes)
            print_cells(line.format(n=size), [_measure_process(directory, run) for run in runs])
        for name, (code, size) in _CALLS.items():
            runs = (("-c", _API_IMPORT + code.format(n=n)) for n in (size, 10 * size))
            print_cells(f"{name} x {size}", [_measure_process(directory, run) for run in runs])
