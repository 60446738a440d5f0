import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

from support import ROOT

PACKAGES = ("robot", "host", "sim", "tools")


def test_wheel_contains_every_module_and_trains_standalone(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for package in PACKAGES:
        shutil.copytree(
            ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    modules = {f"fieldside/{path.relative_to(source).as_posix()}" for path in source.rglob("*.py")}
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert modules <= set(wheel.namelist())
        wheel.extractall(site)

    # -S keeps out the editable install, which would hide a missing file.
    libraries = os.pathsep.join((str(site), sysconfig.get_path("purelib")))
    command = [sys.executable, "-S", "-m", "fieldside.tools.cli", "train", "--matches", "2"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": libraries}, check=True)
    assert (tmp_path / "team.json").exists()
