"""Drives one robot from a person's controls, with no camera and always within the speed cap."""

from collections.abc import Callable

from ...robot.safety import SYNCHRONISED
from ..errors import FieldsideError
from ..firmware.bundle import compute_speed_cap_mm_s
from ..teams.side_config import SideConfig
from .robot_session import Duty, RobotSession

Axes = tuple[float, float]  # forward and anticlockwise demand, each from -1 to 1

_TURN_SCALE = 0.5
_INPUT_PERIOD_S = 0.01
_REPLY_POLL_PERIOD_S = 0.1
_REPLY_TIMEOUT_S = 5.0


def get_manual_cap_mm_s(config: SideConfig, robot_id: int) -> int:
    """Return the robot's speed cap, even if `config` gives it none."""
    configured_mm_s = config.speed_caps_mm_s[robot_id] if config.speed_caps_mm_s else None
    return compute_speed_cap_mm_s(config.robots[robot_id], configured_mm_s)


def _compute_wheel_permille(axes: Axes, cap_permille: float) -> Duty:
    forward, turn = axes[0], _TURN_SCALE * axes[1]
    scale = cap_permille / max(abs(forward) + abs(turn), 1)
    return int(scale * (forward - turn)), int(scale * (forward + turn))


def wait_for_robot(session: RobotSession, robot_id: int) -> None:
    """Send halts until the robot reports a complete handshake, or raise FieldsideError."""
    assert session.radio
    if session.radio.is_lockstep:  # a simulator's robots send no status
        return
    statuses = session.side.statuses
    statuses.pop(robot_id, None)
    for _ in range(round(_REPLY_TIMEOUT_S / _REPLY_POLL_PERIOD_S)):
        session.hold_command(_REPLY_POLL_PERIOD_S)
        if robot_id in statuses and statuses[robot_id][1].sync_state >= SYNCHRONISED:
            return
    raise FieldsideError(
        f"robot {robot_id} has not replied in {_REPLY_TIMEOUT_S:.0f} s; check its power, its "
        "radio's wires and baud, and that it was flashed from here (or give --protocol)"
    )


def drive_robot(session: RobotSession, robot_id: int, read_axes: Callable[[], Axes | None]) -> None:
    """Follow `read_axes` until it returns None. The robot is halted while both axes are 0."""
    session.uses_raw_duty, config = False, session.side.config
    top_m_s = config.robots[robot_id].get_full_duty_speed_m_s()
    cap_permille = get_manual_cap_mm_s(config, robot_id) / top_m_s
    while (axes := read_axes()) is not None:
        if session.radio and session.radio.fault:
            axes = 0, 0
        wheels = _compute_wheel_permille(axes, cap_permille)
        session.hold_command(_INPUT_PERIOD_S, (robot_id, wheels) if any(wheels) else None)
