"""Plays a script to the firmware. This same file runs on every runtime.

A script is a sequence of steps, each a byte of milliseconds, a byte of length and that many bytes.
"""

from fieldside.robot.firmware import run_step

CLOCK_MASK = 0x3FFFFFFF
COLUMNS = 5  # left duty, right duty, kick, stop reason, and a digest of any reply


def play_script(firmware, playbook, script, commands):
    """Run each step of `script`, and write COLUMNS values for it to `commands`."""
    offset = row = 0
    now_ms = CLOCK_MASK - 2000  # the clock wraps early in every script
    signals = firmware.signals
    while offset < len(script):
        step_ms, count = script[offset], script[offset + 1]
        now_ms += step_ms if now_ms <= CLOCK_MASK - step_ms else step_ms - CLOCK_MASK - 1
        for index in range(count):
            firmware.inbox[index] = script[offset + 2 + index]
        offset += 2 + count
        signals[4] = (signals[4] + abs(signals[0]) // 40) & 0xFFFF  # simulated encoder pulses
        signals[5] = (signals[5] + abs(signals[1]) // 60) & 0xFFFF
        if run_step(firmware, playbook, count, now_ms):
            commands[row + 4] = (firmware.outbox[25] << 8) | firmware.outbox[26]
        for column in range(4):
            commands[row + column] = signals[column]
        row += COLUMNS
