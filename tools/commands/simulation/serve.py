"""`fieldside serve`: connects the terminal and the page to the match server."""

import time
from contextlib import ExitStack, suppress
from typing import Any

import click

from ....host.tracking.detections import COLOURS
from ....robot.world import HALT, PLACE, PLAY
from ....sim.server.builder import ServerOptions, build_server
from ...terminal.console import open_console, trap_stop_signals
from ...web.human_driver import create_human_drivers
from ...web.publisher import open_publisher
from ...web.views.simulation_view import COMMANDS, SimulationView
from ..options import (
    FiniteRange,
    add_view_options,
    config_option,
    firmware_option,
    interface_option,
    pitch_option,
    team_option,
)

_STATE_NAMES = {HALT: "STOP", PLACE: "PLACE", PLAY: "GAME ON"}


class _StopRequestedError(Exception):
    """Ends the server's loop from a callback."""


@click.command("serve")
@click.option("--blue", default="fira", metavar="WHO", help="A TEAM, `fira` or `radio`.")
@click.option("--yellow", default="champion", metavar="WHO", help="As for --blue.")
@click.option(
    "--vision", multiple=True, metavar="URL", help="Send frames here.  [default: fira://]"
)
@click.option(
    "--referee", multiple=True, metavar="URL", help="Send commands here.  [default: vss://]"
)
@click.option(
    "--listen", multiple=True, metavar="URL", help="Receive wheel speeds here.  [default: fira://]"
)
@click.option("--radio", metavar="URL", help="socket://HOST:PORT to listen on, or a serial port.")
@team_option
@firmware_option
@click.option("--lockstep", is_flag=True, help="Step when the teams have answered.")
@click.option(
    "--half-seconds", type=FiniteRange(1, 86400), default=300.0, help="Playing time of a half."
)
@click.option("--knock-out", is_flag=True, help="Decide a draw by overtime, then a shoot-out.")
@click.option(
    "--overtime-seconds",
    type=FiniteRange(1, 86400),
    default=180.0,
    help="Playing time of each half of overtime.",
)
@click.option(
    "--placing-seconds", type=FiniteRange(0, 60), default=4.0, help="The pause at a restart."
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="For noise and placing.")
@pitch_option
@interface_option
@add_view_options
@config_option
def run_command(*, view: bool, view_at: str | None, **options: Any) -> None:
    """Replace FIRASim and VSSReferee, or a camera and radio robots, with the simulator.

    A URL without a host or port means 127.0.0.1 and the league's default port.
    """
    with trap_stop_signals() as stop, open_console() as console, ExitStack() as stack:
        publisher = stack.enter_context(open_publisher(view, view_at))
        server, sides = build_server(stack, ServerOptions(**options, has_page=bool(publisher)))
        match, simulation_view = server.match, None
        if publisher:
            names, teams = [side.name for side in sides], [side.team for side in sides]
            publisher.publish_hello(server.setup, names, teams, *COMMANDS)
            simulation_view = SimulationView(publisher, create_human_drivers(sides, server.setup))

        def report_state(state: str) -> None:
            if stop.is_set():
                raise _StopRequestedError
            if simulation_view:
                simulation_view.update(match)
            malformed = f" | {server.malformed_count} malformed" if server.malformed_count else ""
            score = "blue {}:{} yellow".format(*match.goals)
            status = f"{state} | {score} | {match.played_s:.0f} s{malformed}"
            console.print_status(status, time.monotonic())

        def report_waiting() -> None:
            late_colours = sorted(server.teams.colours - server.teams.responded_colours)
            report_state(f"Waiting for {' and '.join(COLOURS[colour] for colour in late_colours)}")

        with suppress(_StopRequestedError):
            server.serve_match(
                lambda: report_state(_STATE_NAMES[server.referee.command.state]), report_waiting
            )
        server.referee.send_game_over()
        console.print_notice("")
    print("blue {}:{} yellow".format(*match.goals), f"after {match.played_s:g} s")
