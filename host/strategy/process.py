"""The host's end of a strategy's process. Only `wait_until_loaded` and `close` block."""

import logging
import os
import pickle
import queue
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ..errors import FieldsideError
from .locations import format_location
from .messages import Reply
from .script import Script
from .state import State

logger = logging.getLogger(__name__)

_POLL_PERIOD_S = 0.05
_MAX_LINE_BYTES = 2000
_DUMP_FRAME_PATTERN = re.compile(r'File "(.*)", line (\d+)')
_DUMP_ESCAPE_PATTERN = re.compile(r"\\(x[89a-f][0-9a-f]|u[0-9a-f]{4}|U[0-9a-f]{8})")


class StrategyProcess:
    """Runs `script` in a new interpreter, and logs what it prints."""

    def __init__(self, script: Script, role_names: Sequence[str]) -> None:
        self.name, self._script, self._role_names = script.name, script, role_names
        descriptor, self._dump_path = tempfile.mkstemp(prefix="fieldside-strategy-")
        os.close(descriptor)
        self._replies: queue.SimpleQueue[tuple[Reply, Any]] = queue.SimpleQueue()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            start_new_session=True,  # the terminal's signals are for the host
        )
        self._output_thread = threading.Thread(
            target=self._log_output, args=[self._process.stderr], daemon=True
        )
        self._output_thread.start()
        threading.Thread(
            target=self._read_replies, args=[self._process.stdout], daemon=True
        ).start()

    def _log_output(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(_MAX_LINE_BYTES):
                logger.info("%s: %s", self.name, line.decode(errors="replace").rstrip())

    def _read_replies(self, stream: IO[bytes]) -> None:
        with stream, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(stream))
        self._replies.put((Reply.ERROR, self._describe_exit(self._process.wait())))

    def _describe_exit(self, exit_code: int) -> str:
        """Name the cause, and the line if faulthandler wrote a traceback."""
        dump = ""
        with suppress(OSError):  # `close` deletes it
            dump = Path(self._dump_path).read_text("ascii", "replace")
        dump = _DUMP_ESCAPE_PATTERN.sub(lambda match: chr(int(match[1][1:], 16)), dump)
        main_stack = dump.rpartition("(most recent call first)")[2]
        frames = [(name, int(line)) for name, line in _DUMP_FRAME_PATTERN.findall(main_stack)]
        location = format_location(self.name, self._script.path, frames)
        if timeout := re.match(r"Timeout \((.*)\)", dump):
            return f"{location}: the strategy hung here, and was ended after {timeout[1]}"
        cause = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
        return f"{location}: the strategy's process ended with {cause}"

    def _send_message(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # `_read_replies` reports the exit
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def wait_until_loaded(self, should_stop: Callable[[], bool]) -> None:
        """Run the script's top level, with its imports. Raise FieldsideError if it fails."""
        self._send_message((self._script, tuple(self._role_names), self._dump_path))
        while not self.receive_reply(_POLL_PERIOD_S):
            if should_stop():
                raise FieldsideError(f"interrupted while loading {self.name}")

    def send_state(self, state: State, timeout_s: float) -> None:
        """Start a call of `play`. With one call at a time, the pipe never fills."""
        self._send_message((state, timeout_s))

    def receive_reply(self, timeout_s: float = 0) -> tuple[Reply, Any] | None:
        """Return the next message, or None. Raise FieldsideError if the strategy has failed."""
        try:
            kind, value = self._replies.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if kind is Reply.ERROR:
            raise FieldsideError(value)
        return kind, value

    def close(self) -> None:
        """End the process, and log its remaining output."""
        self._process.kill()
        self._process.wait()
        self._output_thread.join(1)  # a process that the strategy started may hold the pipe open
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(OSError):
            Path(self._dump_path).unlink()
