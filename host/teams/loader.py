"""Resolves a team name or path to a flashable team, and chooses the set-up that it plays in."""

import ast
from collections.abc import Callable, Iterable
from importlib.util import decode_source
from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple

from ..config.settings import Settings
from ..custom_roles.role_file import MAX_SOURCE_BYTES, OwnRoles
from ..custom_roles.subset_validator import parse_source
from ..errors import FieldsideError, suggest_choice
from ..files import read_file_with_limit
from ..specs import Setup
from . import team_file
from .champions import create_skilled_team, load_champion
from .shipped_networks import load_shipped_network
from .team import Team, adapt_team, apply_custom_roles, create_constant_team

TeamSource = str | PathLike[str] | Team

DEFAULT_TEAM = "champion"
HUMAN_TEAM = "human"  # a person drives one of DEFAULT_TEAM's robots from the page
DEFAULT_TEAM_NUMBER = 0x1001  # used until `flash` generates one
SPARRING_OPPONENTS = ("idle", "chasers", "keeperless", "positional", "univector")
DEFAULT_OPPONENTS = ("chasers", "keeperless", "positional", "rule")
_TEAM_FACTORIES: dict[str, Callable[[Setup], Team]] = {
    "champion": load_champion,
    "neural": load_shipped_network,
    "skilled": create_skilled_team,
    "random": lambda setup: create_constant_team(setup, "thesis", 0, p_max=0.0),
    "fixed": lambda setup: create_constant_team(setup, "thesis", 0),
    "rule": lambda setup: create_constant_team(setup, "rule", 0),
    "bidding": lambda setup: create_constant_team(setup, "bidding", 0),
}
BUILT_IN_TEAMS = (*_TEAM_FACTORIES, *SPARRING_OPPONENTS)
_MAX_SCRIPT_BYTES = 1 << 20


def get_team_number(settings: Settings) -> int:
    """Return `[radio] team_number`, or DEFAULT_TEAM_NUMBER if it is not set."""
    team_number = settings.get_radio().team_number
    return DEFAULT_TEAM_NUMBER if team_number is None else team_number


def replace_human(name: str, has_page: bool) -> str:
    """Return the team that plays beside the person if `name` is `human`, or else `name`."""
    return DEFAULT_TEAM if has_page and name.lower() == HUMAN_TEAM else name


def _is_python_file(name: str) -> bool:
    return name.lower().endswith(".py") and Path(name).exists()


def _read_python_source(path: Path) -> str:
    try:
        return decode_source(read_file_with_limit(path, _MAX_SCRIPT_BYTES))
    except SyntaxError, UnicodeError:
        raise FieldsideError(f"{path} is not text in UTF-8") from None


class StrategyFile(NamedTuple):
    """A strategy's source code, and the name or path of the team that it leaves robots to."""

    code: str
    team: str


def _defines_play(statement: ast.stmt) -> bool:
    match statement:
        case ast.FunctionDef(name="play"):
            return True
        case ast.ImportFrom(names=names):
            return any((alias.asname or alias.name) == "play" for alias in names)
        case ast.Assign([ast.Name("play")], value) | ast.AnnAssign(ast.Name("play"), value=value):
            return isinstance(value, ast.Call | ast.Attribute | ast.Name | ast.Lambda)
    return False


def read_strategy_file(name: str) -> StrategyFile | None:
    """Read `name`, without running it, if it is a Python file that defines `play`."""
    if not _is_python_file(name):
        return None
    code, team = _read_python_source(Path(name)), DEFAULT_TEAM
    statements = parse_source(code, Path(name).name).body
    if not any(map(_defines_play, statements)):
        return None
    for statement in statements:
        if isinstance(statement, ast.AnnAssign) and statement.value:
            statement = ast.Assign([statement.target], statement.value, lineno=statement.lineno)
        match statement:
            case ast.Assign([ast.Name("FIELDSIDE_TEAM")], ast.Constant(str() as team)):
                if team.lower() not in BUILT_IN_TEAMS:
                    team = str(Path(name).parent / team)
            case ast.Assign([ast.Name("FIELDSIDE_TEAM")]):
                raise FieldsideError(
                    f"{name}, line {statement.lineno}: FIELDSIDE_TEAM must be a string literal, "
                    'such as "rule" or "team.json"'
                )
    return StrategyFile(code, team)


def _get_underlying_team(source: TeamSource) -> TeamSource:
    """Return a strategy file's team, or any other `source` unchanged."""
    file = None if isinstance(source, Team) else read_strategy_file(fspath(source))
    return file.team if file else source


def _read_roles_file(path: Path) -> OwnRoles:
    code = _read_python_source(path)
    if len(code) > MAX_SOURCE_BYTES:
        raise FieldsideError(f"{path} is over the limit of {MAX_SOURCE_BYTES // 1024} KB for roles")
    return OwnRoles(file_name=path.name, source=code)


def _read_if_team_file(source: TeamSource) -> Team | str:
    """Return the team in a team file, or the name of a built-in team or a Python file."""
    if isinstance(source, Team):
        return source
    name = fspath(source)
    if name.lower() in BUILT_IN_TEAMS or _is_python_file(name):
        return name
    if name.lower() == HUMAN_TEAM:
        raise FieldsideError(
            "the team human is driven from the page, so it needs `match`, `play` or `serve` "
            "with --view"
        )
    if not Path(name).exists():
        hint = suggest_choice(name, (*BUILT_IN_TEAMS, HUMAN_TEAM))
        raise FieldsideError(f"{name!r} is neither a team file nor a built-in team; {hint}")
    return team_file.read_team_file(Path(name))


def choose_setup(sources: Iterable[object], settings: Settings, pitch: str | None = None) -> Setup:
    """Apply `pitch` and `settings` to the set-up of the first team or team file in `sources`.

    Built-in teams, role files and functions have no set-up of their own. A strategy has its team's.
    """
    team_sources = (
        _get_underlying_team(source)
        for source in sources
        if isinstance(source, str | PathLike | Team)
    )
    teams = (team for team in map(_read_if_team_file, team_sources) if isinstance(team, Team))
    return settings.get_setup(pitch, next((team.setup for team in teams), None))


def resolve_team(source: TeamSource, setup: Setup) -> Team:
    """Return a team, built-in team, team file or roles file, adapted to `setup`."""
    source = _read_if_team_file(source)
    if isinstance(source, Team):
        return adapt_team(source, setup)
    if source.lower() in _TEAM_FACTORIES:
        return _TEAM_FACTORIES[source.lower()](setup)
    if file := read_strategy_file(source):
        raise FieldsideError(
            f"{source} is a strategy, which runs on the host in `match` and `play`; "
            f"give a team here, such as its own, {file.team}"
        )
    if source.lower() in SPARRING_OPPONENTS:
        raise FieldsideError(f"{source} is a sparring opponent, which runs only in the simulator")
    own_roles = _read_roles_file(Path(source))
    load_base_team = load_shipped_network if own_roles.file.requires_network else load_champion
    return apply_custom_roles(load_base_team(setup), own_roles)


def load_team(
    source: TeamSource, settings: Settings, pitch: str | None = None, must_be_playable: bool = True
) -> Team:
    """Resolve `source` in the set-up that `choose_setup` gives it, which becomes `team.setup`."""
    source = _read_if_team_file(source)
    setup = choose_setup([source], settings, pitch)
    team = resolve_team(source, setup)
    if must_be_playable:
        setup.check_playable()
    return team
