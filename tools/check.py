"""`python tools/check.py` prepares .venv, then runs every check. Arguments go to pytest."""

import runpy
import subprocess
import sys
from pathlib import Path

_CHECKS = (
    ("ruff", "check"),
    ("ruff", "format", "--check"),
    ("mypy",),
    ("lint-imports", "--no-cache"),
    ("pytest", "-q", "-n", "auto", *sys.argv[1:]),
)


def main() -> int:
    """Run the checks in order, and return the first non-zero exit code."""
    launcher = runpy.run_path(str(Path(__file__).with_name("run.py")))
    scripts = Path(launcher["prepare_environment"]("dev")).parent
    for check in _CHECKS:
        print("==", *check, flush=True)
        command = [str(scripts / check[0]), *check[1:]]
        if exit_code := subprocess.run(command, cwd=launcher["ROOT"]).returncode:
            return exit_code
    return 0


if __name__ == "__main__":
    sys.exit(main())
