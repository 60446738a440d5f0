"""The leagues' UDP streams, by multicast on a chosen interface or by unicast."""

import ipaddress
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from ..errors import FieldsideError

VISION_DEFAULTS = {"ssl": "224.5.23.2:10006", "vss": "224.5.23.2:10015", "fira": "224.0.0.1:10002"}
REFEREE_DEFAULTS = {"vss": "224.5.23.2:10003", "ssl": "224.5.23.1:10003"}
ANY_INTERFACE = "0.0.0.0"
_MAX_BURST_DATAGRAMS = 1024  # so that a flood cannot starve the rest of the loop


class Address(NamedTuple):
    """A protocol's name and its UDP endpoint."""

    protocol: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.protocol}://{self.host}:{self.port}"

    @property
    def is_multicast(self) -> bool:
        """Whether `host` is a multicast group."""
        return ipaddress.ip_address(self.host).is_multicast


def parse_address(url: str, defaults: Mapping[str, str]) -> Address:
    """Parse `url`. A missing host or port comes from `defaults`, which is keyed by protocol."""
    try:
        parts = urlsplit(url)
        default = urlsplit(f"//{defaults[parts.scheme]}")
        host = socket.gethostbyname(parts.hostname or str(default.hostname))
        return Address(parts.scheme, host, parts.port or int(default.port or 0))
    except KeyError, ValueError, OSError:
        forms = " or ".join(f"{protocol}://HOST:PORT" for protocol in defaults)
        raise FieldsideError(f"cannot use the address {url!r}; expected {forms}") from None


class Listener(socket.socket):
    """A non-blocking socket that receives from `address`."""

    def __init__(self, address: Address, interface: str = ANY_INTERFACE) -> None:
        super().__init__(socket.AF_INET, socket.SOCK_DGRAM)
        self.address, self._interface = address, interface
        self.setblocking(False)
        try:
            self._bind_socket()
        except OSError as error:
            self.close()
            raise FieldsideError(f"cannot listen on {self}: {error.strerror}") from None

    def _bind_socket(self) -> None:
        _, host, port = self.address
        if not self.address.is_multicast:
            self.bind((host, port))
            return
        self.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # Binding to the group separates the two referees on one port. Windows forbids it.
        self.bind(("" if sys.platform == "win32" else host, port))
        membership = socket.inet_aton(host) + socket.inet_aton(self._interface)
        self.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)

    def __str__(self) -> str:
        if not self.address.is_multicast:
            return f"{self.address} (unicast)"
        if self._interface == ANY_INTERFACE:
            return f"{self.address} (multicast on the default interface; see --interface)"
        return f"{self.address} (multicast on interface {self._interface})"

    def receive_pending(self) -> Iterator[bytes]:
        """Yield the queued datagrams without blocking."""
        with suppress(BlockingIOError):
            for _ in range(_MAX_BURST_DATAGRAMS):
                yield self.recv(65535)


class Sender:
    """A socket that sends to `address`."""

    def __init__(self, address: Address, interface: str = ANY_INTERFACE) -> None:
        self.address = address
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        if address.is_multicast:
            interface_address = socket.inet_aton(interface)
            self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, interface_address)

    def send(self, data: bytes) -> None:
        """Send one datagram, or raise FieldsideError."""
        try:
            self._socket.sendto(data, self.address[1:])
        except OSError as error:
            raise FieldsideError(f"cannot send to {self.address}: {error.strerror}") from None

    def close(self) -> None:
        """Close the socket."""
        self._socket.close()
