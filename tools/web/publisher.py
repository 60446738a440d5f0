"""Publishes a live view. Its server is a separate process, so no browser can delay the host."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from ...host.specs import Setup
from ...host.teams.team import Team
from .access_control import Endpoint, open_endpoint
from .backend import Backend, build_hello_message

_STATE_PERIOD_S = 0.03
_HOST_TIMEOUT_S = 1.0


class _Relay(Backend):
    """Runs in the server's process, and forwards messages to pages and commands to the host."""

    def __init__(self, pipe: Any) -> None:
        _, (setup, teams) = pipe.recv()
        super().__init__(setup, teams)
        self._pipe = pipe
        self._received_at_s = time.monotonic()
        self.receiver_thread = threading.Thread(target=self._receive_messages, daemon=True)
        self.receiver_thread.start()

    def _receive_messages(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                message_type, payload = self._pipe.recv()
                self._received_at_s = time.monotonic()
                if message_type == "teams":
                    self.setup, self.teams = payload
                else:
                    self.latest_messages[message_type] = payload

    @property
    def is_alive(self) -> bool:
        """Whether the host has sent a message recently."""
        return time.monotonic() - self._received_at_s < _HOST_TIMEOUT_S

    def handle_command(self, name: str, payload: Any) -> None:
        """Forward a command to the host."""
        with suppress(OSError):
            self._pipe.send((name, payload))


def _run_server(endpoint: Endpoint, pipe: Any) -> None:
    from .server import serve_page

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it exits when the host does
    if hasattr(os, "nice"):
        os.nice(10)
    with suppress(EOFError):
        relay = _Relay(pipe)
        serve_page(endpoint, relay, lambda: not relay.receiver_thread.is_alive())


class Publisher:
    """The host's end of the pipe. No method blocks: a newer message replaces an unsent one."""

    def __init__(self, pipe: Any) -> None:
        self._pipe = pipe
        self._pending_messages: dict[str, Any] = {}
        self._has_pending = threading.Event()
        self._due_at_s = 0.0
        threading.Thread(target=self._send_pending, daemon=True).start()

    def _send_pending(self) -> None:
        with suppress(OSError):
            while self._has_pending.wait():
                self._has_pending.clear()
                for message_type in list(self._pending_messages):
                    self._pipe.send((message_type, self._pending_messages.pop(message_type)))

    def publish(self, message_type: str, payload: Any) -> None:
        """Queue `payload` for every page."""
        self._pending_messages[message_type] = payload
        self._has_pending.set()

    def publish_hello(
        self, setup: Setup, names: Sequence[str], teams: Sequence[Team | None], *commands: str
    ) -> None:
        """Publish the setup, the sides and the available `commands`."""
        self.update_teams(setup, teams)
        self.publish("hello", build_hello_message("live", setup, names, teams, *commands))

    def update_teams(self, setup: Setup, teams: Sequence[Team | None]) -> None:
        """Send the teams, without their training state, for potential field requests."""
        stripped_teams = [team and team.strip_training_state() for team in teams]
        self.publish("teams", (setup, stripped_teams))

    def try_start_update(self) -> bool:
        """Return whether a state message is due, and if so start the next period."""
        now_s = time.monotonic()
        if now_s < self._due_at_s:
            return False
        self._due_at_s = now_s + _STATE_PERIOD_S
        return True

    def receive_commands(self) -> Iterator[tuple[str, Any]]:
        """Yield each pending (name, payload) from the pages."""
        with suppress(EOFError, OSError):
            while self._pipe.poll():
                yield self._pipe.recv()


@contextmanager
def open_publisher(is_enabled: bool, address: str | None) -> Iterator[Publisher | None]:
    """Run the page's server for the duration of the block.

    Yield None if it is not enabled and `address` is not given.
    """
    if not is_enabled and not address:
        yield None
        return
    endpoint, context = open_endpoint(address), multiprocessing.get_context("spawn")
    host_pipe, server_pipe = context.Pipe()
    server = context.Process(target=_run_server, args=(endpoint, server_pipe), daemon=True)
    with endpoint.listener, server_pipe:
        server.start()
    endpoint.announce_url()
    try:
        yield Publisher(host_pipe)
    finally:
        server.kill()
        server.join()
