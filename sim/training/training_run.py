"""One run of `train`, by any method, for both the command and the Python API."""

import math
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from ...host.config.settings import Settings
from ...host.errors import FieldsideError
from ...host.teams.resume import prepare_learner
from ...host.teams.team import StateKind, Team
from ..evaluation.parallel import Cluster, Workers
from ..match.match_factory import MATCH_S
from ..match.team_resolver import Contender, ContenderSource
from .opponents import get_storable_names, resolve_opponents
from .ppo.start import start_ppo
from .ppo.trainer import PpoTrainer, Schedule
from .resume import ResumeError
from .sarsa_trainer import SarsaTrainer, TrainingResult

Method = Literal["sarsa", "q", "adaptive-q", "ppo"]

MAX_MINUTES = 100_000
MAX_UPDATES = 1_000_000
PPO_SCHEDULE = Schedule()
_DEFAULT_PPO_MINUTES = 20
_DEFAULT_ROBOT_MATCHES = 30_000  # divided by the team's size, so every pitch takes about as long


class TrainingOptions(NamedTuple):
    """The options of `train`. None is an omitted option."""

    method: Method | None = None
    against: Sequence[ContenderSource] = ()
    seed: int | None = None
    matches: int | None = None
    updates: int | None = None
    minutes: float | None = None
    seconds: float | None = None
    state: StateKind | None = None
    scheduler: str | None = None

    def check_applicable(self) -> None:
        """Raise FieldsideError for an option that `method` does not use, or for two limits."""
        is_ppo = self.method == "ppo"
        for name in ("matches", "seconds", "state") if is_ppo else ("updates", "scheduler"):
            if getattr(self, name) is not None:
                scope = "does not apply to" if is_ppo else "applies only to"
                raise FieldsideError(f"the option {name} {scope} the method ppo")
        if self.minutes is not None and (self.matches or self.updates):
            raise FieldsideError(f"give minutes or {'updates' if is_ppo else 'matches'}, not both")


def choose_method(method: Method | None, stored_team: Team | None) -> Method | None:
    """Return `method`, by default `stored_team`'s. Reject one that would discard its state."""
    if not stored_team:
        return method
    if stored_team.ppo_state and method not in (None, "ppo"):
        raise ResumeError(f"the team was trained by ppo, which {method} cannot continue")
    if method == "ppo" and not stored_team.ppo_state:
        raise ResumeError("the team was not trained by ppo, so it can only be a --from")
    return "ppo" if stored_team.ppo_state else method


def _prepare_role_learner(team: Team, settings: Settings, options: TrainingOptions) -> Team:
    if team.learner_state and options.state not in (None, team.policy.state):
        raise ResumeError(f"the team uses the {team.policy.state} state")
    names = get_storable_names(options.against)
    team = prepare_learner(team, settings, options.state or "compact", options.seed, names)
    assert team.learner_state
    spec = team.learner_state.spec
    spec = spec.replace_fields(method=options.method or spec.method)
    return replace(team, learner_state=replace(team.learner_state, spec=spec))


class TrainingRun:
    """Trains a team until `total` of `unit` are complete: matches, updates or seconds."""

    def __init__(
        self, team: Team, settings: Settings, options: TrainingOptions, team_name: str = "team"
    ) -> None:
        options.check_applicable()
        self.match_s, minutes = options.seconds or MATCH_S, options.minutes
        self.trainer: PpoTrainer | SarsaTrainer
        if options.method == "ppo":
            self.trainer, opponents = start_ppo(
                team, team_name, options.against, options.seed, PPO_SCHEDULE
            )
            self.first_match = self.trainer.update_count * PPO_SCHEDULE.match_count
            self.total, self.unit = options.updates or 0, "update"
            minutes = None if options.updates else minutes or _DEFAULT_PPO_MINUTES
        else:
            team = _prepare_role_learner(team, settings, options)
            assert team.learner_state
            opponents = resolve_opponents(
                options.against, team.learner_state.opponents, team.setup, allows_self=True
            )
            self.trainer = SarsaTrainer(team, [opponent for _, opponent in opponents], self.match_s)
            self.first_match = team.learner_state.matches
            robot_count = max(team.setup.pitch.robots_per_side, 4)
            default_count = round(_DEFAULT_ROBOT_MATCHES / robot_count * MATCH_S / self.match_s)
            self.total, self.unit = options.matches or max(default_count, 1), "match"
        self._is_timed = minutes is not None
        if minutes is not None:
            self.total, self.unit = math.ceil(60 * minutes), "s"
        self.initial_team = team
        self.opponents: dict[str, Contender] = dict(opponents)
        self.results: list[TrainingResult] = []  # with indices into `opponents`
        self._opponent_indices = [list(self.opponents).index(name) for name, _ in opponents]

    def _run_batches(self, workers: Workers) -> Iterator[tuple[int, list[TrainingResult], str]]:
        """Yield each batch's count of matches or updates, its results and a status."""
        trainer, count = self.trainer, sys.maxsize if self._is_timed else self.total
        if isinstance(trainer, SarsaTrainer):
            assert not isinstance(workers, Cluster)
            yield from ((len(batch), batch, "") for batch in trainer.run_matches(count, workers))
            return
        for _ in range(count):
            phase = "cloning" if trainer.is_cloning else "PPO"
            batch = trainer.run_update(workers)
            scored, conceded = (sum(result.goals[side] for result in batch) for side in range(2))
            yield 1, batch, f"{phase}, update {trainer.update_count}, goals {scored}:{conceded}"

    def run_steps(self, workers: Workers) -> Iterator[tuple[int, str]]:
        """Train, yielding each batch's progress in `unit`s and a status."""
        start_s, completed = time.monotonic(), 0
        for count, batch, status in self._run_batches(workers):
            self.results += (
                TrainingResult(self._opponent_indices[index], goals) for index, goals in batch
            )
            if self._is_timed:
                count = min(int(time.monotonic() - start_s), self.total) - completed
            completed += count
            yield count, status
            if completed >= self.total:
                return
