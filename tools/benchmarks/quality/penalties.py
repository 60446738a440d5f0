"""The champion's penalty taker and keeper, on seeds that were not used to choose their gains."""

from ....host.config.pitches import PITCHES
from ....sim.evaluation.penalty_trials import (
    SHOT_SAMPLERS,
    measure_saved_fraction,
    measure_scored_fraction,
)
from ....sim.match.match_factory import SideOptions
from ...terminal.tables import print_row

_SEEDS = range(5_000_000, 5_001_000)


def run_benchmark(*opponents: str) -> None:
    """Print the fractions scored against each team in `opponents`, and saved of each kind."""
    for pitch in ("vsss-3v3", "firasim-3v3"):
        print(pitch)
        for opponent in opponents or ("rule",):
            for label, roles in (("its goalkeeper", ["goalkeeper"]), ("its own roles", [])):
                keeper = SideOptions(opponent, roles=roles)
                fraction = measure_scored_fraction(PITCHES[pitch], "champion", keeper, _SEEDS)
                print_row(f"  scored, {label}", f"{fraction:.1%}", opponent)
        for kind in SHOT_SAMPLERS:
            fraction = measure_saved_fraction(PITCHES[pitch], "champion", kind, _SEEDS)
            print_row(f"  saved, {kind}", f"{fraction:.1%}")
