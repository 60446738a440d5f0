"""`fieldside view`."""

from pathlib import Path

import click

from ....host.config.settings import load_settings
from ....host.teams.loader import load_team
from ....sim.match.team_resolver import resolve_contender
from ...web.server import serve_until_stopped
from ...web.views.sandbox_view import SandboxView
from ..options import config_option, pitch_option, view_at_option


@click.command("view")
@click.argument("team", default="champion")
@click.option("--against", default="positional", metavar="TEAM", help="The opponent.")
@pitch_option
@view_at_option
@config_option
def run_command(
    *, team: str, against: str, pitch: str | None, view_at: str | None, config: Path | None
) -> None:
    """Open a sandbox for TEAM: drag a scene, change gains, see the fields, and run it."""
    settings = load_settings(config)
    home = load_team(team, settings, pitch)
    opponent = resolve_contender(against, home.setup)
    serve_until_stopped(view_at, SandboxView((team, against), home, opponent, settings.path))
