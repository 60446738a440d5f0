"""The operator's terminal: reads single keys, and prints the log and a status line."""

import logging
import os
import select
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from ...host.background_worker import BackgroundWorker
from ...host.errors import replace_unprintable

_NON_TERMINAL_PERIOD_S = 2.0


@contextmanager
def trap_stop_signals() -> Iterator[threading.Event]:
    """Yield an event that SIGINT, SIGTERM and SIGHUP set, so they cannot abort a save or a halt."""
    stop_event = threading.Event()
    signal_numbers = [signal.SIGINT, signal.SIGTERM]
    # Windows has no SIGHUP, and nohup ignores it.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal_numbers.append(signal.SIGHUP)
    previous_handlers = {
        signal_number: signal.signal(signal_number, lambda *_: stop_event.set())
        for signal_number in signal_numbers
    }
    try:
        yield stop_event
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)


if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def unbuffer_keyboard() -> Iterator[None]:
        """Deliver keys without waiting for Enter."""
        yield

    def read_keyboard() -> str:
        """Return pending keyboard input, without blocking."""
        return msvcrt.getwch() if msvcrt.kbhit() else ""

else:
    import termios
    import tty

    def _is_foreground() -> bool:
        """A background process that used the terminal would be suspended."""
        try:
            return os.tcgetpgrp(0) == os.getpgrp()
        except OSError:
            return True

    @contextmanager
    def unbuffer_keyboard() -> Iterator[None]:
        """Deliver keys without waiting for Enter."""
        if not os.isatty(0) or not _is_foreground():
            yield
            return
        previous_mode = termios.tcgetattr(0)
        tty.setcbreak(0)
        try:
            yield
        finally:
            termios.tcsetattr(0, termios.TCSADRAIN, previous_mode)

    def read_keyboard() -> str:
        """Return pending keyboard input, without blocking."""
        is_readable = select.select([0], [], [], 0)[0] and _is_foreground()
        return os.read(0, 64).decode("latin-1") if is_readable else ""


def _print_line(line: str, end: str) -> None:
    with suppress(OSError):  # a full log or a closed terminal must not end the match
        print(line, end=end, file=sys.stderr, flush=True)


class Console(logging.Handler):
    """Prints to stderr through `worker`, so a slow or paused terminal cannot block the caller."""

    def __init__(self, worker: BackgroundWorker) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
        self._worker = worker
        self._is_terminal = sys.stderr.isatty()
        self._printed_at_s = 0.0
        self._last_state = ""

    def _write_text(self, text: str, end: str) -> None:
        line = f"\r{text}\x1b[K" if self._is_terminal else text
        if not self._worker.is_full:  # a terminal that stays paused must not end the match
            self._worker.submit(partial(_print_line, line, end))

    def print_notice(self, notice: str) -> None:
        """Print `notice` on a line of its own."""
        self._write_text(replace_unprintable(notice), "\n")

    def print_status(self, status: str, now_s: float) -> None:
        """Overwrite the status line. Without a terminal, print on a state change or every 2 s."""
        state = status.partition("|")[0]
        if not self._worker.is_idle:
            return
        if self._is_terminal:
            self._write_text(
                replace_unprintable(status)[: shutil.get_terminal_size().columns - 1], ""
            )
        elif state != self._last_state or now_s - self._printed_at_s > _NON_TERMINAL_PERIOD_S:
            self._printed_at_s, self._last_state = now_s, state
            self.print_notice(status)

    def emit(self, record: logging.LogRecord) -> None:
        """Print `record` as a notice, with its time."""
        self.print_notice(self.format(record))


@contextmanager
def handle_logs(handler: logging.Handler) -> Iterator[None]:
    """Pass Fieldside's log records of level INFO and above to `handler`."""
    logger = logging.getLogger("fieldside")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def open_console() -> Iterator[Console]:
    """Yield a console that also prints the log. On exit, wait until all is printed."""
    with BackgroundWorker("the terminal") as worker, handle_logs(console := Console(worker)):
        yield console
