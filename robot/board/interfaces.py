"""The interfaces that the main loop requires of a board, a radio and the transpiled controller."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, MutableSequence
    from typing import Protocol

    Output = Callable[[int], object]
    Signals = MutableSequence[int]

    class Core(Protocol):
        """robot/firmware.py, bound to one robot."""

        inbox: bytearray
        outbox: bytearray
        signals: Signals

        def run_step(self, count: int, now_ms: int) -> int:
            """Process `count` bytes of `inbox`. Return 1 if `outbox` must be sent."""

    class Radio(Protocol):
        def read_into(self, inbox: bytearray) -> int:
            """Copy the pending bytes to `inbox` without blocking, and return their count."""

        def send(self, frame: bytearray) -> None:
            """Transmit `frame`."""

    class Board(Protocol):
        def open_pwm_output(self, pin: int) -> Output:
            """Configure `pin` for PWM at duty 0. Return a setter that takes 0 to 1000."""

        def open_digital_output(self, pin: int) -> Output:
            """Configure `pin` as a low output. Return a setter that takes 0 or 1."""

        def release_outputs(self) -> None:
            """Set every output low."""

        def count_pulses(self, pin: int, signals: Signals, index: int) -> None:
            """Increment `signals[index]` on each pulse at `pin`."""

        def read_battery_mv(self) -> int:
            """Return the battery's voltage, or 0 if it cannot be measured."""

        def arm_watchdog(self) -> None:
            """Start a watchdog with a timeout of WATCHDOG_MS. It cannot be stopped."""

        def feed_watchdog(self) -> None:
            """Restart the watchdog's timeout."""

        def get_time_ms(self) -> int:
            """Return a monotonic time that wraps at CLOCK_MASK."""

        def get_time_us(self) -> int:
            """Return a monotonic time that wraps at CLOCK_MASK."""

        def sleep_briefly(self) -> None:
            """Sleep for about 1 ms."""


WATCHDOG_MS = 400
CLOCK_MASK = 0x3FFFFFFF  # both clocks wrap here
