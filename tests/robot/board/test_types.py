import importlib.metadata
import shutil
import subprocess
import sys

from support import ROOT

_SETTINGS = """
[mypy]
strict = True
custom_typeshed_dir = stubs
mypy_path = stubs
follow_imports = silent
[mypy-core,frames]
ignore_missing_imports = True
"""


def test_board_code_passes_strict_mypy_with_micropython_stubs(tmp_path):
    for package in ("micropython-stdlib-stubs", "micropython-esp32-stubs"):
        for file in importlib.metadata.files(package):
            (tmp_path / "stubs" / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.locate(), tmp_path / "stubs" / file)
    (tmp_path / "mypy.ini").write_text(_SETTINGS)
    board = [path for path in (ROOT / "robot/board").glob("*.py") if path.stem != "raspberry_pi"]
    shutil.copy(ROOT / "sim/hardware_in_loop/on_board/raw_repl.py", tmp_path)
    shutil.copytree(ROOT / "tools/benchmarks/performance/on_board", tmp_path, dirs_exist_ok=True)
    (tmp_path / "__init__.py").unlink()
    command = [sys.executable, "-m", "mypy", *board, "raw_repl.py", "measure_ticks.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    *findings, summary = result.stdout.splitlines()
    assert [line for line in findings if not line.startswith("stubs/")] == []  # stubs have errors
    assert f"{len(board) + 2} source files" in summary
