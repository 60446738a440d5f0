"""The opponents of a run, and the names by which a team file stores them."""

from collections.abc import Sequence
from os import PathLike, fspath

from ...host.errors import FieldsideError
from ...host.specs import Setup
from ..match.scripted_side import ScriptedTeam
from ..match.team_resolver import SELF, Contender, ContenderSource, resolve_contender


def get_storable_names(sources: Sequence[ContenderSource]) -> tuple[str, ...]:
    """Return the sources that a team file can store, which excludes teams and functions."""
    return tuple(fspath(source) for source in sources if isinstance(source, str | PathLike))


def resolve_opponents(
    against: Sequence[ContenderSource], saved_names: Sequence[str], setup: Setup, allows_self: bool
) -> list[tuple[str, Contender]]:
    """Return the name and contender of each of `against` or, if it is empty, of `saved_names`."""
    setup.check_playable()
    opponents: list[tuple[str, Contender]] = []
    for index, source in enumerate(against or saved_names):
        name = fspath(source) if isinstance(source, str | PathLike) else f"opponent {index}"
        opponent = SELF if name.lower() == SELF else resolve_contender(source, setup)
        if opponent == SELF and not allows_self:
            raise FieldsideError(f"only `train` can play against {SELF}")
        if isinstance(opponent, ScriptedTeam) and not against:  # a team file must not run code
            raise FieldsideError(
                f"the team file names the program {name}; to run it, give --against"
            )
        opponents.append((name, opponent))
    return opponents
