"""Runs a recording's frames through the controller, and compares the commands."""

from pathlib import Path
from typing import NamedTuple

from ..control.controller_group import ControllerGroup, MotorCommand
from ..tracking.detections import COLOURS
from .mcap_io import decode_start_message, read_recording
from .protocol_v1 import PacketConverter


class ReplayResult(NamedTuple):
    """The outcome of `check_recording`."""

    commands: int  # the number of identical commands
    difference: str | None  # describes the first mismatch


def check_recording(path: Path) -> ReplayResult:
    """Replay the recording at `path`, stopping at the first command that differs."""
    sides: dict[int, ControllerGroup] = {}
    converters: dict[int, PacketConverter] = {}
    match_count = identical_count = 0
    for topic, _, message in read_recording(path, "/start", "/commands"):
        if topic == "/start":
            setup, side_configs = decode_start_message(message, path)
            is_version_1 = message.version < 2
            sides = {
                side.colour: ControllerGroup(side, setup, legacy_roles=is_version_1)
                for side in side_configs
                if side.team
            }
            legacy_configs = side_configs if is_version_1 else ()
            converters = {side.colour: PacketConverter(side.team_number) for side in legacy_configs}
            match_count += 1
        elif controllers := sides.get(int(message.yellow)):
            converter = converters.get(int(message.yellow))
            packet = converter.convert_packet(message.radio) if converter else message.radio
            controllers.apply_reported_caps(message.uncapped_bits, message.speed_caps_mm_s)
            replayed_commands = controllers.run_tick(packet, message.now_ms, message.heard_bits)
            columns = message.left_permille, message.right_permille, map(int, message.kick)
            for robot_id, (replayed, recorded) in enumerate(
                zip(replayed_commands, map(MotorCommand, *columns, strict=False), strict=False)
            ):
                if replayed != recorded:
                    return ReplayResult(
                        identical_count,
                        f"{COLOURS[message.yellow]} robot {robot_id} at {message.now_ms} ms of "
                        f"match {match_count}: recorded (left, right, kick) {tuple(recorded)}, "
                        f"and the controller now gives {tuple(replayed)}",
                    )
                identical_count += 1
    return ReplayResult(identical_count, None)
