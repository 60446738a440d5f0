"""Wheel speeds and teleports from programs that were written for FIRASim."""

import math
from collections.abc import Collection
from typing import Any

from ...host.geometry import Place
from ...host.league.messages import FiraPacket, parse_message
from ...host.specs import PitchSpec
from ...host.tracking.pitch_outline import is_in_field
from ...robot.control.differential_drive import compute_duty
from ...robot.world import MAX_ROBOTS
from ..match.loop import MatchState
from ..match.match import Match

_MAX_SPEED_M_S = 4.0


def _clamp_speed(speed_m_s: float) -> float:
    return min(max(speed_m_s, -_MAX_SPEED_M_S), _MAX_SPEED_M_S)


class FiraCommandReceiver:
    """Receives wheel speeds. As in FIRASim, each command applies until the next."""

    def __init__(self, colours: Collection[int], pitch: PitchSpec, wheel_radius_m: float) -> None:
        self.colours = set(colours)
        self.responded_colours: set[int] = (
            set()
        )  # the colours that have sent commands for this frame
        self._pitch, self._wheel_radius_m = pitch, wheel_radius_m
        self._speeds_mm_s: dict[tuple[int, int], list[int]] = {}

    def handle_packet(self, data: bytes, match: Match) -> None:
        """Store the packet's valid wheel speeds, and apply its valid teleports to `match`."""
        packet = parse_message(FiraPacket, data)
        for command in packet.cmd.robot_commands:
            colour, wheels = int(command.yellowteam), (command.wheel_left, command.wheel_right)
            if colour not in self.colours:
                continue
            self.responded_colours.add(colour)
            robot_count = match.state.sides[colour].robot_count
            if command.id < robot_count and not any(map(math.isnan, wheels)):
                self._speeds_mm_s[colour, command.id] = [
                    round(1000 * _clamp_speed(wheel * self._wheel_radius_m)) for wheel in wheels
                ]
        self._apply_teleports(packet.replace, match)

    def _apply_teleports(self, replacement: Any, match: Match) -> None:
        ball = replacement.ball
        is_valid = is_in_field(self._pitch, ball.x, ball.y, 0) and math.isfinite(ball.vx + ball.vy)
        if replacement.HasField("ball") and is_valid:
            match.set_ball(Place(ball.x, ball.y), (_clamp_speed(ball.vx), _clamp_speed(ball.vy)))
        for entry in replacement.robots:
            robot, colour = entry.position, int(entry.yellowteam)
            if robot.robot_id >= match.state.sides[colour].robot_count:
                continue
            slot = colour * MAX_ROBOTS + robot.robot_id
            if not entry.turnon:
                match.remove_robot(slot)
            elif is_in_field(self._pitch, robot.x, robot.y, 0) and math.isfinite(robot.orientation):
                match.restore_robot(slot)
                pose = Place(robot.x, robot.y, math.radians(robot.orientation % 360))
                match.set_poses({slot: pose})

    def replace_motor_commands(self, state: MatchState) -> None:
        """Set the duty of each commanded robot in `state`."""
        for (colour, robot_id), (left_mm_s, right_mm_s) in self._speeds_mm_s.items():
            chassis = state.sides[colour].controllers[robot_id].chassis
            drivetrain = state.bodies.drivetrains[colour * MAX_ROBOTS + robot_id]
            drivetrain.left_duty_permille = compute_duty(
                left_mm_s, chassis.top_speed_mm_s, chassis.left
            )
            drivetrain.right_duty_permille = compute_duty(
                right_mm_s, chassis.top_speed_mm_s, chassis.right
            )
