"""An attacker's tick on MicroPython, from a frame's bytes to duty, beside a float version."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from ....host.config.pitches import PITCHES
from ....host.config.settings import Settings
from ....host.control.factories import create_chassis, create_playbook
from ....host.control.packet_builder import get_frame_seed
from ....host.evolution.program_trees import ProgramSpec
from ....host.firmware.bundle import compile_mpy, transpile_firmware, write_bundle
from ....host.specs import Setup
from ....host.teams.champions import load_champion
from ....host.teams.loader import load_team
from ....host.teams.team import Team, apply_rule_roles
from ....robot.firmware import Firmware
from ....robot.opcodes import BOTH, OPPONENT_NEARER_THE_BALL, PLAY_ATTACKER
from ....robot.playbook import MAX_PROGRAM_DEPTH
from ....robot.protocol.frame import FRAME_BYTES, SESSION
from ....sim.hardware_in_loop.micropython_runtime import Interpreter, get_desktop_interpreter
from ....sim.match.match import Match
from ....sim.match.match_factory import MatchFactory, SideOptions
from ....sim.sensors.link_model import read_arriving_bytes
from ...terminal.tables import print_row

_ATTACKER_ID = 1
_FRAME_COUNT = 1500
_ON_BOARD_DIRECTORY = Path(__file__).with_name("on_board")


def _build_board_files(team: Team, setup: Setup, interpreter: Interpreter) -> dict[str, bytes]:
    """Return the files by name. The frames come from a match, so the motion check passes."""
    link = setup.link.replace_fields(loss=0)
    roles = () if team.programs or team.network else ("goalkeeper", "attacker")
    home = SideOptions(team, link=link, roles=roles)
    match = Match(MatchFactory(setup, home, "positional"), seed=1)
    side = match.state.sides[0]
    packets: list[bytes] = []
    while len(packets) < _FRAME_COUNT:
        match.run_ticks(1)
        if packet := read_arriving_bytes(side.link, match.state.ticks - 1):
            packets.append(packet)
    session_bytes = FRAME_BYTES[SESSION]
    frames = [packet[session_bytes - len(packets[0]) :] for packet in packets]
    values = {
        "FRAMES": frames,
        "SESSION_FRAME": packets[0][:session_bytes],
        "ROBOT_ID": _ATTACKER_ID,
        "SEED": int(get_frame_seed(side.broadcast)),
    }

    firmware = Firmware()
    firmware.controller.chassis = create_chassis(
        setup.robot, _ATTACKER_ID, int(side.broadcast.team_seed)
    )
    linked = transpile_firmware(firmware, create_playbook(team, setup), interpreter.target.style)
    return {
        "frames.py": "".join(f"{name} = {value!r}\n" for name, value in values.items()).encode(),
        "core.mpy": compile_mpy("core", linked.source, interpreter.target),
        "core.bin": linked.memory,
    }


def measure_tick_times_us(
    team: Team, setup: Setup, interpreter: Interpreter
) -> tuple[float, float]:
    """Return the median tick times of the firmware and of the float baseline."""
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(_ON_BOARD_DIRECTORY, directory, dirs_exist_ok=True)
        write_bundle(_build_board_files(team, setup, interpreter), Path(directory))
        output = subprocess.check_output([*interpreter.command, "measure_ticks.py"], cwd=directory)
    firmware_us, float_us = np.median(json.loads(output), axis=0)
    return firmware_us, float_us


def _build_deepest_program_team() -> Team:
    """Return a team whose programs have maximum depth, with the attacker at every leaf."""
    conditions = range(OPPONENT_NEARER_THE_BALL, BOTH, -1)[: MAX_PROGRAM_DEPTH - 1]
    tree = (
        *(opcode for condition in conditions for opcode in (condition, PLAY_ATTACKER)),
        PLAY_ATTACKER,
    )
    programs = ProgramSpec(mode="team", trees=(tree,) * 3)
    return replace(apply_rule_roles(load_champion(PITCHES["vsss-3v3"])), programs=programs)


def run_benchmark() -> None:
    """Print the tick times for each built-in team and pitch."""
    interpreter = get_desktop_interpreter()
    print_row(f"µs a tick on {interpreter.target.architecture}", "firmware", "float", "ratio")
    teams = [
        (f"{name}, {pitch}", load_team(name, Settings(), pitch))
        for name in ("rule", "champion")
        for pitch in PITCHES
    ]
    teams.append(("neural, vsss-3v3", load_team("neural", Settings(), "vsss-3v3")))
    for name, team in (*teams, ("evolved, vsss-3v3", _build_deepest_program_team())):
        firmware_us, float_us = measure_tick_times_us(team, team.setup, interpreter)
        ratio = float_us / firmware_us
        print_row(name, f"{firmware_us:.2f}", f"{float_us:.2f}", f"{ratio:.1f}")
