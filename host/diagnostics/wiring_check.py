"""Turns each motor in turn, and derives swaps and reversals from what a person observes."""

from collections.abc import Callable
from typing import NamedTuple

from ...robot.protocol.command_frames import MAX_RAW_DUTY
from ..config.settings_writer import save_settings
from ..errors import FieldsideError
from ..firmware.provisioning import FlashRecord, compute_cap_duty_permille, read_flash_records
from .connection import RobotConnection
from .manual_drive import wait_for_robot
from .robot_session import RobotSession

_PULSE_S, _REST_S = 1.0, 0.3


class WheelObservation(NamedTuple):
    """Which wheel turned ("left", "right", "both" or "neither"), and in which direction."""

    wheel: str
    is_forwards: bool = True


def check_wiring(
    connection: RobotConnection,
    session: RobotSession,
    robot_id: int,
    ask_observation: Callable[[], WheelObservation | None],
) -> dict[str, bool]:
    """Save and return the robot's wiring keys. `ask_observation` returns None to repeat a pulse."""
    spec = session.side.config.robots[robot_id]
    duty = min(compute_cap_duty_permille(spec), MAX_RAW_DUTY)
    observations: list[WheelObservation] = []
    for name, duties in (("first", (duty, 0)), ("second", (0, duty))):
        observation = None
        while observation is None:
            wait_for_robot(session, robot_id)  # its handshake may have expired during a prompt
            session.hold_command(_PULSE_S, (robot_id, duties))
            session.hold_command(_REST_S)
            observation = ask_observation()
        if observation.wheel not in ("left", "right"):
            raise FieldsideError(
                f"the {name} output, at {duty / 10:.0f}% duty, turned {observation.wheel} of the "
                "wheels; check the battery, the motors' wires and pins, and dead_band under [robot]"
            )
        observations.append(observation)
    if observations[0].wheel == observations[1].wheel:
        raise FieldsideError(
            f"both outputs turned the {observations[0].wheel} wheel; check the motors' pins"
        )
    # Raw duty bypasses the reversals, but not a swap that is already in effect.
    was_swapped = spec.motors_swapped
    if connection.protocol is None:
        records = read_flash_records(connection.settings)
        was_swapped = records.get(robot_id, FlashRecord()).motors_swapped
    values = {"motors_swapped": was_swapped != (observations[0].wheel == "right")}
    values |= {f"{wheel}_reversed": not is_forwards for wheel, is_forwards in sorted(observations)}
    save_settings(connection.settings.path, {"robots": {str(robot_id): values}})
    return values
