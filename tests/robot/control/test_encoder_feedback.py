import pytest

from fieldside.robot.firmware import run_step
from fieldside.robot.signals import LEFT_DUTY, LEFT_PULSES, PULSE_MASK
from support.boards.firmware import create_firmware_config
from support.controller_harness import FakeHost


def simulate_left_motor(strength, pulses_per_mm=0.891):
    """Command 600 mm/s for 3 s to a motor with gain `strength`. Return its speed and duty."""
    robot, host = create_firmware_config("pololu-3pi-2040"), FakeHost()
    firmware = robot.create_firmware()
    travel_mm = 65_000 / 0.891  # the pulse count wraps during the run
    for tick in range(120):
        chunk = host.build_session_frame() + host.build_wheels_frame(500, 500)
        firmware.inbox[: len(chunk)] = chunk
        firmware.signals[LEFT_PULSES] = int(travel_mm * pulses_per_mm) & PULSE_MASK
        run_step(firmware, robot.playbook, len(chunk), 25 * tick)
        speed_mm_s = strength * 1200 * max(firmware.signals[LEFT_DUTY] - 80, 0) / 920
        travel_mm += speed_mm_s * 0.025
    return speed_mm_s, firmware.signals[LEFT_DUTY]


@pytest.mark.parametrize("strength", [0.8, 1.0, 1.15])
def test_feedback_corrects_weak_or_strong_motor(strength):
    assert simulate_left_motor(strength)[0] == pytest.approx(600, rel=0.03)


def test_correction_is_zero_for_dead_encoder_and_bounded_for_faulty_one():
    assert simulate_left_motor(1, pulses_per_mm=0)[1] == 540
    assert simulate_left_motor(1, pulses_per_mm=0.4)[1] == 540 * 1.25
