"""Background processes and loopback ports for end-to-end tests."""

import socket
import subprocess
from contextlib import contextmanager

from support.boards.emulated_board import wait_until
from support.cli import FIELDSIDE


def find_free_ports(count):
    """Return `count` free UDP ports, each with a free port above it for placements."""
    ports = []
    while len(ports) < count:
        with (
            socket.socket(type=socket.SOCK_DGRAM) as first_socket,
            socket.socket(type=socket.SOCK_DGRAM) as next_socket,
        ):
            first_socket.bind(("127.0.0.1", 0))
            port = first_socket.getsockname()[1]
            is_apart = all(abs(port - other) > 1 for other in ports)
            if is_apart and port < 65535 and _can_bind(next_socket, port + 1):
                ports.append(port)
    return ports


def _can_bind(probe, port):
    try:
        probe.bind(("127.0.0.1", port))
    except OSError:
        return False
    return True


@contextmanager
def open_udp_port():
    """Yield a bound loopback socket and its port."""
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(60)
        yield listener, listener.getsockname()[1]


@contextmanager
def start_process(directory, command_line, ready_text=None, command=FIELDSIDE, **options):
    """Run a command in the background, adding `read_output` and `wait_for_output` to it."""
    log = directory / f"{command_line.split()[0]}-{len(list(directory.glob('*.out')))}.out"
    with (
        log.open("w") as log_file,
        subprocess.Popen(
            [*command, *command_line.split()],
            cwd=directory,
            stdin=subprocess.PIPE,
            stdout=log_file,
            stderr=log_file,
            **options,
        ) as process,
    ):
        process.read_output = log.read_text

        def wait_for_output(text, timeout_s=120):
            wait_until(
                lambda: text in process.read_output() or process.poll() is not None, timeout_s
            )
            assert text in process.read_output()

        process.wait_for_output = wait_for_output
        try:
            if ready_text:
                wait_for_output(ready_text)
            yield process
        finally:
            process.kill()
