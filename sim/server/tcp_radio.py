"""The robots' end of a simulated radio, over TCP."""

import socket
from contextlib import suppress

from ...host.errors import FieldsideError
from ...host.league.udp import parse_address


class TcpRadio:
    """It has a serial port's interface, and keeps only the latest host's connection."""

    def __init__(self, url: str) -> None:
        address = parse_address(url, {"socket": "127.0.0.1:20020"})
        try:
            self._listener = socket.create_server(address[1:])
        except OSError as error:
            raise FieldsideError(f"cannot listen on {address}: {error.strerror}") from None
        self._listener.setblocking(False)
        self._connection: socket.socket | None = None

    def read(self, now_s: float) -> bytes:
        """Accept any new connection, and return the bytes that have arrived."""
        with suppress(BlockingIOError):
            connection, _ = self._listener.accept()
            self._close_connection()
            self._connection = connection
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            return self._connection.recv(65536) if self._connection else b""
        except OSError:
            return b""

    def write(self, data: bytes) -> None:
        """Send `data` to the host, if one is connected."""
        try:
            if self._connection:
                self._connection.send(data)
        except OSError:
            self._close_connection()

    def _close_connection(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def close(self) -> None:
        """Close the connection and the listening socket."""
        self._close_connection()
        self._listener.close()
