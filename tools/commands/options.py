"""Options and parameter types that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]

MAX_MATCHES = 10_000_000


class FiniteRange(click.FloatRange):
    """A `FloatRange` that also rejects NaN."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        """Parse and validate `value`."""
        number = super().convert(value, param, ctx)
        return self.fail(f"{value} is not a number.", param, ctx) if math.isnan(number) else number


FILE_PATH = click.Path(path_type=Path)
pitch_option = click.option(
    "--pitch",
    metavar="P",
    help="vsss-3v3 (default), vsss-5v5, thesis-4v4, firasim-3v3, teambots-4v4 or teambots-5v5.",
)
config_option = click.option(
    "--config", type=FILE_PATH, help="The settings file.  [default: fieldside.toml]"
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 1024), help="Cores to use.  [default: all]"
)
seconds_option = click.option(
    "--seconds", type=FiniteRange(1, 86400), default=60.0, help="Playing time of a match."
)
record_option = click.option("--record", type=FILE_PATH, help="Write an MCAP recording.")
interface_option = click.option(
    "--interface", metavar="IP", help="This computer's address for multicast."
)
team_option = click.option(
    "--team", default="champion", metavar="TEAM", help="The team that the robots are flashed with."
)
protocol_option = click.option(
    "--protocol",
    metavar="text|HOOK.py",
    help="For your own firmware: send <id,left,right,...> lines, or a hook's packets.",
)
RADIO_HELP = "A serial port or URL, udp://HOST:PORT, fira://HOST:PORT or travesim://HOST."
firmware_option = click.option(
    "--firmware",
    type=click.Choice(["compiled", "micropython"], case_sensitive=False),
    default="compiled",
    help="The runtime of the simulated robots' controllers.",
)
hardware_option = click.option(
    "--hardware",
    metavar="ID=PORT",
    multiple=True,
    help="Run this robot on a flashed board, with its motors off; may be repeated.",
)


scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Play on a Dask cluster.")
against_option = click.option(
    "--against", metavar="TEAM", multiple=True, help="An opponent; may be repeated."
)
out_option = click.option(
    "--out", type=FILE_PATH, default="team.json", help="The team file; continued if it exists."
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace --out if it exists.")
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    help="Random seed.  [default: 0, or the team file's]",
)


colour_option = click.option(
    "--colour",
    type=click.Choice(["blue", "yellow"], case_sensitive=False),
    help="Our colour.  [default: blue]",
)
view_at_option = click.option(
    "--view-at", metavar="HOST:PORT", help="The page's address.  [default: 127.0.0.1:8642]"
)


def add_view_options(command: Command) -> Command:
    """Add --view and --view-at to `command`."""
    return click.option("--view", is_flag=True, help="Show it on a page.")(view_at_option(command))


def create_from_option(default: str) -> Callable[[Command], Command]:
    """Return the --from option, whose help shows `default`."""
    return click.option(
        "--from", "source", metavar="TEAM", help=f"Start from a copy of TEAM.  [default: {default}]"
    )
