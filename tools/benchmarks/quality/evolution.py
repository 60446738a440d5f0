"""Genetic programming beside Sarsa(λ), with the same skills, opponents and simulated time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ....host.config.pitches import PITCHES
from ....host.evolution.program_trees import ProgramSpec
from ....host.specs import LearningSpec
from ....host.teams.champions import load_champion
from ....host.teams.loader import DEFAULT_OPPONENTS
from ....host.teams.team import Team, apply_rule_roles, create_untrained_team
from ....sim.evaluation.confidence import compute_confidence_interval
from ....sim.evaluation.series import play_default_opponents
from ....sim.training.resume import EvolutionRun
from ....sim.training.sarsa_trainer import SarsaTrainer
from ...terminal.tables import print_intervals, print_row

_SETUP = PITCHES["vsss-3v3"]
_SEED_COUNT, _TRAINING_MATCHES, _TRIAL_MATCHES, _POPULATION = 5, 1500, 50, 24


def _evolve_team(base_team: Team, seed: int) -> Team:
    run = EvolutionRun(base_team, None, (), "team", "ours", _POPULATION, seed)
    evaluator, match_count = run.create_evaluator(None), 0

    def score_programs(programs: Sequence[ProgramSpec], round_index: int) -> list[float]:
        nonlocal match_count
        match_count += len(programs) * len(evaluator.factories)
        return evaluator(programs, round_index)

    while match_count + _POPULATION * len(evaluator.factories) / 2 < _TRAINING_MATCHES:
        next(run.evolution.run_generations(score_programs, 1))
    return run.team


def _train_team(base_team: Team, seed: int) -> Team:
    # Its rates fall as far in this short training as they do in a default one.
    spec = LearningSpec(decay=LearningSpec().decay ** (7500 / _TRAINING_MATCHES))
    team = create_untrained_team(_SETUP, "compact", spec, seed, DEFAULT_OPPONENTS)
    trainer = SarsaTrainer(replace(team, gains=base_team.gains), DEFAULT_OPPONENTS)
    list(trainer.run_matches(_TRAINING_MATCHES))
    return trainer.team


def run_benchmark() -> None:
    """Print each learner's goal difference, with 95% intervals over seeds."""
    base_team = apply_rule_roles(load_champion(_SETUP))
    print(f"Goal difference a match over four opponents, after {_TRAINING_MATCHES} matches")
    play_trials = partial(play_default_opponents, _SETUP, matches=_TRIAL_MATCHES, seed=3)
    print_intervals("rule's roles", play_trials(base_team).ravel())
    means = {}
    for name, learn in (("genetic programming", _evolve_team), ("Sarsa", _train_team)):
        means[name] = np.array(
            [play_trials(learn(base_team, seed)).mean() for seed in range(_SEED_COUNT)]
        )
        print_row(name, compute_confidence_interval(means[name]), "by seed", means[name].round(2))
    print_intervals("the first less the second", np.subtract(*means.values()))
