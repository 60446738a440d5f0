"""The page's listening socket, and which requests it accepts."""

import ipaddress
import os
import secrets
import socket
import sys
import webbrowser
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from ...host.errors import FieldsideError

_DEFAULT_PORT = 8642


class Endpoint(NamedTuple):
    """A listening socket with its access rules."""

    listener: socket.socket
    host_names: frozenset[str]  # IP addresses also pass: DNS rebinding cannot forge them
    token: str  # empty on loopback
    url: str

    def is_allowed_host(self, header: str) -> bool:
        """Return whether a request's Host `header` names this server."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
            return name in self.host_names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def is_valid_token(self, token: str) -> bool:
        """Return whether `token` grants access. On loopback, any token does."""
        return not self.token or secrets.compare_digest(
            token.encode(errors="replace"), self.token.encode()
        )

    def announce_url(self) -> None:
        """Print the URL, and open it in a browser in an interactive desktop session."""
        print(f"The page is at {self.url}", file=sys.stderr, flush=True)
        # With no desktop, a text browser would take over the terminal.
        has_desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if sys.stderr.isatty() and has_desktop and not self.token:
            webbrowser.open(self.url)


def open_endpoint(address: str | None) -> Endpoint:
    """Listen on `address`: HOST:PORT, HOST or :PORT.

    With no port, use the default port, or a free one if that is busy.
    """
    listener = None
    try:
        parts = urlsplit(f"//{address or ''}")
        host = parts.hostname or "127.0.0.1"
        if parts.port is None:
            with suppress(OSError):
                listener = socket.create_server((host, _DEFAULT_PORT))
        listener = listener or socket.create_server((host, parts.port or 0))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FieldsideError(f"the page cannot listen on {address}: {cause}") from None
    bound_address, port = listener.getsockname()
    machine_name = socket.gethostname().lower()
    if ipaddress.ip_address(bound_address).is_loopback:
        return Endpoint(listener, frozenset({"localhost", host}), "", f"http://{host}:{port}/")
    token = secrets.token_urlsafe(16)
    url_host = machine_name if ipaddress.ip_address(bound_address).is_unspecified else host
    host_names = frozenset({"localhost", host, machine_name, f"{machine_name}.local"})
    return Endpoint(listener, host_names, token, f"http://{url_host}:{port}/?token={token}")
