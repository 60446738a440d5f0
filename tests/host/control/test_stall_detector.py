import pytest

from fieldside.host.control.stall_detector import StallDetector, update_stalled_robots
from fieldside.robot.playbook import Pitch
from fieldside.robot.world import ATTACKER, DEFENDER, World


@pytest.mark.parametrize(
    ("role", "step_mm", "is_stalled"), [(ATTACKER, 0, 1), (ATTACKER, 30, 0), (DEFENDER, 0, 0)]
)
def test_attacker_idle_for_two_seconds_is_stalled(role, step_mm, is_stalled):
    detector, world, pitch = StallDetector(), World(), Pitch()
    world.role[0], pitch.half_length_mm = role, 750
    for index in range(1, 5):
        world.x_mm[0] = index * step_mm
        update_stalled_robots(detector, world, pitch, 500 * index)
    assert detector.stalled_bits & 1 == is_stalled
