"""A real MicroPython for the desktop, fetched from conda-forge on first use."""

import asyncio
import os
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

import platformdirs
from filelock import FileLock

from ...host.errors import FieldsideError
from ...host.firmware.bundle import MpyTarget

_VERSION = "1.29"
_OVERRIDE_VARIABLE = "FIELDSIDE_MICROPYTHON"


class Interpreter(NamedTuple):
    command: tuple[str, ...]
    target: MpyTarget


async def _install_micropython(prefix: Path) -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"],
        [f"micropython {_VERSION}.*"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, show_progress=False)


@cache
def get_micropython_path() -> Path:
    """Return the desktop MicroPython's executable, installing it on first use."""
    if _OVERRIDE_VARIABLE in os.environ:
        return Path(os.environ[_OVERRIDE_VARIABLE])
    prefix = platformdirs.user_cache_path("fieldside", ensure_exists=True) / f"mpy-{_VERSION}"
    marker_path = prefix / "finished"
    with FileLock(f"{prefix}.lock"):
        if not marker_path.exists():
            try:
                asyncio.run(_install_micropython(prefix))
            except Exception as error:  # rattler's errors have no common base
                raise FieldsideError(
                    f"could not fetch MicroPython ({error}); set {_OVERRIDE_VARIABLE} to its path"
                ) from error
            marker_path.touch()
    return prefix / "bin" / "micropython"


@cache
def get_desktop_interpreter() -> Interpreter:
    """Return the desktop MicroPython's command and `.mpy` target."""
    command = str(get_micropython_path())
    probe_command = [command, "-c", "import sys; print(sys.implementation._mpy)"]
    return Interpreter((command,), MpyTarget.from_code(int(subprocess.check_output(probe_command))))
