"""`python tools/run.py ...` is `fieldside ...`, after setting up a pinned environment in .venv.

This file runs before anything is installed, so it uses the standard library alone.
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_ENVIRONMENT = ROOT / ".venv"
_PINS = ROOT / "tools" / "pins.txt"


def _find_base_python() -> str:
    """Prefer the version in .python-version, for which every library has a build."""
    version = (ROOT / ".python-version").read_text().strip()
    if executable := shutil.which(f"python{version}"):
        return executable
    if sys.version_info < (3, 14):  # noqa: UP036
        sys.exit(f"Fieldside needs Python {version}.")
    return sys.executable


def prepare_environment(extra: str = "") -> str:
    """Install the project and `extra` into .venv if needed, and return its interpreter."""
    python = _ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    install_inputs = bytes(ROOT) + _PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    marker_path = (
        _ENVIRONMENT / f"installed-{extra}-{hashlib.sha256(install_inputs).hexdigest()[:12]}"
    )
    if not marker_path.exists():
        print(f"Installing into {_ENVIRONMENT}", file=sys.stderr)
        if subprocess.run([_find_base_python(), "-m", "venv", _ENVIRONMENT], cwd=ROOT).returncode:
            sys.exit("The environment could not be made; Python's message is above.")
        project = f".[{extra}]" if extra else "."
        install = [str(python), "-m", "pip", "install", "-q", "-c", str(_PINS), "-e", project]
        if subprocess.run(install, cwd=ROOT, stdout=sys.stderr).returncode:
            sys.exit("The installation failed; pip's message is above.")
        for stale_marker in _ENVIRONMENT.glob(f"installed-{extra}-*"):
            stale_marker.unlink()
        marker_path.touch()
    return str(python)


def main() -> int:
    """Run `fieldside` in the environment, and return its exit code."""
    arguments = [prepare_environment(), "-m", "fieldside.tools.cli", *sys.argv[1:]]
    if sys.platform != "win32":
        os.execv(arguments[0], arguments)
    command = subprocess.Popen(arguments)
    # Ctrl-C reaches the command too, and it must be left to save and to stop the robots.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return command.wait()


if __name__ == "__main__":
    sys.exit(main())
