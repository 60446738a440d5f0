"""Opens a run's team file, and starts or resumes `tune` and `evolve`, for commands and the API.

A run resumes the state that its team holds, and an omitted option keeps its saved value.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from ...host.config.settings import Settings
from ...host.errors import FieldsideError
from ...host.evolution.genetic_programming import (
    PAPER_GENERATIONS,
    PAPER_POPULATIONS,
    Evolution,
    create_initial_state,
)
from ...host.evolution.population import MAX_EVOLVED_GENERATIONS, EvolutionState, Preset
from ...host.evolution.program_trees import Mode
from ...host.gains import get_active_gains
from ...host.learning.gain_tuner import GainTuner
from ...host.specs import Setup
from ...host.teams.loader import DEFAULT_OPPONENTS, load_team
from ...host.teams.team import (
    MAX_TUNED_GENERATIONS,
    Team,
    Tuning,
    adapt_team,
    apply_rule_roles,
)
from ...host.teams.team_store import TeamStore, open_store
from ..evaluation.parallel import Workers
from ..match.team_resolver import ContenderSource
from .evolution_objective import FitnessEvaluator
from .opponents import get_storable_names, resolve_opponents
from .tuning_objective import score_generation

_DEFAULT_POPULATION = 48
_DEFAULT_GENERATIONS = 60


class ResumeError(FieldsideError):
    """An option conflicts with the team's saved state. The message starts with "the team"."""


@contextmanager
def open_run_file(
    path: Path,
    command: Literal["train", "tune", "evolve"],
    settings: Settings,
    pitch: str | None,
    source: str | None,
    default_source: str,
) -> Iterator[tuple[TeamStore, Team]]:
    """Lock `path`, and yield it with its team or, if it is new, with a copy of `source`."""
    with open_store(path) as store:
        if not (stored_team := store.existing_team):
            team = load_team(source or default_source, settings, pitch)
            ppo_state = team.ppo_state if command == "train" else None
            yield store, replace(team, tuning=None, evolution_state=None, ppo_state=ppo_state)
            return
        if source:
            raise FieldsideError(f"{store.path} exists; omit --from to continue it")
        setup = settings.get_setup(pitch, stored_team.setup)
        try:
            _check_resumable(stored_team, command, setup)
            team = replace(adapt_team(stored_team, setup), tuning=stored_team.tuning)
            yield store, replace(team, evolution_state=stored_team.evolution_state)
        except ResumeError as error:
            raise FieldsideError(f"{store.path}: {error}; give another --out") from None


def _check_resumable(team: Team, command: str, setup: Setup) -> None:
    """Reject a run that would overwrite the result of another kind of run."""
    if setup.pitch != team.setup.pitch:
        raise ResumeError(f"the team was trained on a different pitch ({team.setup.pitch.name})")
    is_trained = team.learner_state or team.tuning or team.ppo_state
    if command == "train" and (team.programs or not is_trained):
        raise ResumeError("the team was not made by training or tuning")
    if command == "evolve" and not team.evolution_state:
        raise ResumeError("the team was not made by evolution")


def drop_unset_options(**options: object) -> dict[str, object]:
    """Return `options` without those that are None or an empty tuple."""
    return {name: value for name, value in options.items() if value not in (None, ())}


