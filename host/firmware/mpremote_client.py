"""Runs mpremote, and converts its failures to errors that state a remedy."""

import re
import subprocess
import sys
import time
from pathlib import Path

from ..errors import FieldsideError
from .serial_diagnosis import diagnose_open_failure

_COPY_TIMEOUT_S = 300
_REPLY_TIMEOUT_S = 12
_RESET_TIMEOUT_S = 6  # for a board to reset and its port to reappear
_SHORTCUTS = {"a": "/dev/ttyACM", "u": "/dev/ttyUSB", "c": "COM"}


class BoardError(FieldsideError):
    """Code on the board raised an exception, or the connection failed."""


class _PortOpenError(FieldsideError):
    """mpremote could not open the serial port."""


def run_mpremote(
    port: str, *commands: str, directory: Path | None = None, timeout_s: float = _COPY_TIMEOUT_S
) -> str:
    """Run mpremote's `commands` on `port` from `directory`, and return their output."""
    if shortcut := re.fullmatch(r"([auc])(\d+)", port):
        port = _SHORTCUTS[shortcut[1]] + shortcut[2]
    elif Path(port).exists():
        port = str(Path(port).absolute())
    arguments = [sys.executable, "-m", "mpremote", "connect", port, *commands]
    timeout_error = BoardError(
        f"no MicroPython answers on {port}; check the port, or install MicroPython on the board"
    )
    try:
        result = subprocess.run(
            arguments,
            cwd=directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired:
        raise timeout_error from None
    if not result.returncode:
        return result.stdout
    output = result.stdout + result.stderr
    if re.search("failed to access|no device", output):
        raise _PortOpenError(diagnose_open_failure(port))
    if "could not enter raw repl" in output:
        raise timeout_error
    raise BoardError(output.strip().rpartition("\n")[2])


def run_with_retry(port: str, *commands: str) -> str:
    """Run `commands`, and retry once, because an armed robot resets when it is interrupted."""
    try:
        return run_mpremote(port, *commands, timeout_s=_REPLY_TIMEOUT_S)
    except BoardError:
        deadline_s = time.monotonic() + _RESET_TIMEOUT_S
    while True:
        time.sleep(1)
        try:
            return run_mpremote(port, *commands, timeout_s=_REPLY_TIMEOUT_S)
        except _PortOpenError:
            if time.monotonic() > deadline_s:
                raise
