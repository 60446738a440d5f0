"""`fieldside doctor`: prints the diagnostic checks, and asks before any robot moves."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from ....host.diagnostics.runner import DiagnosticRunner, DoctorOptions, Report
from ....host.errors import FieldsideError
from ...terminal.interrupts import interrupt_on_stop_signals
from ..options import (
    FILE_PATH,
    RADIO_HELP,
    colour_option,
    config_option,
    interface_option,
    pitch_option,
    protocol_option,
    team_option,
)


def _confirm_drive(robot_ids: Sequence[int]) -> bool:
    question = f"Robots {list(robot_ids)} will move, one at a time. Is the pitch clear of hands?"
    return click.confirm(question)


@click.command("doctor")
@click.option("--vision", metavar="SOURCE", help="As for `track`.")
@click.option("--radio", metavar="URL", help=RADIO_HELP)
@protocol_option
@team_option
@colour_option
@click.option("--drive", is_flag=True, help="Also move each robot, measure it, and save that.")
@click.option(
    "--id", "robot_ids", type=click.IntRange(0, 4), multiple=True, help="Only this robot."
)
@click.option("--record", type=FILE_PATH, help="Write an MCAP recording of --drive.")
@pitch_option
@interface_option
@config_option
def run_command(**options: Any) -> None:
    """Check a real set-up step by step, and print what to change."""
    report = Report(partial(print, flush=True))
    runner = DiagnosticRunner(DoctorOptions(**options), report)
    with interrupt_on_stop_signals():
        runner.run_checks(_confirm_drive)
    if report.failure_count:
        raise FieldsideError(f"failed checks: {report.failure_count}")
