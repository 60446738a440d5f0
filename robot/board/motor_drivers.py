"""The three types of motor driver."""

from .interfaces import TYPE_CHECKING

if TYPE_CHECKING:
    from .interfaces import Board

_FULL_DUTY = 1000


class DirectionPwm:
    """Pins: direction, which is high for reverse, and PWM."""

    def __init__(self, board: "Board", pins: tuple[int, ...]) -> None:
        self._set_reverse = board.open_digital_output(pins[0])
        self._set_power = board.open_pwm_output(pins[1])

    def set_duty(self, duty_permille: int) -> None:
        """Set the duty, from -1000 to 1000."""
        self._set_reverse(1 if duty_permille < 0 else 0)
        self._set_power(abs(duty_permille))


class TwoPwm:
    """Pins: forward and reverse.

    One stays high and the other is pulsed low. The motor then brakes between pulses, which keeps
    its speed close to linear in the duty.
    """

    def __init__(self, board: "Board", pins: tuple[int, ...]) -> None:
        self._set_forward = board.open_pwm_output(pins[0])
        self._set_reverse = board.open_pwm_output(pins[1])

    def set_duty(self, duty_permille: int) -> None:
        """Set the duty, from -1000 to 1000."""
        self._set_forward(_FULL_DUTY + min(duty_permille, 0) if duty_permille else 0)
        self._set_reverse(_FULL_DUTY - max(duty_permille, 0) if duty_permille else 0)


class In1In2Pwm:
    """Pins: IN1, which is high for forward, IN2 and PWM."""

    def __init__(self, board: "Board", pins: tuple[int, ...]) -> None:
        self._set_forward = board.open_digital_output(pins[0])
        self._set_reverse = board.open_digital_output(pins[1])
        self._set_power = board.open_pwm_output(pins[2])

    def set_duty(self, duty_permille: int) -> None:
        """Set the duty, from -1000 to 1000."""
        self._set_forward(1 if duty_permille > 0 else 0)
        self._set_reverse(1 if duty_permille < 0 else 0)
        self._set_power(abs(duty_permille))


MOTOR_DRIVERS: "dict[str, type[DirectionPwm | TwoPwm | In1In2Pwm]]" = {
    "dir-pwm": DirectionPwm,
    "two-pwm": TwoPwm,
    "in1-in2-pwm": In1In2Pwm,
}
