"""`fieldside play`: connects the terminal and the page to a live session."""

from contextlib import ExitStack
from typing import Any

import click

from ....host.live.builder import LiveOptions, build_event_loop
from ...terminal.console import open_console, read_keyboard, trap_stop_signals, unbuffer_keyboard
from ...terminal.keys import KEYS_HELP, KeyDecoder
from ...web.views.live_view import open_live_view
from ..options import (
    FILE_PATH,
    RADIO_HELP,
    add_view_options,
    colour_option,
    config_option,
    interface_option,
    pitch_option,
    protocol_option,
    record_option,
)


@click.command("play")
@click.argument("team", default="champion")
@click.option("--vision", required=True, metavar="SOURCE", help="As for `track`.")
@click.option("--radio", required=True, metavar="URL", help=RADIO_HELP)
@protocol_option
@click.option("--referee", metavar="URL", help="vss://HOST:PORT or ssl://HOST:PORT.")
@colour_option
@click.option(
    "--defend",
    type=click.Choice(["-x", "+x"], case_sensitive=False),
    help="The goal that this team defends.  [default: blue defends -x]",
)
@click.option("--start", is_flag=True, help="Play at once, unless there is a referee.")
@click.option(
    "--learn", type=FILE_PATH, help="Learn into this team file, continuing it if it exists."
)
@record_option
@click.option("--keeper", is_flag=True, help="This Raspberry Pi is also robot 0, in goal.")
@click.option(
    "--teammates",
    metavar="TEAM",
    help="Plays the robots for which a strategy returns None.  [default: its FIELDSIDE_TEAM, or "
    "champion]",
)
@click.option("--against", metavar="TEAM", help="Play the other colour too, on the same radio.")
@click.option(
    "--against-config", type=FILE_PATH, help="The settings that its robots were flashed with."
)
@pitch_option
@interface_option
@add_view_options
@config_option
def run_command(*, view: bool, view_at: str | None, **options: Any) -> None:
    """Play TEAM (by default champion) live, with real robots or in a league's simulator."""
    with trap_stop_signals() as stop, open_console() as console, ExitStack() as stack:
        stack.enter_context(unbuffer_keyboard())
        live_view = open_live_view(view, view_at)
        live_options = LiveOptions(**options, has_page=bool(view or view_at))
        loop = build_event_loop(stack, live_options, live_view, stop.is_set)
        console.print_notice(KEYS_HELP)
        decoder = KeyDecoder()
        loop.run_until(
            stop.is_set,
            lambda now_s: decoder.decode_commands(read_keyboard(), now_s),
            console.print_status,
        )
        goals = loop.session.match_state.scorekeeper.goals
        console.print_notice("Halted at blue {}:{} yellow.".format(*goals))
