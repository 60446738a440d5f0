"""Runs on MicroPython as a whole board: it boots main.py, takes Ctrl-C and serves the raw REPL.

Arguments: the fake modules' directory, a terminal to use as the radio, and the event log's path.
"""

import os
import select
import sys
import time

sys.path[:] = ["", sys.argv[1], ".frozen"]
import machine  # noqa: E402
import raw_repl  # noqa: E402

radio = open(sys.argv[2], "r+b")
events = open(sys.argv[3], "a")
pollers = {}
watchdogs = []
interrupt_character = [3]


class ResetError(BaseException):
    pass


def log_event(*values):
    print(*values, file=events)
    events.flush()


def has_input(stream):
    if stream not in pollers:
        pollers[stream] = select.poll()
        pollers[stream].register(stream, select.POLLIN)
    return pollers[stream].poll(0)


def wrap_with_logging(kind, method, pin_field):
    def call_with_logging(self, level):
        log_event(kind, getattr(self, pin_field), level)
        method(self, level)

    return call_with_logging


class WDT:
    def __init__(self, timeout):
        watchdogs.append(self)
        self.timeout_ms = timeout
        log_event("watchdog", timeout)

    def feed(self):
        check_interrupt()


def check_interrupt():
    while interrupt_character[0] == 3 and has_input(sys.stdin):
        if sys.stdin.buffer.read(1) == b"\x03":
            raise KeyboardInterrupt


def wait_for_interrupt():
    """As on rp2 before MicroPython 1.24: return only after an interrupt."""
    while not has_input(radio) and not has_input(sys.stdin):
        time.sleep_ms(1)
    sleep_ms(0)


def sleep_ms(duration_ms):
    time.sleep_ms(duration_ms)
    while has_input(radio) and len(machine.UART.received) < 500:
        machine.UART.received += radio.read(1)
    check_interrupt()
    if "inject-fault" in os.listdir(".."):
        os.remove("../inject-fault")
        raise OSError("injected fault")


class FakeTime:
    ticks_ms, ticks_us, sleep_ms = time.ticks_ms, time.ticks_us, sleep_ms


class FakeMicropython:
    @staticmethod
    def kbd_intr(character):
        interrupt_character[0] = character


def raise_reset():
    raise ResetError


machine.Pin.value = wrap_with_logging("pin", machine.Pin.value, "number")
machine.PWM.duty_u16 = wrap_with_logging("pwm", machine.PWM.duty_u16, "_number")
machine.UART.write = lambda _, data: radio.write(data)
machine.WDT, machine.idle, machine.reset = WDT, wait_for_interrupt, raise_reset
sys.modules.update(time=FakeTime, micropython=FakeMicropython)

while True:
    log_event("boot")
    raw_repl.unload_firmware()
    watchdogs.clear()
    interrupt_character[0] = 3
    try:
        try:
            with open("main.py") as main:
                exec(main.read(), {"__name__": "__main__"})
        except (Exception, KeyboardInterrupt) as error:
            log_event("ended", repr(error))
        log_event("prompt", "armed" if watchdogs else "unarmed")
        raw_repl.serve_repl()
        break
    except ResetError:
        pass
