"""Runs robot 0's firmware loop in a thread, on the pins of the host's Raspberry Pi."""

import threading
from collections import deque
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

from ...robot.board.main_loop import MainLoop
from ...robot.board.wiring import Wiring
from ...robot.firmware import run_step
from ..errors import FieldsideError, require_extra
from ..firmware.bundle import FirmwareConfig

_MAX_QUEUED_PACKETS = 4


class LocalRobot:
    """Also acts as the loop's radio. If the host hangs, packets cease and the motors stop."""

    def __init__(self, config: FirmwareConfig) -> None:
        with require_extra("gpiozero", "pi"):
            from gpiozero import GPIOZeroError

            from ...robot.board.raspberry_pi import RaspberryPi

        self._packets: deque[bytes] = deque(maxlen=_MAX_QUEUED_PACKETS)
        self._replies: deque[bytes] = deque()
        self._is_closing = False
        firmware = config.create_firmware()
        core: Any = SimpleNamespace(
            **vars(firmware), run_step=partial(run_step, firmware, config.playbook)
        )
        wiring = Wiring(**config.get_wiring_fields())
        try:
            loop = MainLoop(core, RaspberryPi(wiring), self, wiring)
        except GPIOZeroError as error:
            raise FieldsideError(f"cannot drive this computer's pins: {error}") from None
        self._thread = threading.Thread(target=self._run_loop, args=[loop], daemon=True)
        self._thread.start()

    def _run_loop(self, loop: MainLoop) -> None:
        with suppress(SystemExit):
            loop.run_forever()

    def queue_packet(self, packet: bytes) -> None:
        """Queue `packet` for the robot, dropping the oldest if the queue is full."""
        self._packets.append(packet)

    def pop_reply(self) -> bytes:
        """Return the robot's oldest unread status frame, or no bytes."""
        return self._replies.popleft() if self._replies else b""

    def read_into(self, inbox: bytearray) -> int:
        """Copy the next packet into `inbox` and return its length. The loop calls this."""
        if self._is_closing:
            raise SystemExit  # through the loop, which releases the pins on exit
        packet = self._packets.popleft() if self._packets else b""
        inbox[: len(packet)] = packet
        return len(packet)

    def send(self, frame: bytearray) -> None:
        """Queue a status frame for the host. The loop calls this."""
        self._replies.append(bytes(frame))

    def close(self) -> None:
        """Stop the loop and release the pins."""
        self._is_closing = True
        self._thread.join()
