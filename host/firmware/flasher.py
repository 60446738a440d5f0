"""Installs a bundle on a board or in a directory. An interruption leaves the motors off."""

import contextlib
import hashlib
import inspect
import json
import logging
import math
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from ..config.boards import BOARDS
from ..errors import FieldsideError
from . import on_board_installer as installer
from .bundle import Bundle, MpyTarget, write_bundle
from .mpremote_client import BoardError, run_mpremote, run_with_retry

logger = logging.getLogger(__name__)

_PROBE_SOURCE = """
import json, os, sys
info = sys.implementation
storage = os.statvfs(".")
print(json.dumps([
    getattr(info, "_mpy", 0), sys.platform, getattr(info, "_machine", ""), storage[1] * storage[2]
]))
"""
_DESKTOP_PLATFORMS = ("linux", "darwin", "win32")
# MicroPython's own errors, then those of ESP-IDF when Wi-Fi or ESP-NOW cannot allocate.
_LOAD_ERROR = re.compile(r"MemoryError|incompatible \.mpy|Out of Memory|NO_?MEM|0x0101", re.I)


class FirmwareLoadError(FieldsideError):
    """The board cannot load the firmware: it lacks memory, or rejects the .mpy format."""


@dataclass(frozen=True)
class BoardInfo:
    """What a board reports about its MicroPython and its filesystem."""

    target: MpyTarget
    storage_bytes: int


def probe_board(port: str, board_name: str) -> BoardInfo:
    """Query the board at `port`. Raise FieldsideError if its chip is not that of `board_name`."""
    reply = run_with_retry(port, "exec", _PROBE_SOURCE).splitlines()[-1]
    code, platform, machine, storage_bytes = json.loads(reply)
    target = MpyTarget.from_code(code)
    if platform not in _DESKTOP_PLATFORMS and BOARDS[board_name].chip not in machine.upper():
        compatible_boards = [
            name for name, board in BOARDS.items() if board.chip and board.chip in machine
        ]
        raise FieldsideError(
            f"{port} is a {machine}, not a {board_name}; "
            f"boards that fit: {', '.join(compatible_boards) or 'none'}"
        )
    return BoardInfo(target, storage_bytes)


def check_not_mounted(storage_bytes: int) -> None:
    """Reject a board whose filesystem is mounted here, recognised as a FAT volume of its size.

    Pololu's firmware exports it as a USB drive, and two writers corrupt a FAT filesystem.
    """
    for partition in psutil.disk_partitions():
        if not re.search("fat|msdos", partition.fstype, re.I):
            continue
        with contextlib.suppress(OSError):  # such as a boot partition that only root may read
            total_bytes = psutil.disk_usage(partition.mountpoint).total
            if math.isclose(total_bytes, storage_bytes, rel_tol=0.02):
                raise FieldsideError(
                    f"the board's drive is mounted at {partition.mountpoint}, and flashing would "
                    "corrupt it; eject the drive, leave the cable in, and flash again"
                )


def _stage_files(bundle: Bundle) -> Bundle:
    return {installer.NEW_MAIN if name == "main.py" else name: bundle[name] for name in bundle}


def _compute_digests(files: Bundle) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}


def install_in_directory(bundle: Bundle, stub_source: str, directory: Path) -> None:
    """Install `bundle` in `directory`. Until it is verified, main.py is `stub_source`."""
    files = _stage_files(bundle)
    directory.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(directory):
        installer.prepare_install(stub_source)
        write_bundle(files, Path())
        installer.verify_digests(_compute_digests(files))
        installer.activate_main()


def install_on_board(bundle: Bundle, stub_source: str, port: str) -> None:
    """Install `bundle` on the board at `port`. Until a dry run passes, main.py is `stub_source`."""
    files = _stage_files(bundle)
    digests = _compute_digests(files)
    installer_source = inspect.getsource(installer)
    scripts = {
        "before.py": f"{installer_source}\n{stub_source}\nprepare_install({stub_source!r})\n",
        "after.py": f"verify_digests({digests!r})\ndry_run_main()\nactivate_main()\n",
    }
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_bundle(files | {script: text.encode() for script, text in scripts.items()}, directory)
        try:
            for line in run_mpremote(port, "run", "before.py", directory=directory).splitlines():
                logger.info(line)
            run_mpremote(port, "cp", "-r", "robot", installer.NEW_MAIN, ":.", directory=directory)
            run_mpremote(
                port, "exec", installer_source, "run", "after.py", "reset", directory=directory
            )
        except BoardError as failure:
            raise _classify_failure(str(failure)) from None


def install_with_fallback(
    build_files: Callable[[MpyTarget], Bundle], board: BoardInfo, stub_source: str, port: str
) -> tuple[Bundle, MpyTarget]:
    """Install machine code, or bytecode if that does not load. Return what was installed."""
    target = board.target
    bundle = build_files(target)
    check_not_mounted(board.storage_bytes)
    try:
        install_on_board(bundle, stub_source, port)
    except FirmwareLoadError:
        if target.style == "plain":
            raise
        logger.info("The machine code does not fit, so this board gets slower bytecode.")
        fallback = BoardInfo(target._replace(architecture=""), board.storage_bytes)
        return install_with_fallback(build_files, fallback, stub_source, port)
    return bundle, target


def _classify_failure(cause: str) -> FieldsideError:
    if _LOAD_ERROR.search(cause):
        return FirmwareLoadError(
            f"the team does not fit this board's memory ({cause}); flash `--team rule` or another "
            "with a smaller table, and the host will still assign your team's roles"
        )
    if "ENOSPC" in cause or "No space" in cause or cause.endswith("OSError: 28"):
        return FieldsideError("the team does not fit this board's storage; remove other files")
    if re.match("(Value|Type|Import|Attribute|Runtime)Error", cause):
        return FieldsideError(
            f"the firmware does not start ({cause}); check [board] and the MicroPython version"
        )
    return FieldsideError(f"the flash failed ({cause}); the motors stay off, so flash it again")
