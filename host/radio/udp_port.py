"""A UDP destination with the interface of `SerialPort`."""

import socket

from ..errors import FieldsideError
from ..league.udp import parse_address


class UdpPort:
    """Sends to `udp://HOST:PORT`, which may be a broadcast address. A failure is not fatal."""

    def __init__(self, url: str) -> None:
        address = parse_address(url, {"udp": "127.0.0.1:0"})
        if not address.port:
            raise FieldsideError(f"the address {url!r} has no port; expected udp://HOST:PORT")
        self.url, self._endpoint = url, address[1:]
        self.is_open = True  # whether the last datagram was sent
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._socket.setblocking(False)

    def read(self, now_s: float) -> bytes:
        """Return no bytes, because replies are not used."""
        return b""

    def write(self, data: bytes) -> None:
        """Send `data` as one datagram, or drop it while the network is unavailable."""
        try:
            self._socket.sendto(data, self._endpoint)
            self.is_open = True
        except OSError:
            self.is_open = False

    def close(self) -> None:
        """Close the socket."""
        self._socket.close()
