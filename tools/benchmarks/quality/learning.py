"""Compares trained teams with the random, fixed, rule and constant-formation controls."""

from functools import partial
from pathlib import Path

import numpy as np

from ....host.teams.loader import DEFAULT_OPPONENTS
from ....host.teams.team import count_actions, create_constant_team
from ....host.teams.team_file import read_team_file
from ....sim.evaluation.series import play_default_opponents
from ...terminal.tables import print_intervals, print_row

_MATCH_COUNT = 400
_SEED = 1  # not the series that `train` reports on


def run_benchmark(*files: str) -> None:
    """Print the goal differences of the team `files` and of the controls."""
    teams = {Path(name).name: read_team_file(Path(name)) for name in files}
    setup = next(iter(teams.values())).setup

    play_opponents = partial(play_default_opponents, setup, matches=_MATCH_COUNT, seed=_SEED)

    print(
        f"Goal difference a match on {setup.pitch.name}, {_MATCH_COUNT} matches each, 95% intervals"
    )
    print_row("", *DEFAULT_OPPONENTS)
    controls = {name: play_opponents(name) for name in ("random", "fixed", "rule")}
    for name, results in controls.items():
        print_intervals(name, *results)
    actions = range(count_actions("compact", setup))
    constant_results = np.array(
        [play_opponents(create_constant_team(setup, "compact", action)) for action in actions]
    )
    for action, results in enumerate(constant_results):
        print_intervals(f"formation {action}", *results)
    best_results = constant_results[
        constant_results.mean(axis=2).argmax(axis=0), range(len(DEFAULT_OPPONENTS))
    ]
    for name, team in teams.items():
        results = play_opponents(team)
        print_intervals(name, *results)
        print_intervals("  less rule", *(results - controls["rule"]))
        print_intervals("  less best formation", *(results - best_results))
