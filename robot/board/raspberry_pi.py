"""A Raspberry Pi under CPython, with gpiozero and pyserial."""

import atexit
import os
import signal
import sys
import threading
import time

import gpiozero
import serial

from ..signals import PULSE_MASK
from .interfaces import CLOCK_MASK, TYPE_CHECKING, WATCHDOG_MS
from .main_loop import MainLoop
from .wiring import Wiring

if TYPE_CHECKING:
    from .interfaces import Core, Output, Signals


class RaspberryPi:
    """A `Board` on gpiozero, with a thread as its watchdog."""

    def __init__(self, wiring: Wiring) -> None:
        self._pwm_hz = wiring.pwm_hz
        self._outputs: list[gpiozero.OutputDevice] = []
        self._encoders: list[gpiozero.DigitalInputDevice] = []
        self._feed_event = threading.Event()
        self._release_event = threading.Event()
        atexit.register(self._pull_outputs_down)  # runs before gpiozero's own exit handler

    def open_pwm_output(self, pin: int) -> "Output":
        """Configure `pin` for PWM at duty 0. Return a setter that takes 0 to 1000."""
        device = gpiozero.PWMOutputDevice(pin, frequency=self._pwm_hz)
        self._outputs.append(device)
        if type(device.pin).__name__ == "LGPIOPin":
            # gpiozero truncates this back end's duty to a whole percent; lgpio takes a float.
            import lgpio  # type: ignore[import-not-found]

            handle = device.pin_factory._handle
            return lambda permille: lgpio.tx_pwm(handle, pin, self._pwm_hz, permille / 10)
        return lambda permille: setattr(device, "value", permille / 1000)

    def open_digital_output(self, pin: int) -> "Output":
        """Configure `pin` as a low output. Return a setter that takes 0 or 1."""
        device = gpiozero.OutputDevice(pin)
        self._outputs.append(device)
        return lambda level: setattr(device, "value", level)

    def release_outputs(self) -> None:
        """Set every output low."""
        self._release_event.set()
        for device in self._outputs:
            device.value = 0

    def _pull_outputs_down(self) -> None:
        """Leave each output as an input with a pull-down. gpiozero would leave it floating."""
        for device in self._outputs:
            if (pin := device.pin) is None:  # already closed
                continue
            device.close()
            if pin.info.pull != "up":  # GPIO 2 and 3 have fixed pull-up resistors
                pin.pull = "down"
            device.pin_factory.pins.pop(pin.info, None)  # or the factory resets the pull at exit

    def count_pulses(self, pin: int, signals: "Signals", index: int) -> None:
        """Increment `signals[index]` on each pulse at `pin`."""

        def handle_pulse() -> None:
            signals[index] = (signals[index] + 1) & PULSE_MASK

        self._encoders.append(gpiozero.DigitalInputDevice(pin, pull_up=True))
        self._encoders[-1].when_activated = handle_pulse

    def read_battery_mv(self) -> int:
        """Return 0, because a Raspberry Pi has no ADC."""
        return 0

    def arm_watchdog(self) -> None:
        """Start a thread that stops the motors and exits unless fed every WATCHDOG_MS."""
        threading.Thread(target=self._run_watchdog, daemon=True).start()

    def _run_watchdog(self) -> None:
        while self._feed_event.wait(WATCHDOG_MS / 1000):
            self._feed_event.clear()
        if not self._release_event.is_set():
            self.release_outputs()
            os._exit(1)  # the hung loop must not resume driving; systemd starts a new one

    def feed_watchdog(self) -> None:
        """Restart the watchdog's timeout."""
        self._feed_event.set()

    def get_time_ms(self) -> int:
        """Return a monotonic time that wraps at CLOCK_MASK."""
        return (time.monotonic_ns() // 1_000_000) & CLOCK_MASK

    def get_time_us(self) -> int:
        """Return a monotonic time that wraps at CLOCK_MASK."""
        return (time.monotonic_ns() // 1000) & CLOCK_MASK

    def sleep_briefly(self) -> None:
        """Sleep for 1 ms."""
        time.sleep(0.001)


class SerialRadio:
    """A `Radio` on a serial port."""

    def __init__(self, wiring: Wiring) -> None:
        self._port = serial.serial_for_url(wiring.serial_port, wiring.baud, timeout=0)

    def read_into(self, inbox: bytearray) -> int:
        """Copy the newest pending bytes that fit to `inbox`, and return their count."""
        newest = b""
        while chunk := self._port.read(len(inbox)):
            newest = (newest + chunk)[-len(inbox) :]
        inbox[: len(newest)] = newest
        return len(newest)

    def send(self, frame: bytearray) -> None:
        """Transmit `frame`."""
        self._port.write(frame)


def main(core: "Core", wiring: Wiring) -> None:
    """Run the main loop. With `--off`, which systemd passes after any exit, set the pins low."""
    board = RaspberryPi(wiring)
    if "--off" in sys.argv:
        for pin in wiring.output_pins:
            board.open_digital_output(pin)
        return
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: sys.exit())
    MainLoop(core, board, SerialRadio(wiring), wiring).run_forever()
