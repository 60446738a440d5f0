"""`train --view`: the team plays in real time during its training, beside its learning curve."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, cycle
from statistics import fmean

from ....host.teams.team import Team
from ....sim.match.match import Match, run_match
from ....sim.match.match_factory import MatchFactory
from ....sim.match.team_resolver import SELF
from ....sim.training.sarsa_trainer import TrainingResult
from ....sim.training.training_run import TrainingRun
from ..publisher import Publisher
from .simulation_view import COMMANDS, SimulationView

_MATCH_S = 20
_POINT_COUNT = 30
_CURVE_PERIOD_TICKS = 40


def _build_curves(
    match_results: Sequence[TrainingResult], names: Sequence[str]
) -> list[dict[str, object]]:
    window_size = max(len(match_results) // _POINT_COUNT, 8 * len(names))
    windows = [
        match_results[index : index + window_size]
        for index in range(0, len(match_results) - window_size + 1, window_size)
    ]
    curves: list[dict[str, object]] = []
    for opponent, name in enumerate(names):
        results = (
            [
                goals_for - goals_against
                for against, (goals_for, goals_against) in window
                if against == opponent
            ]
            for window in windows
        )
        points = [
            ((index + 1) * window_size, fmean(window))
            for index, window in enumerate(results)
            if window
        ]
        curves.append({"name": name, "points": points})
    return curves


@contextmanager
def show_training(publisher: Publisher, run: TrainingRun) -> Iterator[None]:
    """Play matches of `run`'s latest team on the page, in a thread, while the context lasts."""
    trainer, opponents, match_results = run.trainer, run.opponents, run.results
    stop_event, view = threading.Event(), SimulationView(publisher)

    def publish_tick(match: Match) -> None:
        if match.state.ticks % _CURVE_PERIOD_TICKS == 1:
            publisher.publish(
                "curve",
                {"unit": "matches", "curves": _build_curves(match_results, list(opponents))},
            )
        view.update_in_real_time(match)

    def play_matches() -> None:
        for seed, (name, opponent) in zip(count(), cycle(opponents.items())):
            team = trainer.team
            opponent = team if opponent == SELF else opponent
            teams = (team, opponent if isinstance(opponent, Team) else None)
            publisher.publish_hello(team.setup, ("in training", name), teams, *COMMANDS)
            match = Match(MatchFactory(team.setup, team, opponent, _MATCH_S), seed)
            run_match(match, publish_tick, until=lambda _: stop_event.is_set())
            if stop_event.is_set():
                return

    thread = threading.Thread(target=play_matches)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
