"""Applies a strategy's commands to its side's pipeline."""

import math
from collections.abc import Sequence

from ...robot.behaviours.positioning import go_to
from ...robot.control.boundaries import update_position_bounds
from ...robot.control.differential_drive import Drive, update_target_motion
from ...robot.control.potential_fields import add_robot_fields, set_force
from ...robot.numeric.fixed_point import TURN, length
from ...robot.playbook import Playbook
from ...robot.player import Player
from ...robot.protocol.command_frames import FULL_SPEED_PERMILLE
from ...robot.world import FIRST_OPPONENT, World
from ..control.controller_group import Wheels
from ..control.factories import create_chassis, create_playbook
from ..control.pipeline import TeamPipeline
from ..specs import RobotSpec, Setup
from ..teams.team import Team
from .commands import Command, PoseCommand, RoleCommand
from .state import State

_TURN_DELAY_RATIO = 1.5
_DEPARTURE_SPEED_FRACTION = 0.2  # hysteresis, so that camera noise does not restart a robot


def _convert_to_angle(angle_rad: float) -> int:
    return round(angle_rad / math.tau * TURN)


def _convert_to_permille(fraction: float) -> int:
    return round(FULL_SPEED_PERMILLE * min(max(fraction, -1), 1))


def _build_world(state: State) -> World:
    world = World()
    for slot, body in (*enumerate(state.ours), *enumerate(state.theirs, FIRST_OPPONENT)):
        if body:
            world.seen |= 1 << slot
            world.x_mm[slot], world.y_mm[slot] = round(1000 * body.x_m), round(1000 * body.y_m)
    return world


class CommandExecutor:
    """Converts commands for `robots`, by id, to wheel speeds and `team`'s role codes."""

    def __init__(self, team: Team, setup: Setup, robots: Sequence[RobotSpec]) -> None:
        self._role_codes = team.role_codes
        self._has_arrived = [False] * len(robots)
        self._full_speeds_m_s = [robot.get_full_duty_speed_m_s() for robot in robots]
        self._chassis = [create_chassis(robot, index, 0) for index, robot in enumerate(robots)]
        playbook, self._playbook = create_playbook(team, setup), Playbook()
        # Only these are needed, and pickle cannot import a user's roles.
        self._playbook.gains, self._playbook.pitch = playbook.gains, playbook.pitch
        # Unlike a robot, the host does not predict from its own commands, so it must turn slower.
        delay_ms = setup.link.latency_ms + self._chassis[0].motor_lag_ms if robots else 0
        playbook.gains.turn_ms = max(playbook.gains.turn_ms, round(_TURN_DELAY_RATIO * delay_ms))

    def _steer_robot(self, robot_id: int, command: PoseCommand, state: State) -> Wheels:
        """Run the firmware's `go_to` and steering on the tracker's estimate."""
        body, chassis, playbook = state.ours[robot_id], self._chassis[robot_id], self._playbook
        if body is None:
            return Wheels(0, 0)
        world, player, drive = _build_world(state), Player(), Drive()
        player.x_mm, player.y_mm = world.x_mm[robot_id], world.y_mm[robot_id]
        player.heading = _convert_to_angle(body.heading_rad)
        update_position_bounds(player, chassis.radius_mm, playbook.pitch)
        x_mm, y_mm = round(1000 * command.x_m), round(1000 * command.y_m)
        facing = _convert_to_angle(command.heading_rad or 0) % TURN
        go_to(player, x_mm, y_mm, facing, chassis, playbook)
        threshold = self._has_arrived[robot_id] * _DEPARTURE_SPEED_FRACTION
        self._has_arrived[robot_id] = player.speed_mm_s <= threshold * chassis.top_speed_mm_s
        if self._has_arrived[robot_id]:
            if command.heading_rad is None:
                return Wheels(0, 0)
            player.speed_mm_s, player.nose_first = 0, 1
            set_force(player.field, facing, playbook.gains.ball_strength)
        elif length(x_mm - player.x_mm, y_mm - player.y_mm) > 2 * chassis.radius_mm:
            add_robot_fields(player.field, player.x_mm, player.y_mm, robot_id, world, playbook)
        player.speed_mm_s = round(min(player.speed_mm_s, 1000 * command.speed_m_s))
        drive.spin_per_s = _convert_to_angle(body.spin_rad_s)
        update_target_motion(drive, player, chassis, playbook)
        forward_mm_s, turn_mm_s = drive.target_forward_mm_s, drive.target_turn_mm_s
        return Wheels((forward_mm_s - turn_mm_s) / 1000, (forward_mm_s + turn_mm_s) / 1000)

    def apply_commands(
        self, pipeline: TeamPipeline, commands: Sequence[Command], state: State
    ) -> None:
        """Make `pipeline`'s frames carry `commands`, a strategy's reply to `state`."""
        wheel_bits = kick_bits = role_bits = 0
        for robot_id, command in enumerate(commands):
            if isinstance(command, RoleCommand):
                role_bits |= 1 << robot_id
                pipeline.requested_roles[robot_id] = self._role_codes[command.name]
            elif command is not None:
                wheels = command
                if isinstance(wheels, PoseCommand):
                    wheels = self._steer_robot(robot_id, wheels, state)
                full_m_s = self._full_speeds_m_s[robot_id]
                pipeline.left_permille[robot_id] = _convert_to_permille(wheels.left_m_s / full_m_s)
                pipeline.right_permille[robot_id] = _convert_to_permille(
                    wheels.right_m_s / full_m_s
                )
                wheel_bits |= 1 << robot_id
                kick_bits |= wheels.kick << robot_id
        pipeline.wheel_bits, pipeline.kick_bits = wheel_bits, kick_bits
        pipeline.role_bits = role_bits
