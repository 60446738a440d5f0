"""32-bit ARM MicroPython under qemu, which loads the same files as a Pico."""

import os

import pytest

from fieldside.host.firmware.bundle import MpyTarget
from fieldside.sim.hardware_in_loop.micropython_runtime import Interpreter

_ROOT = os.environ.get("FIELDSIDE_ARM_ROOT")  # .ci/run makes one
ARM = Interpreter(
    ("qemu-arm-static", "-L", f"{_ROOT}/usr", f"{_ROOT}/usr/bin/micropython"), MpyTarget("armv6m")
)
needs_arm = pytest.mark.skipif(not _ROOT, reason="FIELDSIDE_ARM_ROOT is not set")