class TuningRun:
    """Resumes the team's search if nothing has changed, or else starts one from its gains."""

    def __init__(
        self,
        team: Team,
        generations: int,
        against: Sequence[ContenderSource],
        population: int | None,
        spread: float | None,
        seed: int | None,
        stored_setup: Setup | None = None,
    ) -> None:
        """`stored_setup` is the set-up of the saved search, where it may not be `team.setup`."""
        changes = drop_unset_options(
            opponents=get_storable_names(against), population=population, spread=spread, seed=seed
        )
        names, saved_tuning = get_active_gains(team.gains, team.setup), team.tuning
        is_resumable = (
            saved_tuning
            and saved_tuning.replace_fields(**changes) == saved_tuning
            and len(saved_tuning.scores) + generations <= MAX_TUNED_GENERATIONS
            and get_active_gains(team.gains | saved_tuning.start_gains, stored_setup or team.setup)
            == names
        )
        tuner = GainTuner(team, saved_tuning) if saved_tuning and is_resumable else None
        if not tuner or tuner.team.gains != team.gains:  # the gains may have been edited
            values = (
                dict(saved_tuning) if saved_tuning else {"seed": 0, "opponents": DEFAULT_OPPONENTS}
            )
            start = {"start_gains": team.gains, "gain_names": names, "scores": ()}
            tuner = GainTuner(team, Tuning.model_validate(values | changes | start))
        self.tuner, self._generations = tuner, generations
        self.opponents = dict(
            resolve_opponents(against, tuner.tuning.opponents, team.setup, allows_self=False)
        )

    def run_generations(self, workers: Workers) -> Iterator[float]:
        """Advance `tuner`, yielding each generation's mean score."""
        score = partial(score_generation, self.tuner.tuning, list(self.opponents.values()), workers)
        return self.tuner.run_generations(score, self._generations)


def _check_unchanged(saved_state: EvolutionState, options: Mapping[str, object]) -> None:
    saved_options = dict(saved_state) | {"population": len(saved_state.population)}
    for name, value in options.items():
        if value != saved_options[name]:
            raise ResumeError(f"the team was evolved with {name} {saved_options[name]}")


class EvolutionRun:
    """Resumes the team's population, whose options cannot change, or else creates one."""

    def __init__(
        self,
        team: Team,
        generations: int | None,
        against: Sequence[ContenderSource],
        mode: Mode | None,
        preset: Preset | None,
        population: int | None,
        seed: int | None,
    ) -> None:
        names, robot_count = get_storable_names(against), team.setup.pitch.robots_per_side
        has_network = team.network is not None
        if state := team.evolution_state:
            options = drop_unset_options(
                mode=mode, preset=preset, seed=seed, opponents=names, population=population
            )
            _check_unchanged(state, options)
        else:
            mode, is_paper = mode or "team", preset == "paper"
            names = names or (
                ("idle",) if mode == "single" else ("rule",) if is_paper else DEFAULT_OPPONENTS
            )
            population = population or (
                PAPER_POPULATIONS[mode] if is_paper else _DEFAULT_POPULATION
            )
            state = create_initial_state(
                mode, preset or "ours", seed or 0, names, population, robot_count, has_network
            )
        if state.mode == "groups" and robot_count != 5:
            raise FieldsideError(f"groups need 5 robots a side, and this pitch has {robot_count}")
        # By default, the rest of an unfinished run, or else another full run.
        full_count = PAPER_GENERATIONS if state.preset == "paper" else _DEFAULT_GENERATIONS
        self.generations = generations or full_count - len(state.history) % full_count
        if len(state.history) + self.generations > MAX_EVOLVED_GENERATIONS:
            raise FieldsideError(f"generations must total at most {MAX_EVOLVED_GENERATIONS}")
        self.evolution, self.baseline_team = Evolution(state, has_network), apply_rule_roles(team)
        self.opponents = dict(
            resolve_opponents(against, state.opponents, team.setup, allows_self=False)
        )

    @property
    def team(self) -> Team:
        """`baseline_team` with the best programs so far, and the population."""
        evolution = self.evolution
        return replace(self.baseline_team, programs=evolution.best, evolution_state=evolution.state)

    def create_evaluator(self, workers: Workers) -> FitnessEvaluator:
        """Return the fitness function of this run, which plays its matches on `workers`."""
        opponents = list(self.opponents.values())
        return FitnessEvaluator(self.baseline_team, self.evolution.state, opponents, workers)

    def run_generations(self, workers: Workers) -> Iterator[EvolutionState]:
        """Advance `evolution`, yielding its state after each generation."""
        return self.evolution.run_generations(self.create_evaluator(workers), self.generations)
