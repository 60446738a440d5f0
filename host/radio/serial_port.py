"""A serial port or pyserial URL that never blocks, and is opened again after it is unplugged."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import serial

from ..errors import FieldsideError

_REOPEN_PERIOD_S = 0.5
_MAX_READ_BYTES = 4096
_WRITE_TIMEOUT_S = 0.05


def open_serial(url: str, baud: int) -> serial.SerialBase:
    """Open `url` with non-blocking reads and a write timeout."""
    # pyserial's RFC 2217 client rejects a write timeout, so its socket is given one below.
    is_rfc2217 = url.startswith("rfc2217")
    timeout_s = None if is_rfc2217 else _WRITE_TIMEOUT_S
    port = serial.serial_for_url(url, baud, timeout=0, write_timeout=timeout_s, exclusive=True)
    if connection := getattr(port, "_socket", None):
        # pyserial has no option for this, and Nagle's algorithm would delay small frames.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if is_rfc2217:
            connection.settimeout(_WRITE_TIMEOUT_S)
    return port


def _run_in_thread(callback: Callable[[], None]) -> None:
    threading.Thread(target=callback, daemon=True).start()


class SerialPort:
    """Closing and reopening can each take seconds, so `run_in_background` does them."""

    def __init__(
        self,
        url: str,
        baud: int,
        opener: Callable[[str, int], serial.SerialBase] = open_serial,
        run_in_background: Callable[[Callable[[], None]], None] = _run_in_thread,
    ) -> None:
        self.url = url
        self._open_port = partial(opener, url, baud)
        self._run_in_background = run_in_background
        self._retry_at_s = 0.0
        self._is_reopening = False
        self._failed_port: serial.SerialBase | None = None
        try:
            self._serial: serial.SerialBase | None = self._open_port()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise FieldsideError(f"cannot open the radio {url}: {cause}") from None

    @property
    def is_open(self) -> bool:
        """Whether the port is open and has not failed."""
        return self._serial is not None

    def _reopen_port(self) -> None:
        failed_port, self._failed_port = self._failed_port, None
        if failed_port:
            with suppress(OSError):
                failed_port.close()
        with suppress(OSError):
            self._serial = self._open_port()
        self._is_reopening = False

    def read(self, now_s: float) -> bytes:
        """Return the bytes that have arrived. Start reopening a failed port if that is due."""
        if not self._is_reopening and self._serial is None and now_s >= self._retry_at_s:
            self._retry_at_s, self._is_reopening = now_s + _REOPEN_PERIOD_S, True
            self._run_in_background(self._reopen_port)
        try:
            return self._serial.read(_MAX_READ_BYTES) if self._serial else b""
        except OSError:
            self._failed_port, self._serial = self._serial, None
            return b""

    def write(self, data: bytes) -> None:
        """Write `data`, or drop it while the port is not open."""
        try:
            if self._serial:
                self._serial.write(data)
        except OSError:  # also a port that has stopped draining
            self._failed_port, self._serial = self._serial, None

    def close(self) -> None:
        """Close the port, ignoring errors."""
        for port in filter(None, (self._serial, self._failed_port)):
            with suppress(OSError):
                port.close()
        self._serial = self._failed_port = None
