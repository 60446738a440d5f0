"""The Raspberry Pi's bundle, on mock GPIO with a pty for its radio."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from fieldside.host.firmware.bundle import build_bundle, write_bundle
from fieldside.robot.safety import RUNNING
from support.boards.emulated_board import open_raw_pty, poll_status, wait_until
from support.boards.firmware import create_firmware_config
from support.boards.mock_gpio import LOGGING_PINS, MOCK_GPIO, parse_pin_levels
from support.controller_harness import FakeHost

_LAUNCHER = (
    LOGGING_PINS
    + """
import runpy, signal, sys, time
sys.modules["numpy"] = None
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGUSR1, lambda *_: time.sleep(60))
runpy.run_path("main.py")
"""
)


@contextmanager
def start_pi(directory):
    with open_raw_pty() as (radio, uart), (directory / "pins").open("w") as pins:
        robot = create_firmware_config("raspberry-pi", serial_port=os.ttyname(uart))
        write_bundle(build_bundle(robot, None), directory)
        command = [sys.executable, "-c", _LAUNCHER]
        with subprocess.Popen(
            command, cwd=directory, env=os.environ | MOCK_GPIO, stdout=pins
        ) as pi:
            try:
                yield pi, radio
            finally:
                pi.kill()


def read_pin_levels(directory):
    return parse_pin_levels((directory / "pins").read_text())


@pytest.mark.parametrize(
    "signal_name", ["SIGINT", "SIGTERM", "SIGUSR1"], ids=["ctrl-c", "stop", "hang"]
)
def test_pi_drives_and_exits_with_pins_low(tmp_path, signal_name):
    host = FakeHost()
    with start_pi(tmp_path) as (pi, radio):
        wait_until(lambda: (status := poll_status(radio, host)) and status.stopped_by == RUNNING)
        wait_until(
            lambda: poll_status(radio, host) and read_pin_levels(tmp_path)["GPIO12"] == 0.632
        )
        assert [read_pin_levels(tmp_path)[f"GPIO{pin}"] for pin in (17, 27, 23, 24)] == [1, 0, 0, 1]
        pi.send_signal(getattr(signal, signal_name))
        pi.wait(10)
    assert set(read_pin_levels(tmp_path).values()) == {0}


_FAKE_LGPIO = """
import sys
from unittest.mock import MagicMock
lgpio = sys.modules["lgpio"] = MagicMock(SET_PULL_NONE="floating", SET_PULL_DOWN="down")
modes = {}
def claim_input(handle, pin, pull="floating"):
    modes[pin] = 0
    print("pull", pin, pull)
lgpio.gpio_claim_input = claim_input
lgpio.gpio_claim_output = lambda handle, pin: modes.update({pin: 2})
lgpio.gpio_get_mode = lambda handle, pin: modes[pin]
lgpio.tx_pwm = lambda handle, pin, frequency_hz, percent: print("duty", pin, percent)
from gpiozero import Device
from gpiozero.pins.lgpio import LGPIOFactory
LGPIOFactory._get_revision = lambda _: 0xC03111
Device.pin_factory = LGPIOFactory(chip=0)
from robot.board.raspberry_pi import RaspberryPi
from robot.wired import wiring
board = RaspberryPi(wiring)
board.open_digital_output(17)(1)
board.open_pwm_output(12)(297)
board.release_outputs()
"""


def test_lgpio_back_end_gets_exact_duty_and_exits_with_pull_downs(tmp_path):
    write_bundle(build_bundle(create_firmware_config("raspberry-pi"), None), tmp_path)
    output = subprocess.check_output([sys.executable, "-c", _FAKE_LGPIO], cwd=tmp_path, text=True)
    events = [line.split() for line in output.splitlines()]
    assert ["duty", "12", "29.7"] in events
    final_pulls = {pin: value for kind, pin, value in events if kind == "pull"}
    assert final_pulls == {"17": "down", "12": "down"}
