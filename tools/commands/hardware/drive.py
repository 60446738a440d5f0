"""`fieldside drive`: connects the keyboard, a gamepad or the wiring test's prompts to one robot."""

import time
from contextlib import ExitStack, closing
from typing import Any

import click

from ....host.diagnostics.connection import ConnectionOptions, RobotConnection
from ....host.diagnostics.manual_drive import Axes, drive_robot, get_manual_cap_mm_s, wait_for_robot
from ....host.diagnostics.robot_session import RobotSession
from ....host.diagnostics.wiring_check import WheelObservation, check_wiring
from ....host.errors import FieldsideError
from ...terminal.console import Console, open_console, read_keyboard, unbuffer_keyboard
from ...terminal.gamepad import Gamepad
from ...terminal.held_keys import DRIVE_KEYS_HELP, HeldKeyDecoder
from ...terminal.interrupts import interrupt_on_stop_signals
from ..options import (
    RADIO_HELP,
    colour_option,
    config_option,
    pitch_option,
    protocol_option,
    team_option,
)


def _prompt_choice(question: str, *choices: str) -> str:
    return str(click.prompt(question, type=click.Choice(choices, case_sensitive=False)))


def _ask_observation() -> WheelObservation | None:
    question = "Which of the robot's wheels turned, as seen from behind it?"
    wheel = _prompt_choice(question, "left", "right", "both", "neither", "again")
    if wheel not in ("left", "right"):
        return None if wheel == "again" else WheelObservation(wheel)
    question = "Which way would that drive the robot?"
    direction = _prompt_choice(question, "forwards", "backwards", "again")
    return None if direction == "again" else WheelObservation(wheel, direction == "forwards")


def _run_wiring_test(connection: RobotConnection, session: RobotSession, robot_id: int) -> None:
    question = f"Each wheel of robot {robot_id} will turn for a second. Are both off the ground?"
    if not click.confirm(question):
        return
    values = check_wiring(connection, session, robot_id, _ask_observation)
    text = ", ".join(f"{key} = {str(value).lower()}" for key, value in values.items())
    print(f"Saved under [robots.{robot_id}] in {connection.settings.path}: {text}.")
    if connection.protocol is None:
        print(f"If any of them changed, flash robot {robot_id} again.")


def _run_controls(
    session: RobotSession, robot_id: int, gamepad: Gamepad | None, console: Console
) -> None:
    wait_for_robot(session, robot_id)
    while read_keyboard():  # keys that were typed during start-up are no longer held
        pass
    cap_m_s = get_manual_cap_mm_s(session.side.config, robot_id) / 1000
    console.print_notice(f"Robot {robot_id} is capped at {cap_m_s} m/s. {DRIVE_KEYS_HELP}")
    decoder, reported_fault = HeldKeyDecoder(), ""

    def read_axes() -> Axes | None:
        nonlocal reported_fault
        if session.radio and (fault := session.radio.fault) != reported_fault:
            reported_fault = fault
            console.print_notice(f"HALT on a fault: {fault}." if fault else "Fault ended.")
        text = read_keyboard()
        axes = decoder.decode_axes(text, time.monotonic())
        if gamepad:
            if text:
                gamepad.disarm_stick()
            stick_axes = gamepad.read_axes()
            axes = stick_axes if any(stick_axes) else axes
        return None if decoder.has_quit else axes

    drive_robot(session, robot_id, read_axes)


@click.command("drive")
@click.option("--radio", required=True, metavar="URL", help=RADIO_HELP)
@click.option("--id", "robot_id", required=True, type=click.IntRange(0, 4), help="The robot.")
@protocol_option
@click.option("--gamepad", is_flag=True, help="Also drive with a gamepad's left stick.")
@click.option(
    "--test-wiring", is_flag=True, help="Turn each wheel, ask what happened, and save that."
)
@team_option
@colour_option
@pitch_option
@config_option
def run_command(*, robot_id: int, gamepad: bool, test_wiring: bool, **options: Any) -> None:
    """Drive one robot from the keyboard or a gamepad, or test its wiring, with no camera."""
    connection = RobotConnection(ConnectionOptions(**options), is_capped=True)
    connection.check_robot_id(robot_id)
    if test_wiring and connection.is_simulated:
        raise FieldsideError(f"--test-wiring needs a real robot, got --radio {connection.url}")
    with interrupt_on_stop_signals(), open_console() as console, ExitStack() as stack:
        device = stack.enter_context(closing(Gamepad())) if gamepad else None
        if not test_wiring:
            stack.enter_context(unbuffer_keyboard())
        session = RobotSession(None, connection.open_output(stack), connection.side)
        stack.callback(session.send_final_halts)
        if test_wiring:
            _run_wiring_test(connection, session, robot_id)
        else:
            _run_controls(session, robot_id, device, console)
