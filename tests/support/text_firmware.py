"""A club's own firmware for the text protocol, on the diagnostics harness's simulated robots."""

import math
import re

import serial

from fieldside.host.radio import duty_link
from support.diagnostics_harness import DiagnosticsHarness


def parse_text_line(line):
    """Return the left and right values of `<id,left,right,...>` by id."""
    assert re.fullmatch(rb"<\d(,-?\d+)+>\n", line), line
    values = list(map(int, line[1:-2].split(b",")))
    return {
        values[index]: (values[index + 1], values[index + 2]) for index in range(0, len(values), 3)
    }


class TextFirmware:
    """Applies each line until the next one, or for `timeout_s`."""

    def __init__(self, clock, timeout_s):
        self._clock, self.timeout_s = clock, timeout_s
        self.commands, self.received_at_s, self.line_count = {}, 0, 0

    def step_robots(self, match_state, data_by_id):
        for line in data_by_id[0].splitlines(keepends=True):
            self.commands, self.received_at_s = parse_text_line(line), self._clock()
            self.line_count += 1
        is_running = self._clock() - self.received_at_s < self.timeout_s
        for robot_id, (left, right) in self.commands.items():
            drivetrain = match_state.bodies.drivetrains[robot_id]
            drivetrain.left_duty_permille = is_running * round(left * 1000 / 255)
            drivetrain.right_duty_permille = is_running * round(right * 1000 / 255)
        return b""


def create_text_harness(stack, monkeypatch, timeout_s=math.inf, **faults):
    """Return a harness that is also every serial port. Its time is simulated."""
    harness = DiagnosticsHarness(stack, **faults)
    harness.robots = TextFirmware(lambda: harness.now_s, timeout_s)
    monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: harness)
    monkeypatch.setattr(duty_link, "_WATCHDOG_TIMEOUT_S", math.inf)  # it uses the wall clock
    return harness
