"""Adds sparring opponents and strategies to the teams that host/teams/loader.py resolves."""

from os import fspath

from ...host.specs import Setup
from ...host.strategy.script import PlayFunction, Script
from ...host.teams.loader import (
    DEFAULT_TEAM,
    SPARRING_OPPONENTS,
    TeamSource,
    read_strategy_file,
    resolve_team,
)
from ...host.teams.team import Team
from .scripted_side import ScriptedTeam

Contender = Team | ScriptedTeam | str  # a string names a sparring opponent
ContenderSource = TeamSource | PlayFunction | ScriptedTeam
SELF = "self"  # as an opponent in training: a recent copy of the learning team


def resolve_contender(source: ContenderSource, setup: Setup) -> Contender:
    """Return a sparring opponent's name, a strategy, or else the result of `resolve_team`."""
    setup.check_playable()
    if isinstance(source, ScriptedTeam):
        return source
    if callable(source):
        return ScriptedTeam(Script.from_function(source), resolve_team(DEFAULT_TEAM, setup))
    if not isinstance(source, Team):
        name = fspath(source)
        if name.lower() in SPARRING_OPPONENTS:
            return name.lower()
        if file := read_strategy_file(name):
            return ScriptedTeam(Script.from_source(file.code, name), resolve_team(file.team, setup))
    return resolve_team(source, setup)
