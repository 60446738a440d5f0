"""The public Python API, which docs/api.md describes."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import get_args

from ..host.config.settings import Settings, load_settings
from ..host.control.controller_group import Wheels
from ..host.errors import FieldsideError, check_range, suggest_choice
from ..host.evolution.population import MAX_EVOLVED_GENERATIONS, MAX_POPULATION, Preset
from ..host.evolution.program_trees import Mode
from ..host.pilot import Pilot
from ..host.strategy.commands import go_to, play_role
from ..host.strategy.state import Body, State
from ..host.teams import loader
from ..host.teams.team import MAX_TUNED_GENERATIONS, MAX_TUNED_POPULATION, Team
from ..host.teams.team_store import open_store
from .evaluation.parallel import open_workers
from .evaluation.series import Scores, play_series
from .identification.identification import Identification, identify_setup, load_initial_setup
from .identification.saving import load_settings_for_update, save_identification
from .match.match_factory import MatchFactory
from .match.team_resolver import ContenderSource, resolve_contender
from .training.network_import import ImportedTeam, import_onnx_policy
from .training.resume import EvolutionRun, TuningRun
from .training.training_run import MAX_MINUTES, MAX_UPDATES, Method, TrainingOptions, TrainingRun

__all__ = [
    "Body",
    "FieldsideError",
    "Identification",
    "ImportedTeam",
    "Pilot",
    "Scores",
    "State",
    "Team",
    "Wheels",
    "evolve",
    "go_to",
    "identify",
    "import_model",
    "load_team",
    "play_matches",
    "play_role",
    "save_team",
    "train",
    "tune",
]

NameOrPath = str | PathLike[str]
_MAX_MATCH_S = 86_400
_MAX_SEED = 2**32 - 1


def load_config(config: NameOrPath | None) -> Settings:
    """Load the settings file `config`. Unlike the commands, None means the built-in defaults."""
    return load_settings(Path(config)) if config else Settings()


def check_run_arguments(
    count: int, seconds: float, seed: int | None = None, count_name: str = "num_envs"
) -> None:
    """Raise FieldsideError if a count of matches, their duration or their seed is invalid."""
    check_range(count_name, count, 1)
    check_range("seconds", seconds, 1, _MAX_MATCH_S)
    check_range("seed", seed, 0, _MAX_SEED)


def _check_choice(name: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise FieldsideError(f"unknown {name} {value!r}; {suggest_choice(value, choices)}")


def _list_opponents(against: Sequence[ContenderSource] | None) -> Sequence[ContenderSource]:
    if against is not None and not against:
        raise FieldsideError(f"against must have at least one opponent, got {against!r}")
    return [against] if isinstance(against, str) else against or ()


def load_team(
    name: NameOrPath = "champion", pitch: str | None = None, config: NameOrPath | None = None
) -> Team:
    """Return a built-in team, team file or roles file, adapted to `pitch` and `config`."""
    return loader.load_team(name, load_config(config), pitch, must_be_playable=False)


def save_team(team: Team, path: NameOrPath, overwrite: bool = False) -> None:
    """Write `team` atomically. An overwritten file is kept as PATH.previous."""
    with open_store(Path(path)) as store:
        if store.existing_team and not overwrite:
            raise FieldsideError(f"{path} already contains a team; pass overwrite=True")
        store.save(team)


def play_matches(
    home: ContenderSource,
    away: ContenderSource,
    matches: int = 20,
    *,
    pitch: str | None = None,
    config: NameOrPath | None = None,
    seconds: float = 60,
    seed: int = 0,
    jobs: int | None = None,
) -> Scores:
    """Play the same series as `fieldside match`."""
    check_run_arguments(matches, seconds, seed, "matches")
    setup = loader.choose_setup([home, away], load_config(config), pitch)
    sides = resolve_contender(home, setup), resolve_contender(away, setup)
    return play_series(MatchFactory(setup, *sides, seconds), matches, seed, jobs)


def identify(
    *files: NameOrPath,
    pitch: str | None = None,
    config: NameOrPath | None = None,
    save: NameOrPath | None = None,
) -> Identification:
    """Fit the set-up to recordings or league logs. `save` names a settings file to update."""
    if not files:
        raise FieldsideError("identify requires at least one file")
    paths = list(map(Path, files))
    identification = identify_setup(paths, load_initial_setup(paths, load_config(config), pitch))
    if save:
        save_identification(identification, load_settings_for_update(Path(save)))
    return identification


def import_model(
    model: NameOrPath,
    team: NameOrPath | Team = "champion",
    *,
    pitch: str | None = None,
    config: NameOrPath | None = None,
) -> ImportedTeam:
    """Quantise the ONNX policy `model` as `fieldside import` does, with `team`'s gains."""
    return import_onnx_policy(Path(model), loader.load_team(team, load_config(config), pitch))


def train(
    team: Team,
    matches: int | None = None,
    against: Sequence[ContenderSource] | None = None,
    *,
    method: Method | None = None,
    minutes: float | None = None,
    updates: int | None = None,
    config: NameOrPath | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Team:
    """Return `team` after more `matches`, `updates` or `minutes`, as `fieldside train` saves it.

    With no `method` or `matches`, a team that PPO trained continues by PPO.
    """
    check_range("matches", matches, 1)
    check_range("updates", updates, 1, MAX_UPDATES)
    check_range("minutes", minutes, 0.001, MAX_MINUTES)
    check_range("seconds", seconds, 1, _MAX_MATCH_S)
    check_range("seed", seed, 0, _MAX_SEED)
    _check_choice("method", method, get_args(Method))
    if team.ppo_state and not (method or matches):
        method = "ppo"
    opponents = _list_opponents(against)
    options = TrainingOptions(
        method, opponents, seed, matches, updates, minutes, seconds, scheduler=scheduler
    )
    run = TrainingRun(team, load_config(config), options)
    with open_workers(jobs, scheduler) as workers:
        for _ in run.run_steps(workers):
            pass
    return run.trainer.team


def tune(
    team: Team,
    generations: int = 30,
    against: Sequence[ContenderSource] | None = None,
    *,
    population: int | None = None,
    spread: float | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> Team:
    """Return `team` after `generations` more of CMA-ES, as `fieldside tune` would save it."""
    check_range("generations", generations, 1, MAX_TUNED_GENERATIONS)
    check_range("population", population, 4, MAX_TUNED_POPULATION)
    check_range("spread", spread, 0.01, 1)
    check_range("seed", seed, 0, _MAX_SEED)
    run = TuningRun(team, generations, _list_opponents(against), population, spread, seed)
    for _ in run.run_generations(jobs):
        pass
    return run.tuner.team


def evolve(
    team: Team,
    generations: int | None = None,
    against: Sequence[ContenderSource] | None = None,
    *,
    mode: Mode | None = None,
    preset: Preset | None = None,
    population: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> Team:
    """Return `team` after `generations` more of evolution, as `fieldside evolve` would save it."""
    check_range("generations", generations, 1, MAX_EVOLVED_GENERATIONS)
    check_range("population", population, 4, MAX_POPULATION)
    check_range("seed", seed, 0, _MAX_SEED)
    _check_choice("mode", mode, get_args(Mode))
    _check_choice("preset", preset, get_args(Preset))
    run = EvolutionRun(team, generations, _list_opponents(against), mode, preset, population, seed)
    for _ in run.run_generations(jobs):
        pass
    return run.team
