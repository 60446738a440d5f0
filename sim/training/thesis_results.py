"""The CSV file of `fieldside reproduce`, and the statistics of its rows."""

import csv
import io
from collections import defaultdict
from pathlib import Path

import numpy as np

from ...host.errors import FieldsideError
from ...host.files import write_atomically
from ..evaluation.confidence import Interval, compute_confidence_interval
from .thesis_experiments import ExperimentSize, Row

_HEADER = [*Row._fields, "training_matches", "trial_matches", "seconds"]


def _parse_row(cells: list[str]) -> Row:
    method, trained_against, seed, stage, opponent, match, scored, conceded, fraction, *_ = cells
    counts = int(match), int(scored), int(conceded)
    return Row(method, trained_against, int(seed), stage, opponent, *counts, fraction)


def read_results(path: Path, size: ExperimentSize) -> list[Row]:
    """Return the rows in `path`, if it exists. Reject a file written with another `size`."""
    if not path.exists():
        return []
    try:
        header, *lines = filter(None, csv.reader(path.read_text("utf-8-sig").splitlines()))
        if header == _HEADER and all(tuple(map(float, line[-3:])) == size[1:] for line in lines):
            return [_parse_row(line) for line in lines]
    except ValueError, csv.Error:
        pass
    raise FieldsideError(f"{path} is not from a reproduction of this size; give another --out")


def write_results(path: Path, rows: list[Row], size: ExperimentSize) -> None:
    """Replace `path` atomically with `rows`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_HEADER, *((*row, *size[1:]) for row in rows)])
    write_atomically(path, text.getvalue().encode())


def compute_trial_interval(rows: list[Row], opponent: str) -> Interval | None:
    """Return the trials' goal difference over seeds, or over matches if there is one seed."""
    by_seed = defaultdict(list)
    for row in rows:
        if (row.stage, row.opponent) == ("trial", opponent):
            by_seed[row.seed].append(row.goals_for - row.goals_against)
    groups = list(by_seed.values())
    samples = groups[0] if len(groups) == 1 else list(map(np.mean, groups))
    return compute_confidence_interval(np.array(samples, float)) if samples else None
