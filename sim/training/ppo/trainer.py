"""The schedule of cloning and PPO, the league of opponents, and the state that resumes them."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....host.control.factories import create_playbook
from ....host.errors import FieldsideError, require_extra
from ....host.formations import POLICY_NAME
from ....host.network import NetworkSpec, quantise_network
from ....host.prng import derive_seed
from ....host.teams.ppo_state import MAX_SNAPSHOTS
from ....host.teams.team import Team, adapt_team, create_network_team
from ....host.teams.team_file import decode_array, encode_array, parse_team
from ...evaluation.parallel import Workers, parallel_map
from ...evaluation.series import TRAINING
from ...match.engines import FASTEST_ENGINE, EngineName
from ...match.match_factory import MatchFactory, SideOptions
from ...match.team_resolver import SELF, Contender
from ..sarsa_trainer import TrainingResult
from .rollout_kernel import Rollout, count_state_features
from .rollouts import RolloutTask

_UNLIMITED_S = 1e6
_SNAPSHOT_PERIOD = 40  # in updates
_CLONING_RATE = 3e-3
_INITIAL_RATE = 1e-3
_RATE_HALVING_UPDATES = 500


class Schedule(NamedTuple):
    """The size of each update, and how many come before PPO changes the actor."""

    match_count: int = 48
    step_count: int = 512
    cloning_updates: int = 40
    critic_warmup_updates: int = 10  # when starting from a network


class PpoTrainer:
    """Trains `team`, which has a `ppo_state`. An update depends only on the state before it."""

    def __init__(
        self,
        team: Team,
        opponents: Sequence[Contender],
        schedule: Schedule = Schedule(),  # noqa: B008
        engine: EngineName = FASTEST_ENGINE,
    ) -> None:
        with require_extra("JAX and Optax", "ppo"):
            from .learner import Learner
        assert team.ppo_state
        self._team, self._state = team, team.ppo_state
        self._teacher: Team | None = None
        if teacher_json := self._state.teacher_json:
            teacher = parse_team(teacher_json.encode(), Path("ppo.teacher_json"))
            self._teacher = adapt_team(teacher, team.setup)
        self._opponents, self._schedule, self._engine = opponents, schedule, engine
        self._factories: dict[object, MatchFactory] = {}
        setup = team.setup
        self._learner = Learner(
            team.network.convert_to_floats() if team.network else None,
            count_state_features(setup.pitch.robots_per_side),
            setup.robot.kick_m_s > 0,
            self._state.seed,
        )
        if self._state.parameters:
            count = self._learner.serialise_parameters().size
            try:
                vector = decode_array("ppo.parameters", self._state.parameters, "<f4", count)
            except ValueError as error:
                raise FieldsideError(f"the team's {error}, or are for another set-up") from None
            self._learner.load_parameters(vector)

    @property
    def update_count(self) -> int:
        """The updates completed, those of earlier runs included."""
        return self._state.updates

    @property
    def is_cloning(self) -> bool:
        """Whether the next update imitates the teacher."""
        return bool(self._teacher) and self._state.updates < self._schedule.cloning_updates

    def _quantise_actor(self, is_averaged: bool) -> NetworkSpec:
        return quantise_network(self._learner.get_layers(is_averaged))

    @property
    def team(self) -> Team:
        """The team that is flashed, with the state from which training resumes."""
        parameters = encode_array(self._learner.serialise_parameters().astype("<f4"))
        team = create_network_team(self._team.setup, self._quantise_actor(True), self._team.gains)
        teacher_json = self._state.teacher_json if self.is_cloning else ""
        state = self._state.replace_fields(parameters=parameters, teacher_json=teacher_json)
        return replace(team, ppo_state=state, tuning=self._team.tuning)

    def _create_factory(
        self, opponent: Contender | NetworkSpec, network: NetworkSpec
    ) -> MatchFactory:
        setup, gains = self._team.setup, self._team.gains
        # The teacher's coach still chooses the roles that the network imitates.
        teacher = self._teacher if self.is_cloning else None
        team = replace(teacher or create_network_team(setup, network, gains), gains=gains)
        roles = [POLICY_NAME] * setup.pitch.robots_per_side
        home = SideOptions(replace(team, network=network), roles=roles)
        if isinstance(opponent, NetworkSpec):
            opponent = create_network_team(setup, opponent, gains)
        factory = MatchFactory(setup, home, opponent, _UNLIMITED_S, self._engine)
        if teacher:  # a network's formations would otherwise shift the teacher's actions
            factory.set_home_formations(create_playbook(teacher, setup).policy.formations)
        return factory

    def _prepare_factory(
        self, opponent: Contender | NetworkSpec, network: NetworkSpec
    ) -> MatchFactory:
        """Return a cached factory for `opponent`. Only its network is then out of date."""
        key = opponent if isinstance(opponent, NetworkSpec) else id(opponent), self.is_cloning
        if key not in self._factories:
            self._factories[key] = self._create_factory(opponent, network)
        return self._factories[key]

    def _choose_opponent(self, index: int, rng: random.Random) -> Contender | NetworkSpec:
        opponent, snapshots = self._opponents[index], self._state.snapshots
        if opponent != SELF:
            return opponent
        if not snapshots:
            return "champion"
        return snapshots[-1] if rng.random() < 0.5 else rng.choice(snapshots)

    def _get_rates(self) -> tuple[float, float]:
        """Return the actor's and the critic's learning rates. They never depend on the clock."""
        updates = self._state.updates
        rate = _INITIAL_RATE / (1 + updates / _RATE_HALVING_UPDATES)
        if self.is_cloning:
            return _CLONING_RATE * (1 - updates / self._schedule.cloning_updates), rate
        is_warming_up = not self._state.teacher and updates < self._schedule.critic_warmup_updates
        return 0 if is_warming_up else rate, rate

    def _add_snapshot(self, rng: random.Random) -> None:
        """Keep the newest network, and drop an earlier one at random, so that some are old."""
        snapshots = list(self._state.snapshots)
        if len(snapshots) == MAX_SNAPSHOTS:
            snapshots.pop(rng.randrange(MAX_SNAPSHOTS - 1))
        self._state = self._state.model_copy(
            update={"snapshots": (*snapshots, self._quantise_actor(True))}
        )
        self._factories.clear()

    def run_update(self, workers: Workers) -> list[TrainingResult]:
        """Play a batch of matches on `workers`, learn from them, and return their results."""
        state, schedule = self._state, self._schedule
        seed = derive_seed(TRAINING, state.seed, state.updates)
        rng, network = random.Random(seed), self._quantise_actor(False)
        first_match = state.updates * schedule.match_count
        indices = [
            (first_match + index) % len(self._opponents) for index in range(schedule.match_count)
        ]
        match_factories = [
            self._prepare_factory(self._choose_opponent(index, rng), network) for index in indices
        ]
        factories = list(dict.fromkeys(match_factories))
        robot_network = network.build_robot_network()
        for factory in factories:
            factory.set_home_network(robot_network)
        # The teacher's own situations matter most, so a clone explores little.
        noise_scales = self._learner.get_noise_scales() / np.float32(4 if self.is_cloning else 1)
        task = RolloutTask(factories, noise_scales, schedule.step_count, self.is_cloning)
        requests = [(factories.index(factory), rng.getrandbits(32)) for factory in match_factories]
        rollouts, scores = zip(*parallel_map(task, requests, workers), strict=True)
        stacked = Rollout(*map(np.stack, zip(*rollouts, strict=True)))
        self._learner.run_update(stacked, self._get_rates(), self.is_cloning, seed)
        self._state = state.model_copy(update={"updates": state.updates + 1})
        if self._state.updates % _SNAPSHOT_PERIOD == 0:
            self._add_snapshot(rng)
        return list(map(TrainingResult, indices, scores, strict=True))
