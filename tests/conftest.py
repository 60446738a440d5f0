import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# These tests start no emulator, browser or server.
QUICK_PREFIXES = (
    "host/config/",
    "host/control/",
    "host/learning/",
    "host/teams/",
    "host/tracking/",
    "host/test_gains.py",
    "released/test_pinned_matches.py",
    "robot/behaviours/",
    "robot/control/",
    "robot/numeric/",
    "robot/policy/",
    "robot/programs/",
    "robot/protocol/test_frames.py",
    "robot/test_safety.py",
    "sim/referee/",
    "test_reference.py",
)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

# For the processes that tests start: they import `support`, and need not parse the sources anew.
paths = (str(Path(__file__).parent), os.environ.get("PYTHONPATH"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


@pytest.fixture(scope="session", autouse=True)
def isolate_state_directory(tmp_path_factory):
    """Keep `play`'s checkpoints out of the user's own state directory."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


def pytest_addoption(parser):
    parser.addoption("--update-reference", action="store_true", help="Rewrite docs/reference.")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.relative_to(Path(__file__).parent).as_posix().startswith(QUICK_PREFIXES):
            item.add_marker("quick")
