"""Runs the flashed main loop once for each simulator tick, with `machine` faked."""

import binascii
import gc
import json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Module:
    pass


class Lockstep:
    def __init__(self, machine_source: str) -> None:
        """Reload the firmware, and print its build identity and wiring."""
        for name in list(sys.modules):
            if name.split(".")[0] == "robot":
                del sys.modules[name]
        gc.collect()
        self._machine_scope: dict[str, Any] = {}
        exec(machine_source, self._machine_scope)
        machine: Any = _Module()
        for name, value in self._machine_scope.items():
            setattr(machine, name, value)
        sys.modules["machine"] = machine
        from robot import core, wired
        from robot.board.main_loop import MainLoop
        from robot.board.microcontroller import Microcontroller, Uart

        wiring = wired.wiring
        self._loop = MainLoop(core, Microcontroller(wiring), Uart(wiring, len(core.inbox)), wiring)
        self._pins = wiring.output_pins
        print(json.dumps([wired.built_for, wiring.__dict__]))

    def run_step(self, now_ms: int, received: str) -> None:
        """Run the loop on the hex bytes `received`. Print the pin levels and the reply."""
        uart = self._machine_scope["UART"]
        uart.received, uart.sent = binascii.unhexlify(received), b""
        self._loop.run_once(now_ms)
        levels = [self._machine_scope["levels"][pin] for pin in self._pins]
        print(json.dumps([levels, binascii.hexlify(uart.sent).decode()]))
