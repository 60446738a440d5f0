"""ESP-NOW and the dongle, on MicroPython with the radio's modules faked."""

import os
import select
import shutil
import subprocess
import time

from fieldside.host.firmware.bundle import build_bundle, build_dongle_bundle, write_bundle
from fieldside.sim.hardware_in_loop.micropython_runtime import get_desktop_interpreter
from fieldside.sim.hardware_in_loop.repl_client import ON_BOARD_DIRECTORY
from support.boards.emulated_board import open_raw_pty
from support.boards.firmware import create_firmware_config, parse_status
from support.controller_harness import FakeHost

FAKE_MODULES = {
    "network.py": b"""
STA_IF = 0
class WLAN:
    def __init__(self, interface): pass
    def active(self, on): pass
    def config(self, channel): assert channel == 6
""",
    "espnow.py": b"""
received, sent = [], []
class ESPNow:
    def active(self, on): pass
    def add_peer(self, mac): assert mac == b"\\xff" * 6
    def any(self): return bool(received)
    def irecv(self, timeout_ms): return [b"host..", received.pop(0)]
    def send(self, mac, message, wait): sent.append(bytes(message))
""",
}


def test_robot_drives_and_replies_over_esp_now(tmp_path):
    interpreter, host = get_desktop_interpreter(), FakeHost()
    robot = create_firmware_config("esp32", radio="espnow", wifi_channel=6)
    write_bundle(build_bundle(robot, interpreter.target) | FAKE_MODULES, tmp_path)
    shutil.copy(ON_BOARD_DIRECTORY / "machine.py", tmp_path)
    script = f"""
import espnow, machine, sys
espnow.received.append({host.build_session_frame()!r})
espnow.received.append({host.build_wheels_frame(500, 500, poll_id=0)!r})
from robot.board.microcontroller import Microcontroller
report = lambda _: (print(machine.levels[27], espnow.sent[0].hex()), sys.exit())
Microcontroller.sleep_briefly = report
import main
"""
    output = subprocess.check_output([*interpreter.command, "-c", script], cwd=tmp_path, text=True)
    duty, reply = output.split()
    assert int(duty) > 0 and parse_status(bytes.fromhex(reply)).stopped_by == 0


def test_dongle_forwards_all_bytes_and_exits_on_ctrl_c_when_idle(tmp_path):
    interpreter = get_desktop_interpreter()
    write_bundle(build_dongle_bundle(6, interpreter.target) | FAKE_MODULES, tmp_path)
    echo_script = "import espnow; espnow.sent = espnow.received; import main"
    with open_raw_pty() as (dongle_end, usb):
        command = [*interpreter.command, "-c", echo_script]
        with subprocess.Popen(command, cwd=tmp_path, stdin=dongle_end, stdout=dongle_end) as dongle:
            try:
                data, echoed = FakeHost().build_session_frame() + bytes(range(256)), b""
                os.write(usb, data)
                while len(echoed) < len(data) and select.select([usb], [], [], 10)[0]:
                    echoed += os.read(usb, 1024)
                assert echoed == data
                time.sleep(0.7)
                os.write(usb, b"\r\x03")
                assert dongle.wait(10) == 0
            finally:
                dongle.kill()


_DONGLE_BOOT = """
import espnow, network, select, sys
events, timeouts_ms = [], set()
class FakeMicropython:
    kbd_intr = events.append
class FakeSelect:
    POLLIN = select.POLLIN
    class poll:
        def register(self, *arguments):
            self.poller = select.poll()
            self.poller.register(*arguments)
        def poll(self, timeout_ms):
            timeouts_ms.add(timeout_ms)
            if b"".join(espnow.sent) == b"\\x03frame":
                print(events, timeouts_ms)
                sys.exit()
            return self.poller.poll(timeout_ms)
sys.modules.update(micropython=FakeMicropython, select=FakeSelect)
network.WLAN.active = lambda *_: events.append("wifi")
import main
"""


def test_dongle_boots_mid_frame_with_nonblocking_poll(tmp_path):
    interpreter = get_desktop_interpreter()
    write_bundle(build_dongle_bundle(6, interpreter.target) | FAKE_MODULES, tmp_path)
    with open_raw_pty() as (dongle_end, usb):
        os.write(usb, b"\x03frame")
        command = [*interpreter.command, "-c", _DONGLE_BOOT]
        output = subprocess.check_output(command, cwd=tmp_path, stdin=dongle_end, timeout=30)
    assert output == b"[-1, 'wifi'] {0}\n"
