"""Times the linked firmware and the float baseline on the same frames, and prints JSON."""

import gc
import json
import time

import core
import float_baseline
from frames import FRAMES, ROBOT_ID, SEED, SESSION_FRAME

_ROUND_COUNT = 15
_TICK_MS = 25
_SESSION_EXPIRY_MS = 20_000
_STOPPED_BY = 3


def measure_copying_us() -> int:
    """Return the time to copy the frames, which on a board is the UART driver's work."""
    inbox = core.inbox
    started_us = time.ticks_us()
    for frame in FRAMES:
        inbox[:FRAME_BYTES] = frame
    return time.ticks_diff(time.ticks_us(), started_us)


def start_session(now_ms: int) -> None:
    """Pass the session frame to the firmware at `now_ms`."""
    core.run_step(0, now_ms)
    core.inbox[: len(SESSION_FRAME)] = SESSION_FRAME
    core.run_step(len(SESSION_FRAME), now_ms)


def measure_firmware_us(now_ms: int) -> int:
    """Return the firmware's time for all frames, copying included."""
    start_session(now_ms)
    inbox, step = core.inbox, core.run_step
    started_us = time.ticks_us()
    for frame in FRAMES:
        inbox[:FRAME_BYTES] = frame
        now_ms += _TICK_MS
        step(FRAME_BYTES, now_ms)
    return time.ticks_diff(time.ticks_us(), started_us)


def count_running_ticks() -> int:
    """Count the ticks that are not halted. A halted tick is cheap, so they get all the time."""
    start_session(0)
    count = 0
    for index, frame in enumerate(FRAMES):
        core.inbox[:FRAME_BYTES] = frame
        core.run_step(FRAME_BYTES, _TICK_MS * (index + 1))
        count += core.signals[_STOPPED_BY] == 0
    return count


def measure_baseline_us() -> int:
    """Return the float baseline's time for all frames."""
    run_tick = float_baseline.run_tick
    started_us = time.ticks_us()
    for frame in FRAMES:
        run_tick(frame, SEED, ROBOT_ID)
    return time.ticks_diff(time.ticks_us(), started_us)


FRAME_BYTES = len(FRAMES[0])
assert float_baseline.run_tick(FRAMES[0], SEED, ROBOT_ID) != (0, 0)
running_tick_count = count_running_ticks()
rounds = []
for index in range(1, _ROUND_COUNT + 1):
    gc.collect()
    firmware_us = measure_firmware_us(index * (_TICK_MS * len(FRAMES) + _SESSION_EXPIRY_MS))
    gc.collect()
    rounds.append(
        [
            (firmware_us - measure_copying_us()) / running_tick_count,
            measure_baseline_us() / len(FRAMES),
        ]
    )
print(json.dumps(rounds))
