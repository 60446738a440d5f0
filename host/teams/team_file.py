"""The team file format: JSON, with its two large arrays compressed."""

import base64
import json
import re
import zlib
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, StrictInt

from ...robot.opcodes import PLAY_POLICY
from ..custom_roles.role_file import OwnRoles
from ..custom_roles.subset_validator import RoleFileError
from ..errors import FieldsideError, format_validation_error
from ..evolution.population import EvolutionState
from ..evolution.program_trees import ProgramSpec
from ..files import read_file_with_limit
from ..formations import ROLE_NAMES
from ..gains import GAINS, get_active_gains, validate_gains
from ..network import NetworkSpec
from ..specs import LearningSpec, Setup, Spec
from .ppo_state import PpoState
from .team import MAX_TABLE_BYTES, LearnerState, Policy, StateKind, Team, Tuning, list_formations
from .tilings import TileSpec

FORMAT = "fieldside-team"
VERSION = 2
MAX_FILE_BYTES = 8 << 20
_NUMBER_LIST_PATTERN = re.compile(r"\[\n[-+\d\s.,e]*\]")
_ATTRIBUTE_PATTERN = re.compile(r"(\.[\s\\]*)(\w+)")
# The fields that a user's role can read, by their names in format version 1.
_RENAMED_FIELDS = {
    "meet_x_mm": "intercept_x_mm",
    "meet_y_mm": "intercept_y_mm",
    "tilings": "tiling_count",
    "features": "feature_count",
    "cells": "cell_count",
    "words": "opcodes",
    "own_role_bits": "custom_role_bits",
    "own_roles_checksum": "custom_roles_checksum",
}


class _PolicySection(Spec):
    state: StateKind = Field(description="The features that roles are chosen from.")
    actions: int = Field(ge=1, description="Number of formations.")
    tiles: TileSpec = Field(description="The tile coder.")
    table: str = Field(description="Base64 of zlib of a byte for each cell and action.")


class _LearnerSection(Spec):
    settings: LearningSpec = Field(description="The [learning] settings last used.")
    seed: int = Field(ge=0, description="Seed of the training matches.")
    opponents: Annotated[tuple[str, ...], Field(min_length=1)] = Field(
        description="Names of the opponents."
    )
    matches: int = Field(ge=0, le=10**12, description="Training matches played.")
    shared_tiles: TileSpec = Field(description="The tile coder whose weights all actions share.")
    weights: str = Field(description="Base64 of zlib of little-endian float64 weights.")


class _Document(Spec):
    format: Literal["fieldside-team"] = Field(description="Identifies a team file.")
    version: Literal[2] = Field(
        description="Format version. Earlier versions are migrated on reading."
    )
    role_names: tuple[str, ...] = Field(
        description="The roles, in the order of their codes on the radio."
    )
    gains: Annotated[dict[str, StrictInt], AfterValidator(validate_gains)] = Field(
        description="Gains by name. Omitted ones have their defaults."
    )
    decision_ms: int = Field(ge=0, le=10_000, description="Time between role assignments.")
    p_max: float = Field(ge=0, le=1, description="Fraction of role assignments that are greedy.")
    setup: Setup = Field(description="The set-up that the team was made for.")
    policy: _PolicySection = Field(description="The flashed role assignment table.")
    learner: _LearnerSection | None = Field(
        default=None, description="The state from which train resumes."
    )
    tuning: Tuning | None = Field(default=None, description="The state from which tune resumes.")
    programs: ProgramSpec | None = Field(default=None, description="The flashed evolved programs.")
    evolution: EvolutionState | None = Field(
        default=None, description="The state from which evolve resumes."
    )
    own_roles: OwnRoles | None = Field(default=None, description="The source code of custom roles.")
    network: NetworkSpec | None = Field(default=None, description="The flashed network.")
    ppo: PpoState | None = Field(default=None, description="The state from which PPO resumes.")


def encode_array(values: NDArray[Any]) -> str:
    """Return base64 of zlib of `values`' bytes."""
    return base64.b64encode(zlib.compress(values.tobytes())).decode()


def decode_array(name: str, text: str, dtype: str, count: int) -> NDArray[Any]:
    """Invert `encode_array`. Raise ValueError, naming `name`, unless it holds `count` values."""
    size = count * np.dtype(dtype).itemsize
    decompressor = zlib.decompressobj()
    try:
        data = decompressor.decompress(base64.b64decode(text, validate=True), size + 1)
    except ValueError, zlib.error:
        data = b""
    if len(data) != size or not decompressor.eof:
        raise ValueError(f"{name} is corrupt")
    return np.frombuffer(data, dtype)


