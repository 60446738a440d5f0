"""The main module of a strategy's own process. Pickles arrive on stdin, and leave on stdout."""

import faulthandler
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import IO, Any

from ..errors import FieldsideError
from .locations import format_location
from .messages import LATE_S, Reply
from .script import Script, Strategy
from .state import State

_LOAD_TIMEOUT_S = 600


class _Worker:
    """Runs the strategy on the main thread, which some libraries require."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes], script: Script) -> None:
        self._requests, self._replies, self._script = requests, replies, script
        self._calls: queue.SimpleQueue[tuple[State, float]] = queue.SimpleQueue()
        self._has_returned = threading.Event()
        self._send_lock = threading.Lock()

    def send_reply(self, kind: Reply, value: Any = None) -> None:
        """Write one message to the host."""
        with self._send_lock:
            pickle.dump((kind, value), self._replies)
            self._replies.flush()

    def supervise_calls(self) -> None:
        """Queue each request, and report where a late call is. Exit when the host does."""
        try:
            while True:
                request = pickle.load(self._requests)
                self._has_returned.clear()
                self._calls.put(request)
                if not self._has_returned.wait(0.9 * LATE_S):
                    frame = sys._current_frames()[threading.main_thread().ident or 0]
                    frames = [(f.f_code.co_filename, n) for f, n in traceback.walk_stack(frame)]
                    script = self._script
                    self.send_reply(Reply.LATE, format_location(script.name, script.path, frames))
        finally:
            os._exit(0)

    def run_calls(self, role_names: tuple[str, ...], dump_file: IO[str]) -> None:
        """Load the strategy and answer requests, until it fails."""
        # faulthandler's timer needs no GIL, so it also ends a hang inside a C library.
        faulthandler.dump_traceback_later(_LOAD_TIMEOUT_S, exit=True, file=dump_file)
        strategy = Strategy(self._script, role_names)
        faulthandler.cancel_dump_traceback_later()
        self.send_reply(Reply.LOADED)
        with strategy.expose_modules():  # also between calls, for the strategy's own threads
            while True:
                state, timeout_s = self._calls.get()
                faulthandler.dump_traceback_later(timeout_s, exit=True, file=dump_file)
                commands = strategy.compute_commands(state)
                faulthandler.cancel_dump_traceback_later()
                self._has_returned.set()
                self.send_reply(Reply.COMMANDS, commands)


def main() -> None:
    """Serve the host. What the strategy prints goes to stderr, and its stdin is empty."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the host
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    script, role_names, dump_path = pickle.load(requests)
    sys.argv = [script.name]
    worker = _Worker(requests, replies, script)
    threading.Thread(target=worker.supervise_calls, daemon=True).start()
    with Path(dump_path).open("w") as dump_file:
        faulthandler.enable(dump_file, all_threads=False, c_stack=False)
        try:
            worker.run_calls(role_names, dump_file)
        except FieldsideError as error:
            worker.send_reply(Reply.ERROR, str(error))
            os._exit(1)


if __name__ == "__main__":
    main()
