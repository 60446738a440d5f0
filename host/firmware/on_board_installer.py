"""The steps before and after a bundle is copied. MicroPython runs this file on the board.

From the first step until the last, main.py only holds the motors' pins low.
"""

import binascii
import hashlib
import os

MAIN_HEADER = "# Written by fieldside flash, which replaces it."
NEW_MAIN = "main.new"
DRY_RUN = "dry_run"  # the `__name__` under which main.py starts the hardware and returns
_OWNER_MARKER_PATH = "robot/made-by-fieldside"
_DIRECTORY_MODE_BIT = 0x4000


def _has_path(path: str) -> bool:
    try:
        os.stat(path)
    except OSError:
        return False
    return True


def _back_up_path(path: str) -> None:
    backup_path, suffix_number = path + ".user", 1
    while _has_path(backup_path):
        suffix_number += 1
        backup_path = path + ".user" + str(suffix_number)
    os.rename(path, backup_path)
    print("Your own", path, "is kept as", backup_path)


def _clear_directory(directory: str) -> None:
    for name in os.listdir(directory):
        path = directory + "/" + name
        if os.stat(path)[0] & _DIRECTORY_MODE_BIT:
            _clear_directory(path)
            os.rmdir(path)
        elif path != _OWNER_MARKER_PATH:
            os.remove(path)


def activate_main() -> None:
    """Atomically replace main.py with the staged file."""
    getattr(os, "replace", os.rename)(NEW_MAIN, "main.py")


def dry_run_main() -> None:
    """Run the new main.py as a boot would, without driving. Raises whatever a boot would raise."""
    with open(NEW_MAIN) as main:
        exec(main.read(), {"__name__": DRY_RUN})


def prepare_install(stub_source: str) -> None:
    """Back up the user's files, install `stub_source` as main.py, and clear robot/."""
    if _has_path("main.py"):
        with open("main.py", "rb") as main:
            is_generated = main.read(len(MAIN_HEADER)) == MAIN_HEADER.encode()
        if not is_generated:
            _back_up_path("main.py")
    with open(NEW_MAIN, "w") as new_main:
        new_main.write(stub_source)
    activate_main()
    if _has_path("robot") and not _has_path(_OWNER_MARKER_PATH):
        _back_up_path("robot")
    if not _has_path("robot"):
        os.mkdir("robot")
        open(_OWNER_MARKER_PATH, "w").close()
    _clear_directory("robot")


def verify_digests(digests: dict[str, str]) -> None:
    """Raise OSError unless each path in `digests` has its SHA-256 hex digest."""
    for path, expected in digests.items():
        digest = hashlib.sha256()
        with open(path, "rb") as file:
            while block := file.read(512):
                digest.update(block)
        if binascii.hexlify(digest.digest()).decode() != expected:
            raise OSError(path + " is corrupt: its SHA-256 differs from the source's")
