"""The part of the resume policy that simulated training and `play --learn` share."""

from dataclasses import replace

from ..config.settings import Settings
from ..errors import FieldsideError
from ..specs import LearningSpec
from .loader import DEFAULT_OPPONENTS
from .team import StateKind, Team, create_untrained_team
from .team_store import TeamStore


def prepare_learner(
    team: Team,
    settings: Settings,
    state: StateKind = "compact",
    seed: int | None = None,
    opponents: tuple[str, ...] = (),
) -> Team:
    """Return `team` with a learner state, which keeps its saved value for each omitted argument.

    A team that has never learned keeps its gains, and starts with a zero policy over `state`.
    """
    if not team.learner_state:
        untrained_team = create_untrained_team(
            team.setup, state, LearningSpec(), 0, DEFAULT_OPPONENTS, team.own_roles, team.network
        )
        team = replace(untrained_team, gains=team.gains, tuning=team.tuning)
    assert team.learner_state
    learner_state = replace(
        team.learner_state,
        spec=settings.get_learning(team.learner_state.spec),
        seed=team.learner_state.seed if seed is None else seed,
        opponents=opponents or team.learner_state.opponents,
    )
    return replace(team, learner_state=learner_state)


def resume_live_learner(store: TeamStore, team: Team, settings: Settings) -> Team:
    """Return the learner in `store`, or a new one from `team` if the file does not exist."""
    stored_team = store.existing_team
    if stored_team and (
        not stored_team.learner_state or stored_team.setup.pitch != team.setup.pitch
    ):
        raise FieldsideError(f"{store.path} was not trained on this pitch; --learn another file")
    return prepare_learner(stored_team or team, settings)
