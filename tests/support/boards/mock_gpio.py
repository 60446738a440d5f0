"""gpiozero's mock pins, with every change printed."""

import re

MOCK_GPIO = {"GPIOZERO_PIN_FACTORY": "mock", "GPIOZERO_MOCK_PIN_CLASS": "mockpwmpin"}
LOGGING_PINS = """
import os
from gpiozero.pins import mock
change = mock.MockPin._change_state
def change_with_logging(pin, value):
    os.write(1, f"{pin.info.name} {float(value)};".encode())
    return change(pin, value)
mock.MockPin._change_state = change_with_logging
"""


def parse_pin_levels(output):
    """Return each pin's last level in the `output` of LOGGING_PINS."""
    return {name: float(level) for name, level in re.findall(r"(GPIO\d+) ([\d.]+);", output)}
