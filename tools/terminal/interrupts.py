"""Turns stop signals into one KeyboardInterrupt, for commands that also wait at prompts."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def interrupt_on_stop_signals() -> Iterator[None]:
    """Raise on the first SIGINT, SIGTERM or SIGHUP only, so that none can abort the final halts."""
    numbers = [signal.SIGINT, signal.SIGTERM, *([] if sys.platform == "win32" else [signal.SIGHUP])]

    def raise_interrupt(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    with ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, raise_interrupt))
        yield
