"""Starts or resumes PPO from a team."""

from collections.abc import Sequence
from dataclasses import replace

from ....host.errors import FieldsideError
from ....host.formations import POLICY_NAME
from ....host.teams.ppo_state import PpoState
from ....host.teams.team import Team
from ....host.teams.team_file import serialise_team
from ...match.scripted_side import ScriptedTeam
from ...match.team_resolver import SELF, Contender, ContenderSource
from ..opponents import get_storable_names, resolve_opponents
from ..resume import drop_unset_options
from .trainer import PpoTrainer, Schedule

# A repeated name plays more of the matches.
PPO_OPPONENTS = (*[SELF] * 4, *["champion"] * 3, "positional", "rule", "chasers")
# The firmware's back-off overrides a network as late as the range of `blocked_ms` allows.
_NETWORK_GAINS = {"blocked_ms": 1000, "set_piece_switch": 1}


def _create_initial_state(team: Team, teacher_name: str) -> PpoState:
    if team.network:
        return PpoState(seed=0, opponents=PPO_OPPONENTS, teacher="")
    if team.programs:
        raise FieldsideError("an evolved team cannot be cloned, since it has no roles to imitate")
    if POLICY_NAME in team.role_names:
        raise FieldsideError(f"a team that defines a role named {POLICY_NAME} cannot be cloned")
    teacher_json = serialise_team(team.strip_training_state())
    return PpoState(
        seed=0, opponents=PPO_OPPONENTS, teacher=teacher_name, teacher_json=teacher_json
    )


def start_ppo(
    team: Team,
    teacher_name: str,
    against: Sequence[ContenderSource],
    seed: int | None,
    schedule: Schedule = Schedule(),  # noqa: B008
) -> tuple[PpoTrainer, list[tuple[str, Contender]]]:
    """Return a trainer that resumes `team`, improves its network or clones it, and the opponents.

    `teacher_name` is recorded in the team file if `team` is cloned.
    """
    if not (state := team.ppo_state):
        state = _create_initial_state(team, teacher_name)
        team = replace(team, gains=team.gains | _NETWORK_GAINS, tuning=None)
    state = state.replace_fields(
        **drop_unset_options(opponents=get_storable_names(against), seed=seed)
    )
    opponents = resolve_opponents(against, state.opponents, team.setup, allows_self=True)
    contenders: dict[str, Contender] = {}  # by name, so that repeats share one match factory
    for name, opponent in opponents:
        if isinstance(opponent, ScriptedTeam):
            raise FieldsideError(f"PPO's matches are compiled, so {name} cannot be an opponent")
        contenders[name] = (
            opponent if isinstance(opponent, str) else opponent.strip_training_state()
        )
    league = [contenders[name] for name, _ in opponents]
    return PpoTrainer(replace(team, ppo_state=state), league, schedule), opponents
