"""`fieldside reproduce`: runs the thesis's section 4.3 into a CSV file, and summarises it."""

from functools import partial
from pathlib import Path
from statistics import fmean

import click
from tqdm import tqdm

from ....host.teams.loader import DEFAULT_OPPONENTS
from ....sim.evaluation.parallel import parallel_map
from ....sim.training.thesis_experiments import (
    CONTROLS,
    METHODS,
    Experiment,
    ExperimentSize,
    Row,
    list_experiments,
    run_experiment,
)
from ....sim.training.thesis_results import compute_trial_interval, read_results, write_results
from ...terminal.tables import print_row
from ..options import FILE_PATH, FiniteRange, jobs_option


def _format_cell(rows: list[Row], method: str, trained_against: str, opponent: str) -> str:
    rows = [row for row in rows if row[:2] == (method, trained_against)]
    if diverged_count := sum(row.stage == "diverged" for row in rows):
        return f"{diverged_count} diverged"
    return str(compute_trial_interval(rows, opponent) or "")


def _print_summary(rows: list[Row]) -> None:
    print("Goal difference a match. 95% intervals are over seeds, or over matches for a control.")
    print_row("", *DEFAULT_OPPONENTS)
    for method in (*CONTROLS, *METHODS):
        print_row(method, *(_format_cell(rows, method, name, name) for name in DEFAULT_OPPONENTS))
    print_row("repaired, from chasers", "", _format_cell(rows, "repaired", "chasers", "keeperless"))
    if diverged_matches := [row.match + 1 for row in rows if row.stage == "diverged"]:
        print(f"Weights diverged in match {min(diverged_matches)} to {max(diverged_matches)}.")
    for method in ("repaired", "no exploration"):
        fractions = [
            float(row.commonest_action_share)
            for row in rows
            if (row.method, row.opponent, row.stage) == (method, "rule", "trial")
        ]
        if fractions:
            print(f"{method}, against rule: one action takes {fmean(fractions):.0%} of decisions.")


@click.command("reproduce")
@click.option(
    "--out", type=FILE_PATH, default="thesis.csv", help="The CSV file; continued if it exists."
)
@click.option("--seeds", type=click.IntRange(1, 100), default=5, help="Number of training seeds.")
@click.option(
    "--matches", type=click.IntRange(1, 100_000), default=600, help="Matches in each training run."
)
@click.option("--trials", type=click.IntRange(1, 10_000), default=50, help="Matches in each trial.")
@click.option(
    "--seconds", type=FiniteRange(1, 86400), default=600.0, help="Playing time of a match."
)
@jobs_option
def run_command(
    out: Path, seeds: int, matches: int, trials: int, seconds: float, jobs: int | None
) -> None:
    """Run the experiments of the thesis's section 4.3, as printed and repaired."""
    size = ExperimentSize(seeds, matches, trials, seconds)
    rows = read_results(out, size)
    completed = {Experiment(*row[:3]) for row in rows}
    pending = [experiment for experiment in list_experiments(size) if experiment not in completed]
    results = parallel_map(partial(run_experiment, size), pending, jobs)
    for result in tqdm(results, total=len(pending), unit="experiment", disable=None):
        rows += result
        write_results(out, rows, size)
    _print_summary(rows)
    print(f"Every match is in {out}")
