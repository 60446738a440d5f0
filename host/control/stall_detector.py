"""Detects robots that are seen but do not move, so that others take their roles. Compiled."""

from ...robot.numeric.arrays import zeros
from ...robot.numeric.fixed_point import length, wrap
from ...robot.playbook import Pitch
from ...robot.world import ATTACKER, BALL, MAX_ROBOTS, World

_MOVED_MM = 25
_TURNED_ANGLE = 256
_IDLE_ATTACKER_MS = 2000
_MAX_TRAVEL_PITCH_LENGTHS = 3  # ball travel after which every role is expected to have moved


class StallDetector:
    def __init__(self) -> None:
        self.stalled_bits = 0
        self.checked_at_ms = 0
        # By slot: the pose at the last detected motion. For the ball, at the last check.
        self.x_mm = zeros(BALL + 1)
        self.y_mm = zeros(BALL + 1)
        self.heading = zeros(MAX_ROBOTS)
        self.idle_ms = zeros(MAX_ROBOTS)
        self.ball_travel_while_idle_mm = zeros(MAX_ROBOTS)


def _measure_displacement_mm(detector: StallDetector, world: World, slot: int) -> int:
    return length(world.x_mm[slot] - detector.x_mm[slot], world.y_mm[slot] - detector.y_mm[slot])


def update_stalled_robots(detector: StallDetector, world: World, pitch: Pitch, now_ms: int) -> None:
    """Update `detector.stalled_bits`, from the roles held since the last call in play."""
    elapsed_ms = min(now_ms - detector.checked_at_ms, _IDLE_ATTACKER_MS // 2)
    detector.checked_at_ms = now_ms
    ball_travel_mm = _measure_displacement_mm(detector, world, BALL)
    detector.x_mm[BALL] = world.x_mm[BALL]
    detector.y_mm[BALL] = world.y_mm[BALL]
    for robot_id in range(MAX_ROBOTS):
        turn_angle = abs(wrap(world.heading[robot_id] - detector.heading[robot_id]))
        if (
            turn_angle > _TURNED_ANGLE
            or _measure_displacement_mm(detector, world, robot_id) > _MOVED_MM
        ):
            detector.x_mm[robot_id] = world.x_mm[robot_id]
            detector.y_mm[robot_id] = world.y_mm[robot_id]
            detector.heading[robot_id] = world.heading[robot_id]
            detector.idle_ms[robot_id] = detector.ball_travel_while_idle_mm[robot_id] = 0
            detector.stalled_bits &= ~(1 << robot_id)
        elif not detector.stalled_bits >> robot_id & 1:
            detector.idle_ms[robot_id] += elapsed_ms if world.role[robot_id] == ATTACKER else 0
            detector.ball_travel_while_idle_mm[robot_id] += ball_travel_mm
            is_unresponsive = (
                detector.ball_travel_while_idle_mm[robot_id]
                > 2 * _MAX_TRAVEL_PITCH_LENGTHS * pitch.half_length_mm
            )
            if is_unresponsive or detector.idle_ms[robot_id] >= _IDLE_ATTACKER_MS:
                detector.stalled_bits |= 1 << robot_id
