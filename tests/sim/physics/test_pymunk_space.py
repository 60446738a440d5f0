import subprocess
import sys

# Runs in a subprocess, because the failure is a crash.
_FREE_SPACES_ON_THREADS = """
import gc, sys
from concurrent.futures import ThreadPoolExecutor
from fieldside.host.config.pitches import PITCHES
from fieldside.sim.physics.pymunk_space import PhysicsSpace

def create_and_free_space(setup):
    PhysicsSpace(setup, dict.fromkeys(range(6), setup.robot))
    gc.collect()

gc.freeze()
sys.setswitchinterval(1e-6)
list(ThreadPoolExecutor(4).map(create_and_free_space, [PITCHES["vsss-3v3"]] * 400))
"""


def test_space_is_freed_safely_during_concurrent_garbage_collection():
    process = subprocess.run([sys.executable, "-c", _FREE_SPACES_ON_THREADS], capture_output=True)
    assert (process.returncode, process.stderr) == (0, b"")
