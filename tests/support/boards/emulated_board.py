"""A MicroPython process that behaves as a board, with ptys for its USB port and its radio."""

import os
import select
import subprocess
import time
import tty
from contextlib import contextmanager
from pathlib import Path

from fieldside.robot.protocol.frame import FRAME_BYTES, STATUS
from fieldside.sim.hardware_in_loop.micropython_runtime import get_desktop_interpreter
from fieldside.sim.hardware_in_loop.repl_client import ON_BOARD_DIRECTORY
from support.boards.firmware import parse_status


def wait_until(condition, timeout_s=30):
    """Return `condition()` once it is true, polling for up to `timeout_s`."""
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f"condition still false after {timeout_s} s"
        time.sleep(0.02)
    return result


@contextmanager
def open_raw_pty():
    """Yield the master and slave descriptors of a pty in raw mode."""
    master, slave = os.openpty()
    tty.setraw(slave)
    try:
        yield master, slave
    finally:
        os.close(master)
        os.close(slave)


def poll_status(radio, host, **header):
    """Send one frame that polls robot 0. Return its status, or None."""
    os.write(
        radio, host.build_session_frame() + host.build_wheels_frame(600, -600, poll_id=0, **header)
    )
    reply = b""
    while select.select([radio], [], [], 0.03)[0]:
        reply += os.read(radio, 1024)
    return (
        parse_status(reply[-FRAME_BYTES[STATUS] :]) if len(reply) >= FRAME_BYTES[STATUS] else None
    )


class EmulatedBoard:
    """The files, event log and ports of a running emulated board."""

    def __init__(self, directory, usb, radio):
        self.files = directory / "flash"
        self.files.mkdir(exist_ok=True)
        self.log = directory / "events"
        self.log.touch()
        self.usb, self.port, self.radio = usb, os.ttyname(usb), radio

    def read_events(self):
        """Return the lines of the event log."""
        return self.log.read_text().splitlines()


@contextmanager
def start_emulated_board(directory, interpreter=None, heap_size="2M"):
    """Yield a board whose flash and event log are in `directory`."""
    interpreter = interpreter or get_desktop_interpreter()
    with open_raw_pty() as (board_end, usb), open_raw_pty() as (radio, uart):
        board = EmulatedBoard(directory, usb, radio)
        script = Path(__file__).with_name("emulated_board_main.py")
        arguments = [
            "-X",
            f"heapsize={heap_size}",
            script,
            ON_BOARD_DIRECTORY,
            os.ttyname(uart),
            board.log,
        ]
        with subprocess.Popen(
            [*interpreter.command, *arguments], cwd=board.files, stdin=board_end, stdout=board_end
        ) as process:
            try:
                yield board
            finally:
                process.kill()
