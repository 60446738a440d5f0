"""`fieldside replay`."""

from pathlib import Path

import click

from ...host.errors import FieldsideError
from ...host.recording.replay_check import check_recording
from ...host.recording.timeline import Timeline
from .options import FILE_PATH, FiniteRange, overwrite_option, view_at_option


def _print_replay_check(path: Path) -> None:
    command_count, difference = check_recording(path)
    if difference:
        raise FieldsideError(f"after {command_count} identical commands, {difference}")
    if not command_count:
        raise FieldsideError(f"{path} contains no commands of a team with firmware")
    print(f"All {command_count} commands are identical.")


@click.command("replay")
@click.argument("file", type=FILE_PATH)
@click.option("--check", is_flag=True, help="Report the first command that now differs.")
@click.option("--out", type=FILE_PATH, help="Write a .gif, or a .png or .jpg still.")
@overwrite_option
@click.option(
    "--at", "start_s", type=FiniteRange(0), default=0.0, help="Start time of --out, in seconds."
)
@click.option("--seconds", type=FiniteRange(0.1, 120), default=10.0, help="The GIF's length.")
@view_at_option
def run_command(
    *,
    file: Path,
    check: bool,
    out: Path | None,
    overwrite: bool,
    start_s: float,
    seconds: float,
    view_at: str | None,
) -> None:
    """Show a recording on a page, draw it, or check it against the controller."""
    if check:
        _print_replay_check(file)
    if out:
        from ...host.visualisation.gif_export import export_images

        export_images(Timeline(file), out, start_s, seconds, overwrite)
        print(f"Wrote {out}")
    if not check and not out:
        from ..web.server import serve_until_stopped
        from ..web.views.replay_view import ReplayView

        serve_until_stopped(view_at, ReplayView(Timeline(file)))
