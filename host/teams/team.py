"""A team: its gains, its policy or programs, and the state of its training and searches."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, StrictInt, model_validator

from ...robot.world import POLICY_ROLE
from ..custom_roles.role_file import OwnRoles
from ..errors import FieldsideError
from ..evolution.population import EvolutionState
from ..evolution.program_trees import ProgramSpec
from ..formations import (
    FORMATION_COUNTS,
    FORMATIONS,
    NETWORK_FORMATIONS,
    PERMUTATIONS,
    POLICY_NAME,
    ROLE_NAMES,
    Formation,
    format_unknown_role,
)
from ..gains import DEFAULT_GAINS, GAINS
from ..network import NetworkSpec
from ..specs import LearningSpec, Setup, Spec
from .ppo_state import PpoState
from .tilings import COMPACT_TILES, NO_TILES, SHARED_TILES, THESIS_TILES, TileSpec

MAX_TABLE_BYTES = 65536
MAX_TUNED_GENERATIONS = 1000
MAX_TUNED_POPULATION = 512
StateKind = Literal["rule", "bidding", "thesis", "compact"]


@dataclass(frozen=True, eq=False)
class Policy:
    """The role assignment table that is flashed."""

    state: StateKind
    tiles: TileSpec
    table: NDArray[np.uint8]  # cells by actions

    @property
    def actions(self) -> int:
        """The number of actions."""
        return int(self.table.shape[1])


@dataclass(frozen=True, eq=False)
class LearnerState:
    """The learner's state: the policy's weights, then the shared tiles' weights."""

    spec: LearningSpec
    shared_tiles: TileSpec
    weights: NDArray[np.float64]
    seed: int
    opponents: tuple[str, ...]
    matches: int = 0


class Tuning(Spec):
    """The state of a search for gains, which is restored by replaying `scores`."""

    start_gains: dict[str, StrictInt] = Field(description="The gains at which the search started.")
    gain_names: tuple[str, ...] = Field(min_length=2, description="The gains searched, in order.")
    seed: int = Field(ge=0, lt=2**32, description="Seed of the search and its matches.")
    population: int = Field(
        default=96, ge=4, le=MAX_TUNED_POPULATION, description="Candidates in each generation."
    )
    matches: int = Field(default=4, ge=1, le=1000, description="Matches that each candidate plays.")
    spread: float = Field(
        default=0.25, gt=0, le=1, description="Initial step size, in logarithms of the gains."
    )
    opponents: Annotated[tuple[str, ...], Field(min_length=1)] = Field(
        description="Names of the opponents."
    )
    scores: Annotated[tuple[tuple[float, ...], ...], Field(max_length=MAX_TUNED_GENERATIONS)] = (
        Field(default=(), description="Each generation's candidates' scores.")
    )

    @model_validator(mode="after")
    def _check_dimensions(self) -> Self:
        if len(GAINS.keys() & self.gain_names) < len(self.gain_names):
            raise ValueError("gain_names contains an unknown or repeated gain")
        if any(len(scores) != self.population for scores in self.scores):
            raise ValueError(f"each row of scores must have population = {self.population} numbers")
        return self


@dataclass(frozen=True, eq=False)
class Team:
    """The contents of a team file."""

    setup: Setup  # `adapt_team` moves it to another
    policy: Policy
    decision_ms: int
    p_max: float = 1.0
    gains: dict[str, int] = field(default_factory=lambda: dict(DEFAULT_GAINS))
    learner_state: LearnerState | None = None
    tuning: Tuning | None = None
    programs: ProgramSpec | None = None  # if present, they replace the policy
    evolution_state: EvolutionState | None = None
    own_roles: OwnRoles | None = None
    network: NetworkSpec | None = None
    ppo_state: PpoState | None = None

    @property
    def role_names(self) -> tuple[str, ...]:
        """The role names, in the order of their codes on the radio."""
        return self.own_roles.file.role_names if self.own_roles else ROLE_NAMES

    @property
    def formations(self) -> tuple[Formation, ...]:
        """The formation that each of the policy's actions selects."""
        formations = list_formations(self.policy.state, self.own_roles, self.network)
        return formations[: self.policy.actions]

    @property
    def role_codes(self) -> dict[str, int]:
        """The radio code of each role that the team can play, `policy` included."""
        codes = {name: code for code, name in enumerate(self.role_names)}
        if self.network:
            codes.setdefault(POLICY_NAME, POLICY_ROLE)
        return codes

    def strip_training_state(self) -> Self:
        """Return a copy that plays the same, without the state that resumes any run."""
        return replace(self, learner_state=None, tuning=None, evolution_state=None, ppo_state=None)

    def get_role_code(self, name: str) -> int:
        """Return the radio code of the role `name`, or raise FieldsideError."""
        codes = self.role_codes
        if name not in codes:
            raise FieldsideError(format_unknown_role(name, codes))
        return codes[name]

    def get_role_name(self, code: int) -> str:
        """Return the name of a role code, or "" for an evolved robot's, which has none."""
        if code == POLICY_ROLE:
            return POLICY_NAME
        return self.role_names[code] if code < len(self.role_names) else ""


