"""Section 4.3 of the thesis: its experiments, each as a list of match scores."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ...host.config.pitches import PITCHES
from ...host.learning.weights import DivergenceError
from ...host.specs import LearningSpec
from ...host.teams.loader import DEFAULT_OPPONENTS
from ...host.teams.team import StateKind, Team, create_constant_team, create_untrained_team
from ..evaluation.series import play_series
from ..match.match import Match, run_match
from ..match.match_factory import MatchFactory
from ..match.team_resolver import Contender
from .sarsa_trainer import SarsaTrainer

SETUP = PITCHES["thesis-4v4"]
_TRIAL_SEED = 43

# The thesis gives λ and the step size. The discount, P_max and the decision period are guesses.
_PRINTED = LearningSpec(
    traces="accumulating",
    step_size_start=4,  # 1 for each of four tilings
    step_size_end=0,
    decay=0.98,
    p_max_start=0.5,
    p_max_end=0.95,
    discount=0.99,
    trace_decay=0.9,
    penalty_worth=0,
    matches_per_batch=1,
)
_STABLE = _PRINTED.replace_fields(traces="replacing", step_size_start=1)
_REPAIRED = _STABLE.replace_fields(step_size_start=0.1, decay=0.995, discount=0.97)


class Method(NamedTuple):
    spec: LearningSpec
    state: StateKind
    decision_ms: int
    opponents: tuple[str, ...]
    seed_fraction: float = 1.0


METHODS = {
    "as printed": Method(_PRINTED, "thesis", 50, DEFAULT_OPPONENTS),
    "repaired": Method(_REPAIRED, "thesis", 500, DEFAULT_OPPONENTS),
    "no exploration": Method(
        _REPAIRED.replace_fields(p_max_start=1, p_max_end=1), "thesis", 500, ("rule",)
    ),
    # Ablations of "repaired", which measure the effect of each change.
    "replacing traces": Method(_STABLE, "thesis", 50, ("keeperless",), 0.6),
    "compact state": Method(_REPAIRED, "compact", 500, ("keeperless",), 0.6),
}
CONTROLS = ("before", "rule", "fixed", "sorted constant")


class ExperimentSize(NamedTuple):
    seeds: int = 5
    training_matches: int = 600
    trial_matches: int = 50
    seconds: float = 600


class Experiment(NamedTuple):
    method: str  # or a control
    opponent: str
    seed: int


class Row(NamedTuple):
    method: str
    trained_against: str
    seed: int
    stage: str  # training, trial or diverged
    opponent: str
    match: int
    goals_for: int
    goals_against: int
    commonest_action_share: str = ""


def list_experiments(size: ExperimentSize) -> list[Experiment]:
    """Return the controls, then each method's experiments."""
    controls = [
        Experiment(name, opponent, 0) for name in CONTROLS for opponent in DEFAULT_OPPONENTS
    ]
    return controls + [
        Experiment(name, opponent, seed)
        for name, method in METHODS.items()
        for seed in range(math.ceil(size.seeds * method.seed_fraction))
        for opponent in method.opponents
    ]


def _create_control_team(name: str) -> Contender:
    if name == "before":  # an untrained thesis team selects its roles at random
        return replace(create_constant_team(SETUP, "thesis", 0, p_max=0), decision_ms=50)
    return create_constant_team(SETUP, "compact", 0) if name == "sorted constant" else name


def _measure_modal_action_fraction(team: Team, opponent: str, seconds: float) -> float:
    match = Match(MatchFactory(SETUP, team, opponent, seconds), _TRIAL_SEED)
    choice, actions = match.state.sides[0].coach.choice, list[int]()
    run_match(match, lambda _: actions.append(int(choice.action)), tick_stride=20)
    return max(map(actions.count, set(actions))) / len(actions)


def _run_trial(
    experiment: Experiment, team: Contender, opponent: str, size: ExperimentSize
) -> Iterator[Row]:
    factory = MatchFactory(SETUP, team, opponent, size.seconds)
    scores = play_series(factory, size.trial_matches, _TRIAL_SEED, jobs=1)
    fraction = (
        f"{_measure_modal_action_fraction(team, opponent, size.seconds):.3f}"
        if isinstance(team, Team)
        else ""
    )
    for match_index, goals in enumerate(scores.goals.tolist()):
        yield Row(*experiment, "trial", opponent, match_index, goals[0], goals[1], fraction)


def run_experiment(size: ExperimentSize, experiment: Experiment) -> list[Row]:
    """Train and evaluate one experiment, and return a row for each match."""
    name, opponent, seed = experiment
    if name in CONTROLS:
        return list(_run_trial(experiment, _create_control_team(name), opponent, size))
    method = METHODS[name]
    team = create_untrained_team(SETUP, method.state, method.spec, seed, (opponent,))
    team = replace(team, decision_ms=method.decision_ms)
    trainer = SarsaTrainer(team, [opponent], size.seconds, is_randomised=False)  # as in the thesis
    rows: list[Row] = []
    try:
        for (result,) in trainer.run_matches(size.training_matches, jobs=1):
            rows.append(Row(*experiment, "training", opponent, len(rows), *result.goals))
    except DivergenceError:
        return [*rows, Row(*experiment, "diverged", opponent, len(rows), 0, 0)]
    rows += _run_trial(experiment, trainer.team, opponent, size)
    if opponent == "chasers":
        rows += _run_trial(experiment, trainer.team, "keeperless", size)
    return rows
