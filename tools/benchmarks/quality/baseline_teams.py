"""Checks that the simulator and its built-in teams play plausible soccer."""

from functools import partial

import numpy as np

from ....host.config.pitches import PITCHES
from ....host.teams.loader import DEFAULT_OPPONENTS
from ....sim.evaluation.parallel import parallel_map
from ....sim.evaluation.series import EVALUATION, create_series_match, play_series
from ....sim.evaluation.skill_trials import measure_scoring_times_s, run_and_check_bounds
from ....sim.match.match_factory import MatchFactory
from ...terminal.tables import print_intervals, print_row

_PLACEMENT_COUNT = 1000
_MATCH_COUNT = 400
_SOAK_MATCH_COUNT = 1000


def _run_soak_match(factories: list[MatchFactory], match_index: int) -> bool:
    factory = factories[match_index // 2 % len(factories)]
    return run_and_check_bounds(
        create_series_match(factory, EVALUATION, 0, match_index), factory.setup
    )


def run_benchmark() -> None:
    """Print scoring rates, opponent rankings and the soak test's result for each pitch."""
    for name, setup in PITCHES.items():
        print(name)
        times_s = np.array(measure_scoring_times_s(setup, "rule", _PLACEMENT_COUNT, 60))
        fractions = (
            f"{(times_s <= limit_s).mean():.1%} in {limit_s} s" for limit_s in (15, 30, 60)
        )
        print_row("  lone attacker scores", *fractions)
        for opponent in ("chasers", "keeperless"):
            scores = play_series(MatchFactory(setup, "positional", opponent), _MATCH_COUNT)
            print_intervals(f"  positional - {opponent}", scores.differences)
        factories = [MatchFactory(setup, "chasers", opponent) for opponent in DEFAULT_OPPONENTS]
        passed_count = sum(
            parallel_map(partial(_run_soak_match, factories), range(_SOAK_MATCH_COUNT), None)
        )
        print_row("  all stayed on the pitch", f"{passed_count} of {_SOAK_MATCH_COUNT} matches")
