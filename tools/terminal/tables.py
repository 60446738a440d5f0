"""Prints tables of results."""

from typing import Any

from numpy.typing import NDArray

from ...host.teams.team import Team
from ...sim.evaluation.confidence import compute_confidence_interval
from ...sim.evaluation.parallel import Workers
from ...sim.evaluation.series import play_series
from ...sim.match.match_factory import MATCH_S, MatchFactory
from ...sim.match.team_resolver import SELF, Contender
from ...sim.training.evolution_objective import create_side_options

_MAX_TRIAL_MATCHES = 100


def print_row(label: str, *cells: object, label_width: int = 26) -> None:
    """Print `label` and `cells` in fixed-width columns."""
    row = label.ljust(label_width) + "".join(str(cell).ljust(16) for cell in cells)
    print(row.rstrip(), flush=True)


def print_intervals(label: str, *samples: NDArray[Any], label_width: int = 26) -> None:
    """Print `label` and the 95% confidence interval of each array in `samples`."""
    print_row(label, *map(compute_confidence_interval, samples), label_width=label_width)


def print_comparison(
    before: Team,
    after: Team,
    opponents: dict[str, Contender],
    matches: int,
    workers: Workers,
    seconds: float = MATCH_S,
    mode: str = "team",
) -> None:
    """Play `before`, `after` and `rule` against each opponent, and print the goal differences."""
    teams: tuple[Contender, ...] = (before, after, "rule")
    matches = min(matches, _MAX_TRIAL_MATCHES)
    width = max(map(len, ("opponent", *opponents))) + 2
    print(f"\nGoal difference a match, with 95% intervals, over {matches} unseen matches each")
    print_row("opponent", "before", "after", "rule", "after - rule", label_width=width)
    for name, opponent in opponents.items():
        opponent = before if opponent == SELF else opponent
        factories = (
            MatchFactory(after.setup, *create_side_options(mode, team, opponent), seconds)
            for team in teams
        )
        results = [play_series(factory, matches, jobs=workers).differences for factory in factories]
        print_intervals(name, *results, results[1] - results[2], label_width=width)
