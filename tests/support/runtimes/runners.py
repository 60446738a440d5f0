"""Runs a script of radio chunks through the firmware on CPython, numba or MicroPython."""

import copy
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from fieldside.host.firmware.bundle import compile_mpy, transpile_firmware, write_bundle
from fieldside.host.jit.compiler import Compiler
from fieldside.host.jit.records import convert_to_records
from fieldside.robot.behaviours.role_dispatch import call_custom_role
from fieldside.robot.firmware import Firmware, run_step
from fieldside.robot.numeric.arrays import zeros
from fieldside.robot.playbook import Playbook
from fieldside.sim.hardware_in_loop.micropython_runtime import get_desktop_interpreter
from fieldside.sim.match import custom_roles
from fieldside.sim.match.state_records import pad_playbook
from support import ROOT
from support.runtimes import sequence_player
from support.runtimes.sequence_player import COLUMNS
from support.runtimes.source_serialiser import serialise_objects

_MAIN = """
import sys, micropython
from array import array
import player
{setup_source}
script = open("script", "rb").read()
commands = array("i", bytes(4 * int(sys.argv[1])))
micropython.heap_lock()
player.play_script(firmware, playbook, script, commands)
micropython.heap_unlock()
sys.stdout.buffer.write(commands)
"""
_FROM_SOURCE = f"""
from robot.firmware import Firmware, {run_step.__name__}
from data import chassis, playbook
firmware = Firmware()
firmware.controller.chassis = chassis
player.{run_step.__name__} = {run_step.__name__}
"""
_FROM_TRANSPILED = f"""
import core as firmware
playbook = None
player.{run_step.__name__} = lambda _, __, count, ms: firmware.{run_step.__name__}(count, ms)
"""


def _serialise_steps(steps):
    return b"".join(bytes((step_ms, len(chunk))) + chunk for step_ms, chunk in steps)


def _create_firmware(chassis):
    firmware = Firmware()
    firmware.controller.chassis = chassis
    return firmware


def run_on_cpython(chassis, playbook, steps, play=sequence_player.play_script):
    """Return a row of commands for each step, from CPython."""
    commands = zeros(COLUMNS * len(steps))
    play(_create_firmware(chassis), playbook, _serialise_steps(steps), commands)
    return np.array(commands).reshape(-1, COLUMNS)


@cache
def _compile_player():
    firmware, playbook, script, commands = _build_numba_arguments(
        Firmware().controller.chassis, Playbook(), []
    )
    return Compiler({call_custom_role: custom_roles.call_custom_role}).compile_entry_point(
        sequence_player.play_script, firmware, playbook, script, commands
    )


def _build_numba_arguments(chassis, playbook, steps):
    playbook = pad_playbook(copy.deepcopy(playbook))
    script = np.frombuffer(_serialise_steps(steps), np.uint8).astype(np.int16)
    commands = np.zeros(COLUMNS * len(steps), np.int32)
    return (
        convert_to_records(_create_firmware(chassis))[0],
        convert_to_records(playbook)[0],
        script,
        commands,
    )


def run_on_numba(*script):
    """Return a row of commands for each step, from numba."""
    arguments = _build_numba_arguments(*script)
    _compile_player()(*arguments)
    return arguments[-1].reshape(-1, COLUMNS)


def _run_interpreter(interpreter, files, setup_source, steps):
    player = Path(sequence_player.__file__).read_text().replace("from fieldside", "# ")
    texts = {"player.py": player, "main.py": _MAIN.format(setup_source=setup_source)}
    files = files | {name: text.encode() for name, text in texts.items()}
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(ROOT / "robot", Path(name, "robot"))
        write_bundle(files | {"script": _serialise_steps(steps)}, Path(name))
        command = [*interpreter.command, "-X", "heapsize=16M", "main.py", str(COLUMNS * len(steps))]
        result = subprocess.run(command, cwd=name, capture_output=True, timeout=120)
    assert result.returncode == 0, result.stderr.decode()
    return np.frombuffer(result.stdout, np.int32).reshape(-1, COLUMNS)


def run_on_micropython(chassis, playbook, steps):
    """Return a row of commands for each step, from the untranspiled source on MicroPython."""
    data = serialise_objects(chassis=chassis, playbook=playbook).encode()
    return _run_interpreter(get_desktop_interpreter(), {"data.py": data}, _FROM_SOURCE, steps)


def run_transpiled(chassis, playbook, steps, interpreter=None):
    """Return a row of commands for each step, from the code that a board runs."""
    interpreter = interpreter or get_desktop_interpreter()
    module = transpile_firmware(_create_firmware(chassis), playbook, interpreter.target.style)
    code = compile_mpy("core", module.source, interpreter.target)
    return _run_interpreter(
        interpreter, {"core.mpy": code, "core.bin": module.memory}, _FROM_TRANSPILED, steps
    )
