"""The on-board loop: radio in, controller, motors out. It allocates nothing."""

from ..signals import (
    BATTERY_MV,
    HAS_CRASHED,
    KICK,
    LEFT_DUTY,
    LEFT_PULSES,
    LOOP_US,
    RIGHT_DUTY,
    STOPPED_BY,
)
from .interfaces import CLOCK_MASK, TYPE_CHECKING
from .motor_drivers import MOTOR_DRIVERS
from .wiring import Wiring

if TYPE_CHECKING:
    from .interfaces import Board, Core, Radio


class MainLoop:
    """Connects the controller to a board's radio, motors, kicker and sensors."""

    def __init__(self, core: "Core", board: "Board", radio: "Radio", wiring: Wiring) -> None:
        self._core = core
        self._board = board
        self._radio = radio
        self._left_motor = MOTOR_DRIVERS[wiring.drive](board, wiring.left_pins)
        self._right_motor = MOTOR_DRIVERS[wiring.drive](board, wiring.right_pins)
        self._left_sign = -1 if wiring.left_flipped else 1
        self._right_sign = -1 if wiring.right_flipped else 1
        self._set_kicker = (
            None if wiring.kicker_pin is None else board.open_digital_output(wiring.kicker_pin)
        )
        self._set_enable = (
            None if wiring.enable_pin is None else board.open_digital_output(wiring.enable_pin)
        )
        self._left_duty = self._right_duty = self._kick = 0
        self._is_watchdog_armed = False
        for wheel, pin in enumerate(wiring.encoder_pins):
            board.count_pulses(pin, core.signals, LEFT_PULSES + wheel)
        core.signals[BATTERY_MV] = board.read_battery_mv()

    def run_once(self, now_ms: int) -> None:
        """Read the radio, step the controller, update the outputs and feed the watchdog."""
        core = self._core
        board = self._board
        signals = core.signals
        started_us = board.get_time_us()
        must_reply = core.run_step(self._radio.read_into(core.inbox), now_ms)
        if not signals[HAS_CRASHED]:
            self._update_outputs()
        if must_reply:
            self._radio.send(core.outbox)
            signals[BATTERY_MV] = board.read_battery_mv()
        board.feed_watchdog()
        signals[LOOP_US] = max(signals[LOOP_US], (board.get_time_us() - started_us) & CLOCK_MASK)

    def _update_outputs(self) -> None:
        signals = self._core.signals
        if not self._is_watchdog_armed and not signals[STOPPED_BY]:
            # Not before now: a watchdog cannot be stopped, and it would interrupt flashing.
            self._board.arm_watchdog()
            self._is_watchdog_armed = True
            if self._set_enable:
                self._set_enable(1)
        if signals[LEFT_DUTY] != self._left_duty:
            self._left_duty = signals[LEFT_DUTY]
            self._left_motor.set_duty(self._left_sign * self._left_duty)
        if signals[RIGHT_DUTY] != self._right_duty:
            self._right_duty = signals[RIGHT_DUTY]
            self._right_motor.set_duty(self._right_sign * self._right_duty)
        if self._set_kicker and signals[KICK] != self._kick:
            self._kick = signals[KICK]
            self._set_kicker(self._kick)

    def _repeat_until_exception(self) -> None:
        try:
            while True:
                self.run_once(self._board.get_time_ms())
                self._board.sleep_briefly()
        finally:
            self._board.release_outputs()

    def run_forever(self) -> None:
        """Run until interrupted. After an exception, keep the motors off and report the crash."""
        try:
            self._repeat_until_exception()
        except Exception as error:
            print("Fieldside has stopped the motors:", repr(error))
            self._core.signals[HAS_CRASHED] = 1
            self._repeat_until_exception()
