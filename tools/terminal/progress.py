"""Runs a long computation with a progress bar, checkpoints and a clean stop on Ctrl-C."""

import sys
import time
from collections.abc import Callable, Iterable

import click
from tqdm import tqdm

from .console import trap_stop_signals

_LOG_INTERVAL_S = 10


def run_with_checkpoints(
    steps: Iterable[tuple[int, str]],
    description: str,
    total: int,
    unit: str,
    save_checkpoint: Callable[[], object],
    checkpoint_interval_s: float = 0,
) -> None:
    """Consume `steps`, each a count of `unit`s and a status. Ctrl-C stops after a step."""
    progress, saved_at_s = tqdm(desc=description, total=total, unit=unit), time.monotonic()
    if not sys.stderr.isatty():  # a log file keeps every redraw
        progress.mininterval = progress.maxinterval = _LOG_INTERVAL_S
    with trap_stop_signals() as stop_event, progress:
        for count, status in steps:
            progress.set_postfix_str(status, refresh=False)
            progress.update(count)
            if stop_event.is_set():
                break
            if time.monotonic() - saved_at_s >= checkpoint_interval_s:
                save_checkpoint()
                saved_at_s = time.monotonic()
        save_checkpoint()
    if stop_event.is_set():
        print("Saved. Run again to continue.")
        raise click.Abort