def list_formations(
    state: StateKind, own_roles: OwnRoles | None, network: NetworkSpec | None = None
) -> tuple[Formation, ...]:
    """Return the formations that a policy over `state` can select, in action order."""
    if state == "compact":
        custom_formations = own_roles.file.formations if own_roles else ()
        return (*(custom_formations or (NETWORK_FORMATIONS if network else ())), *FORMATIONS)
    return PERMUTATIONS if state == "thesis" else FORMATIONS[:1]


def count_actions(
    state: StateKind,
    setup: Setup,
    own_roles: OwnRoles | None = None,
    network: NetworkSpec | None = None,
) -> int:
    """Return the number of distinct formations for the set-up's team size."""
    unused_count = len(FORMATIONS) - FORMATION_COUNTS[setup.pitch.robots_per_side]
    return len(list_formations(state, own_roles, network)) - (
        unused_count if state == "compact" else 0
    )


def _compute_decision_ms(setup: Setup) -> int:
    """A third of the pitch crossing time. A shorter period leaves an action no effect."""
    return min(round(1000 * setup.pitch.length_m / setup.robot.top_speed_m_s / 3), 10_000)


def create_constant_team(setup: Setup, state: StateKind, action: int, p_max: float = 1.0) -> Team:
    """Return a team whose greedy action is always `action`."""
    table = np.zeros((1, count_actions(state, setup)), np.uint8)
    table[0, action] = 1
    decision_ms = 0 if state in ("rule", "bidding") else _compute_decision_ms(setup)
    single_cell = TileSpec(cells=1, widths=((),), offsets=((),))
    return Team(setup, Policy(state, single_cell, table), decision_ms, p_max)


def create_network_team(setup: Setup, network: NetworkSpec, gains: dict[str, int]) -> Team:
    """Return a team whose robots all play `network`. `gains` govern its set pieces."""
    return replace(create_constant_team(setup, "compact", 0), gains=gains, network=network)


def apply_rule_roles(team: Team) -> Team:
    """Return a team with the same gains, custom roles and network, assigned by the fixed rule."""
    rule_team = create_constant_team(team.setup, "rule", 0)
    return replace(rule_team, gains=team.gains, own_roles=team.own_roles, network=team.network)


def apply_custom_roles(team: Team, own_roles: OwnRoles) -> Team:
    """Add `own_roles`. If they define formations, the team plays the first until trained."""
    if own_roles.file.formations:
        constant_team = create_constant_team(team.setup, "compact", 0)
        team = replace(constant_team, gains=team.gains, network=team.network)
    return replace(team, own_roles=own_roles)


def create_untrained_team(
    setup: Setup,
    state: StateKind,
    spec: LearningSpec,
    seed: int,
    opponents: tuple[str, ...],
    own_roles: OwnRoles | None = None,
    network: NetworkSpec | None = None,
) -> Team:
    """Return a team with zero weights and default gains."""
    tiles, shared = (THESIS_TILES, NO_TILES) if state == "thesis" else (COMPACT_TILES, SHARED_TILES)
    table = np.zeros((tiles.cells, count_actions(state, setup, own_roles, network)), np.uint8)
    learner_state = LearnerState(spec, shared, np.zeros(table.size + shared.cells), seed, opponents)
    policy = Policy(state, tiles, table)
    return Team(
        setup,
        policy,
        _compute_decision_ms(setup),
        learner_state=learner_state,
        own_roles=own_roles,
        network=network,
    )


def adapt_team(team: Team, setup: Setup) -> Team:
    """Scale the decision period to `setup`, and drop the searches made for another set-up."""
    if setup == team.setup:
        return team
    decision_ms = round(
        team.decision_ms * _compute_decision_ms(setup) / _compute_decision_ms(team.setup)
    )
    return replace(
        team,
        setup=setup,
        decision_ms=min(decision_ms, 10_000),
        tuning=None,
        evolution_state=None,
        ppo_state=team.ppo_state if setup.pitch == team.setup.pitch else None,
    )
