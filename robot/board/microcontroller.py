"""The `Board` and `Radio` interfaces on MicroPython."""

import os
import select
import sys
import time

import machine
import micropython

from ..signals import PULSE_MASK
from .interfaces import CLOCK_MASK, TYPE_CHECKING, WATCHDOG_MS
from .main_loop import MainLoop
from .wiring import Wiring

if TYPE_CHECKING:
    from .interfaces import Core, Output, Radio, Signals

_FULL_U16 = 65534  # at 65535 the XRP Beta's motor sticks
_SKIP_START_PATH = "robot/stay-off"
_CTRL_C = 3


def _wrap_ticks(ticks: object) -> int:
    assert isinstance(ticks, int)  # the stubs hide this
    return ticks & CLOCK_MASK


class Microcontroller:
    """A `Board` on MicroPython's `machine` module."""

    def __init__(self, wiring: Wiring) -> None:
        self._pwm_hz = wiring.pwm_hz
        self._pins: list[int] = []
        self._pwms: list[machine.PWM] = []
        self.watchdog: machine.WDT | None = None
        pin = wiring.battery_pin
        self._battery = None if pin is None else machine.ADC(machine.Pin(pin))
        self._battery_full_scale_mv = wiring.battery_full_scale_mv
        self._console = select.poll()
        self._console.register(sys.stdin, select.POLLIN)
        self._console_byte = bytearray(1)

    def _open_low_output(self, pin: int) -> machine.Pin:
        self._pins.append(pin)
        return machine.Pin(pin, machine.Pin.OUT, value=0)

    def open_pwm_output(self, pin: int) -> "Output":
        """Configure `pin` for PWM at duty 0. Return a setter that takes 0 to 1000."""
        pwm = machine.PWM(self._open_low_output(pin), freq=self._pwm_hz, duty_u16=0)
        self._pwms.append(pwm)
        return lambda permille: pwm.duty_u16(permille * _FULL_U16 // 1000)

    def open_digital_output(self, pin: int) -> "Output":
        """Configure `pin` as a low output. Return a setter that takes 0 or 1."""
        return self._open_low_output(pin).value

    def release_outputs(self) -> None:
        """Set every output low. PWM outlives a soft reset, and `deinit` may leave a pin high."""
        try:
            for pwm in self._pwms:
                pwm.duty_u16(0)
        finally:
            for pin in self._pins:
                machine.Pin(pin, machine.Pin.OUT, value=0)

    def count_pulses(self, pin: int, signals: "Signals", index: int) -> None:
        """Increment `signals[index]` on each rising edge at `pin`."""

        def handle_pulse(_: machine.Pin) -> None:
            signals[index] = (signals[index] + 1) & PULSE_MASK

        machine.Pin(pin, machine.Pin.IN, machine.Pin.PULL_UP).irq(
            handle_pulse, machine.Pin.IRQ_RISING
        )

    def read_battery_mv(self) -> int:
        """Return the battery's voltage, or 0 with no battery pin."""
        level = self._battery.read_u16() >> 4 if self._battery else 0
        return (level * self._battery_full_scale_mv) >> 12

    def arm_watchdog(self) -> None:
        """Start the hardware watchdog, and disable the Ctrl-C interrupt."""
        # `sleep_briefly` now polls for Ctrl-C, so a second one cannot interrupt the shutdown.
        micropython.kbd_intr(-1)
        self.watchdog = machine.WDT(timeout=WATCHDOG_MS)

    def feed_watchdog(self) -> None:
        """Restart the watchdog's timeout, if it is armed."""
        if self.watchdog:
            self.watchdog.feed()

    def get_time_ms(self) -> int:
        """Return a monotonic time that wraps at CLOCK_MASK."""
        return _wrap_ticks(time.ticks_ms())

    def get_time_us(self) -> int:
        """Return a monotonic time that wraps at CLOCK_MASK."""
        return _wrap_ticks(time.ticks_us())

    def sleep_briefly(self) -> None:
        """Sleep for 1 ms. Once the watchdog is armed, raise KeyboardInterrupt on Ctrl-C."""
        # Before MicroPython 1.24, `machine.idle` on rp2 waits for an interrupt with no timeout.
        time.sleep_ms(1)
        if self.watchdog:
            for _ in self._console.ipoll(0):
                sys.stdin.buffer.readinto(self._console_byte)
                if self._console_byte[0] == _CTRL_C:
                    raise KeyboardInterrupt


class Uart:
    """A `Radio` on a UART."""

    def __init__(self, wiring: Wiring, buffer_bytes: int) -> None:
        tx, rx = machine.Pin(wiring.tx_pin), machine.Pin(wiring.rx_pin)
        self._uart = machine.UART(wiring.uart, wiring.baud, tx=tx, rx=rx, rxbuf=buffer_bytes)

    def read_into(self, inbox: bytearray) -> int:
        """Copy the pending bytes to `inbox`, and return their count."""
        pending_count = min(self._uart.any(), len(inbox))  # a larger read would block
        return self._uart.readinto(inbox, pending_count) or 0 if pending_count else 0

    def send(self, frame: bytearray) -> None:
        """Transmit `frame`."""
        self._uart.write(frame)


def open_radio(wiring: Wiring, buffer_bytes: int) -> "Radio":
    """Return the radio that `wiring` names."""
    if wiring.radio == "uart":
        return Uart(wiring, buffer_bytes)
    from .esp_now import EspNow

    return EspNow(wiring.wifi_channel)


def main(core: "Core", wiring: Wiring, dry_run: bool) -> None:
    """Run the main loop. With `dry_run`, start the peripherals, step once and return."""
    try:
        os.remove(_SKIP_START_PATH)
        if not dry_run:
            return
    except OSError:
        pass
    board = Microcontroller(wiring)
    try:
        loop = MainLoop(core, board, open_radio(wiring, len(core.inbox)), wiring)
        if dry_run:
            core.run_step(0, board.get_time_ms())
            board.release_outputs()
        else:
            loop.run_forever()
    except KeyboardInterrupt:
        # Ctrl-C requests the REPL. Only a reset stops the watchdog, so reboot and skip the loop.
        if board.watchdog:
            board.feed_watchdog()
            open(_SKIP_START_PATH, "w").close()
            machine.reset()
