"""A client for a MicroPython's raw REPL: a real board's, or that of a process on this machine."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import serial

from ...host.errors import FieldsideError
from ...host.firmware.bundle import Bundle, write_bundle

ON_BOARD_DIRECTORY = Path(__file__).with_name("on_board")
_TIMEOUT_S = 5
_BURST_BYTES = 256  # the size of a board's input buffer
_MAX_ATTEMPTS = 4


class Repl:
    def __init__(self, port: serial.SerialBase, name: str) -> None:
        self._port = port
        self.name = name

    def _read_until(self, terminator: bytes) -> bytes:
        data: bytes = self._port.read_until(terminator)
        if not data.endswith(terminator):
            raise FieldsideError(f"no MicroPython REPL responds on {self.name}")
        return data.removesuffix(terminator)

    def enter_raw_mode(self) -> None:
        """Interrupt the running program, and reset without starting main.py."""
        self._port.write(b"\r\x03\r\x01")
        self._read_until(b"CTRL-B to exit\r\n>")
        self._port.write(b"\x04")
        self._read_until(b"soft reboot\r\nraw REPL; CTRL-B to exit\r\n>")

    def send(self, source: str) -> None:
        """Start executing `source`, without waiting for its result."""
        data = source.encode() + b"\x04"
        for offset in range(0, len(data), _BURST_BYTES):
            time.sleep(0.01 if offset else 0)
            self._port.write(data[offset : offset + _BURST_BYTES])

    def read_result(self) -> Any:
        """Wait for the source to finish, and return the JSON that it printed, or None."""
        output = self._read_until(b"\x04").removeprefix(b"OK")
        if error := self._read_until(b"\x04>").decode(errors="replace").strip():
            raise FieldsideError(f"{self.name} raised {error.splitlines()[-1]}")
        return json.loads(output or "null")


@contextmanager
def open_board_repl(url: str) -> Iterator[Repl]:
    """Open the raw REPL of the board at `url`, retrying while it resets."""
    for retries_left in reversed(range(_MAX_ATTEMPTS)):
        with ExitStack() as stack:
            try:
                port = serial.serial_for_url(url, 115_200, timeout=2, exclusive=True)
                repl = Repl(stack.enter_context(port), url)
                repl.enter_raw_mode()
            except OSError, FieldsideError:
                # A robot that has been playing resets when it is interrupted.
                if not retries_left:
                    raise
                time.sleep(1)
                continue
            port.timeout = _TIMEOUT_S
            yield repl
            return


@contextmanager
def open_process_repl(bundle: Bundle, command: Sequence[str], name: str) -> Iterator[Repl]:
    """Start MicroPython on `bundle`'s files, and open its REPL over a loopback socket."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_bundle(bundle, directory)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url = f"socket://127.0.0.1:{listener.getsockname()[1]}"
            port = stack.enter_context(serial.serial_for_url(url, timeout=_TIMEOUT_S))
            connection, _ = listener.accept()
        with connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            arguments = [*command, str(ON_BOARD_DIRECTORY / "raw_repl.py")]
            process = subprocess.Popen(
                arguments, cwd=directory, stdin=connection.fileno(), stdout=connection.fileno()
            )
        stack.callback(process.wait)
        stack.callback(process.kill)
        repl = Repl(port, name)
        repl.enter_raw_mode()
        yield repl