def serialise_team(team: Team) -> str:
    """Return the contents of a team file. It omits the owner's robot calibration."""
    policy, learner_state = team.policy, team.learner_state
    document = _Document(
        format="fieldside-team",
        version=2,
        role_names=team.role_names,
        gains=team.gains,
        decision_ms=team.decision_ms,
        p_max=team.p_max,
        setup=team.setup.strip_calibration(),
        policy=_PolicySection(
            state=policy.state,
            actions=policy.actions,
            tiles=policy.tiles,
            table=encode_array(policy.table),
        ),
        learner=_LearnerSection(
            settings=learner_state.spec,
            seed=learner_state.seed,
            opponents=learner_state.opponents,
            matches=learner_state.matches,
            shared_tiles=learner_state.shared_tiles,
            weights=encode_array(learner_state.weights.astype("<f8")),
        )
        if learner_state
        else None,
        tuning=team.tuning,
        programs=team.programs,
        evolution=team.evolution_state,
        own_roles=team.own_roles,
        network=team.network,
        ppo=team.ppo_state,
    )
    # A line for each number of a long list would obscure the settings that people edit.
    text = document.model_dump_json(indent=1)
    return _NUMBER_LIST_PATTERN.sub(lambda match: "".join(match[0].split()), text) + "\n"


def _read_policy(
    section: _PolicySection, own_roles: OwnRoles | None, network: NetworkSpec | None
) -> Policy:
    size = section.tiles.cells * section.actions
    if section.actions > len(list_formations(section.state, own_roles, network)):
        raise ValueError(
            f"policy.actions = {section.actions} is too many for the {section.state} state"
        )
    if size > MAX_TABLE_BYTES:
        raise ValueError(f"policy.table is over {MAX_TABLE_BYTES} bytes")
    table = decode_array("policy.table", section.table, "u1", size)
    return Policy(section.state, section.tiles, table.reshape(-1, section.actions))


def _read_learner_state(section: _LearnerSection, policy: Policy) -> LearnerState:
    count = policy.table.size + section.shared_tiles.cells
    weights = decode_array("learner.weights", section.weights, "<f8", count)
    if not np.isfinite(weights).all():
        raise ValueError("learner.weights are not all finite")
    return LearnerState(
        section.settings,
        section.shared_tiles,
        weights,
        section.seed,
        section.opponents,
        section.matches,
    )


def _migrate_own_roles(section: Any) -> Any:
    """Return a version 1 `own_roles` section with today's field names in its source."""
    if not (isinstance(section, dict) and isinstance(section.get("source"), str)):
        return section
    source = _ATTRIBUTE_PATTERN.sub(
        lambda match: match[1] + _RENAMED_FIELDS.get(match[2], match[2]), section["source"]
    )
    return section | {"source": source}


def _migrate_version_1(values: dict[str, Any]) -> dict[str, Any]:
    """Migrate `own_roles`, and add the `tuning.gain_names` that release 0.1.0 searched."""
    tuning, own_roles = values.get("tuning"), _migrate_own_roles(values.get("own_roles"))
    values = values | {"version": 2, "own_roles": own_roles}
    if not isinstance(tuning, dict):
        return values
    document = _Document.model_validate(values | {"tuning": None})
    gains, setup = document.gains, document.setup
    # Later gains follow keeper_clearing_angle, which 0.1.0 tuned only without the striker.
    released_names = takewhile(lambda name: name != "keeper_clearing_angle", GAINS)
    active_names = get_active_gains(gains, setup)
    names = [name for name in released_names if name in active_names]
    if gains["keeper_switch"] and not gains["striker_switch"] and setup.pitch.robots_per_side > 1:
        names.append("keeper_clearing_angle")
    return values | {"tuning": tuning | {"gain_names": names}}


def _check_network_present(document: _Document) -> None:
    if document.network:
        return
    trees = document.programs.trees if document.programs else ()
    if any(PLAY_POLICY in tree for tree in trees) or (
        document.own_roles and document.own_roles.file.requires_network
    ):
        raise ValueError("it assigns the role policy, but network is null")


def parse_team(data: bytes, path: Path) -> Team:
    """Parse a team file of any format version. `path` is used only in error messages."""
    try:
        values = json.loads(data)
        if not isinstance(values, dict) or values.get("format") != FORMAT:
            raise ValueError("its format key is not fieldside-team")
        if isinstance(version := values.get("version"), int) and version > VERSION:
            raise ValueError(f"its format version {version} needs a newer Fieldside")
        document = _Document.model_validate(_migrate_version_1(values) if version == 1 else values)
        _check_network_present(document)
        policy = _read_policy(document.policy, document.own_roles, document.network)
        names = document.own_roles.file.role_names if document.own_roles else ROLE_NAMES
        if document.role_names != names:
            raise ValueError(f"role_names must be {', '.join(names)}")
        learner_state = _read_learner_state(document.learner, policy) if document.learner else None
    except (ValueError, RecursionError, RoleFileError) as error:
        cause = format_validation_error(error)
        raise FieldsideError(f"{path} is not a usable team file: {cause}") from None
    return Team(
        document.setup.strip_calibration(),
        policy,
        document.decision_ms,
        document.p_max,
        document.gains,
        learner_state,
        document.tuning,
        document.programs,
        document.evolution,
        document.own_roles,
        document.network,
        document.ppo,
    )


def read_team_file(path: Path) -> Team:
    """Read the team at `path`, without adapting it."""
    return parse_team(read_file_with_limit(path, MAX_FILE_BYTES), path)
