import subprocess
import sys

SCRIPT = """
import sys
from fieldside.tools.commands.hardware import doctor, drive, flash, play
print(*sys.modules)
"""


def test_hardware_commands_do_not_import_simulator():
    modules = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split()
    assert "fieldside.host.live.builder" in modules
    assert [name for name in modules if name.startswith(("fieldside.sim", "pymunk"))] == []
