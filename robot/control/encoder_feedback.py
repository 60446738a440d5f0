"""Encoder feedback, which scales a wheel's duty until its travel matches the command.

Compiled by numba and the transpiler.
"""

from ..numeric.fixed_point import clamp
from ..signals import PULSE_MASK
from .differential_drive import FULL_DUTY

_WINDOW_UM = 30_000
_WINDOW_PULSES = 16  # with fewer, quantisation would dominate the error
_MAX_CORRECTION_PERMILLE = 250


class EncoderFeedback:
    """One wheel's measurement window and duty correction."""

    def __init__(self) -> None:
        self.pulses_at_start = 0
        self.expected_um = 0
        self.correction_permille = 0


def update_correction(
    wheel: EncoderFeedback, expected_um: int, pulses: int, pulses_per_m: int
) -> None:
    """Add one tick's `expected_um`, and adjust the correction at the end of each window."""
    wheel.expected_um += abs(expected_um)
    expected_centipulses = wheel.expected_um // 100 * pulses_per_m // 100
    if wheel.expected_um < _WINDOW_UM or expected_centipulses < 100 * _WINDOW_PULSES:
        return
    pulse_count = (pulses - wheel.pulses_at_start) & PULSE_MASK
    achieved_permille = pulse_count * 10_000 // (expected_centipulses // 10)
    if 300 < achieved_permille < 2000:
        correction_permille = wheel.correction_permille + (1000 - achieved_permille) // 4
        wheel.correction_permille = clamp(correction_permille, _MAX_CORRECTION_PERMILLE)
    else:  # a blocked wheel or a loose cable, which more duty would not correct
        wheel.correction_permille = 0
    reset_window(wheel, pulses)


def reset_window(wheel: EncoderFeedback, pulses: int) -> None:
    """Start a new measurement window at the encoder count `pulses`."""
    wheel.pulses_at_start = pulses
    wheel.expected_um = 0


def apply_correction(wheel: EncoderFeedback, duty_permille: int) -> int:
    """Return `duty_permille` scaled by the wheel's correction."""
    magnitude = min(abs(duty_permille) * (1000 + wheel.correction_permille) // 1000, FULL_DUTY)
    return magnitude if duty_permille >= 0 else -magnitude
