"""Runs a club's hook in a child process, so that no hang or crash in it can delay a stop."""

import multiprocessing
import os
import runpy
import signal
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import FieldsideError

REPLY_TIMEOUT_S = 0.1
_HANG_TIMEOUT_S = 3.0
_LOAD_TIMEOUT_S = 30.0
_FUNCTION_NAME = "encode_packet"


class DutyCommand(NamedTuple):
    """One robot's motor outputs, from -1 to 1, after its cap, calibration, reversals and swap."""

    robot_id: int
    left_duty: float = 0.0
    right_duty: float = 0.0
    kick: bool = False


def _describe_exception(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    line_numbers = [frame.lineno for frame in frames if frame.filename == str(path)]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename == str(path):
        line_numbers, message = [error.lineno], error.msg
    location = f"{path}, line {line_numbers[-1]}" if line_numbers else path
    return f"{location}: {type(error).__name__}: {message}"


def _validate_packets(result: Any) -> list[bytes]:
    packets = result if isinstance(result, list) else [result]
    if not packets or not all(isinstance(item, bytes | bytearray) and item for item in packets):
        raise TypeError(
            f"{_FUNCTION_NAME} must return non-empty bytes or a list of them, got {result!r:.60}"
        )
    return list(map(bytes, packets))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _serve_requests(path: Path, connection: Connection) -> None:
    """Reply to each request with a list of packets, or finally with an error message."""
    # A signal to the whole process group must leave the hook able to encode the final zeros.
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    sys.path.insert(0, str(path.resolve().parent))
    try:
        encode_packet = runpy.run_path(str(path)).get(_FUNCTION_NAME)
        if not callable(encode_packet):
            raise NameError(f"a hook must define {_FUNCTION_NAME}(commands)")
        while True:
            connection.send(_validate_packets(encode_packet(connection.recv())))
    except BaseException as error:
        if (parent := multiprocessing.parent_process()) and parent.is_alive():
            connection.send(_describe_exception(error, path))
            parent.join()  # an exit could fail the parent's first request, and hide the message


class HookProcess:
    """The `encode_packet` function of the Python file at `path`."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise FieldsideError(f"--protocol must be text or a Python file, got {str(path)!r}")
        self._path = path
        self._is_loaded = False
        self._requested_at_s: float | None = None  # of the request that has no reply yet
        context = multiprocessing.get_context("spawn")
        self._connection, child_connection = context.Pipe()
        self._process = context.Process(target=_serve_requests, args=(path, child_connection))
        self._process.start()
        child_connection.close()

    def _receive_reply(self, timeout_s: float) -> list[bytes] | None:
        assert self._requested_at_s is not None
        if not self._connection.poll(timeout_s):
            elapsed_s = time.monotonic() - self._requested_at_s
            if elapsed_s > _HANG_TIMEOUT_S:
                raise FieldsideError(f"{self._path} has not returned for {elapsed_s:.0f} s")
            return None
        reply: list[bytes] | str = self._connection.recv()
        if isinstance(reply, str):
            raise FieldsideError(reply)
        self._requested_at_s, self._is_loaded = None, True
        return reply

    def encode_packets(self, commands: Sequence[DutyCommand]) -> list[bytes] | None:
        """Return the hook's packets, or None if it is late. Raise FieldsideError if it fails."""
        try:
            # A late reply encodes outdated commands, so it is discarded.
            if self._requested_at_s is not None and self._receive_reply(0) is None:
                return None
            self._requested_at_s = time.monotonic()
            self._connection.send(list(commands))
            return self._receive_reply(REPLY_TIMEOUT_S if self._is_loaded else _LOAD_TIMEOUT_S)
        except EOFError, OSError:
            raise FieldsideError(f"the process of {self._path} has exited") from None

    def close(self) -> None:
        """Kill the process."""
        self._process.kill()
        self._process.join()
        self._connection.close()
