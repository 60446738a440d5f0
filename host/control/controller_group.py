"""Runs one side's controllers on the host."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from ...robot.controller import Controller, receive_bytes, run_tick
from ...robot.protocol.frame import compute_team_seed
from ..specs import Setup
from ..teams.side_config import SideConfig
from .factories import create_chassis, create_playbook

ALL_ROBOT_BITS = 0x1F


class MotorCommand(NamedTuple):
    left_permille: int
    right_permille: int
    kick: int


class Wheels(NamedTuple):
    """Speeds at the wheels' rims, forwards being positive."""

    left_m_s: float
    right_m_s: float
    kick: bool = False


def get_wheel_speeds(controller: Controller) -> Wheels:
    """Return the wheel speeds from `controller`'s last tick, after its cap and slew limit."""
    forward_mm_s, turn_mm_s = controller.drive.forward_mm_s, controller.drive.turn_mm_s
    kick = bool(controller.kicker.on)
    return Wheels((forward_mm_s - turn_mm_s) / 1000, (forward_mm_s + turn_mm_s) / 1000, kick)


def create_controllers(config: SideConfig) -> list[Controller]:
    """Return a controller for each of the side's robots, to run on this computer."""
    controllers = [Controller() for _ in config.robots]
    speed_caps_mm_s = dict(enumerate(config.speed_caps_mm_s))
    for robot_id, controller in enumerate(controllers):
        controller.runs_on_host = 1
        controller.chassis = create_chassis(
            config.robots[robot_id],
            robot_id,
            compute_team_seed(config.team_number),
            speed_cap_mm_s=speed_caps_mm_s.get(robot_id),
            is_wired=config.is_wired,
        )
    return controllers


class ControllerGroup:
    """One side's controllers, run on the host."""

    def __init__(self, config: SideConfig, setup: Setup, *, legacy_roles: bool = False) -> None:
        """`legacy_roles` is for recordings of format version 1. See `create_playbook`."""
        assert config.team
        self._build_playbook = partial(
            create_playbook, config.team, setup, len(config.robots), legacy_roles=legacy_roles
        )
        self._playbook = self._build_playbook()
        self.controllers = create_controllers(config)
        self._speed_caps_mm_s = [robot.chassis.speed_cap_mm_s for robot in self.controllers]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_playbook": None}  # pickle cannot import a user's roles

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._playbook = self._build_playbook()

    def apply_reported_caps(self, uncapped_bits: int, speed_caps_mm_s: Mapping[int, int]) -> None:
        """Lift the caps in `uncapped_bits`, and set `speed_caps_mm_s`. The rest are configured."""
        for robot_id, configured_mm_s in enumerate(self._speed_caps_mm_s):
            chassis = self.controllers[robot_id].chassis
            cap_mm_s = speed_caps_mm_s.get(robot_id, configured_mm_s)
            chassis.speed_cap_mm_s = (
                chassis.top_speed_mm_s if uncapped_bits >> robot_id & 1 else cap_mm_s
            )

    def run_tick(
        self, packet: bytes, now_ms: int, received_bits: int = ALL_ROBOT_BITS
    ) -> list[MotorCommand]:
        """Give `packet` to the robots in `received_bits`, tick all, and return their commands."""
        chunk = bytearray(packet)
        for robot_id, controller in enumerate(self.controllers):
            if received_bits >> robot_id & 1:
                receive_bytes(controller, self._playbook, chunk, len(chunk), now_ms)
            run_tick(controller, self._playbook, now_ms)
        return [
            MotorCommand(
                robot.drive.left_duty_permille, robot.drive.right_duty_permille, robot.kicker.on
            )
            for robot in self.controllers
        ]
