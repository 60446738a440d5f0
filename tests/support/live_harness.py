"""A live session with a fake clock, camera and radio."""

import random
from collections import deque

from fieldside.host.control.live_side import LiveSide
from fieldside.host.league.messages import SslReferee, VssCommand
from fieldside.host.league.referee_packets import READERS
from fieldside.host.live.interlock import MotionInterlock
from fieldside.host.live.match.match_state import LiveMatchState
from fieldside.host.live.session import LiveSession
from fieldside.host.radio.radio_link import RadioLink
from fieldside.host.radio.serial_port import SerialPort
from fieldside.host.specs import MatchSpec, RadioSpec
from fieldside.host.teams.side_config import SideConfig
from fieldside.host.tracking.detections import Detection, DetectionFrame
from fieldside.host.vision.vision_input import VisionInput
from fieldside.robot.firmware import run_step
from fieldside.robot.signals import STOPPED_BY
from support.boards.firmware import create_firmware_config
from support.controller_harness import TEAM_NUMBER, VSSS
from support.runtimes.frame_sequences import create_random_policy_team


def encode_ssl_command(command, score=(0, 0), stage=1, **fields):
    """Return a serialised ssl-game-controller packet."""
    zeros = dict.fromkeys(
        ("red_cards", "yellow_cards", "timeouts", "timeout_time", "goalkeeper"), 0
    )
    blue, yellow = ({"name": b"", "score": goals, **zeros} for goals in score)
    times = {"packet_timestamp": 1_800_000_000_000_000, "command_timestamp": 1}
    packet = SslReferee(
        stage=stage, command=command, command_counter=1, blue=blue, yellow=yellow, **times, **fields
    )
    return packet.SerializeToString()


def generate_mutations(samples, count, seed=0):
    """Yield `count` copies of `samples` with random corruption and truncation."""
    rng = random.Random(seed)
    special_values = (
        b"\xff" * 8,
        b"\0" * 8,
        b"\0\0\xc0\x7f",
        b"\0\0\x80\x7f",
        b"\xf0\x7f",
        b"\xef\x7f",
    )
    for _ in range(count):
        data = bytearray(rng.choice(samples))
        for _ in range(rng.randrange(4)):
            offset, replacement = (
                rng.randrange(len(data) + 1),
                rng.choice((*special_values, rng.randbytes(1))),
            )
            data[offset : offset + rng.choice((len(replacement), len(replacement), 0, 9))] = (
                replacement
            )
        yield bytes(data[: rng.choice((None, None, None, rng.randrange(len(data) + 1)))])


class FakeRadio:
    """Both ends of a buffered half-duplex radio that loses `burst_ms` of each second.

    With `window_ms` above 1 it transmits in bursts, as a SiK radio does.
    """

    def __init__(self, air_bps=1e6, delay_ms=0, window_ms=1, burst_ms=0):
        self.byte_ms, self.delay_ms = 10_000 / air_bps, delay_ms
        self.window_ms, self.burst_ms = window_ms, burst_ms
        self.now_ms = self.busy_until_ms = self.uplink_busy_until_ms = 0
        self.downlink, self.uplink = deque(), deque()
        self.max_queued_ms = 0
        self.is_plugged_in = True
        self.max_read_bytes = 1024
        self.is_stalled = False  # it accepts writes, and queues them

    def open(self, *_):
        if not self.is_plugged_in:
            raise OSError("no such port")
        return self

    def close(self):
        pass

    def write(self, data):
        self.open()
        self.max_queued_ms = max(self.max_queued_ms, self.busy_until_ms - self.now_ms)
        self.busy_until_ms = max(self.busy_until_ms, self.now_ms)
        for byte in data:
            self.busy_until_ms += self.byte_ms
            self.downlink.append((self.busy_until_ms, byte))

    def read(self, _):
        self.open()
        return self.uplink.popleft()[1] if self.uplink and self.uplink[0][0] <= self.now_ms else b""

    def receive_downlink(self):
        """Return the bytes that reach the robots in this millisecond."""
        received = bytearray()
        while self.now_ms % self.window_ms == 0 and self.downlink and not self.is_stalled:
            sent_ms, byte = self.downlink[0]
            if sent_ms + self.delay_ms > self.now_ms or len(received) >= self.max_read_bytes:
                break
            self.downlink.popleft()
            if sent_ms % 1013 >= self.burst_ms and self.now_ms > self.uplink_busy_until_ms:
                received.append(byte)
        return received

    def send_uplink(self, data):
        """Transmit a robot's reply, which is lost if it collides with the downlink."""
        duration_ms = len(data) * self.byte_ms
        if self.window_ms == 1:
            self.uplink_busy_until_ms = self.now_ms + duration_ms
            if self.busy_until_ms > self.now_ms:
                return
        self.uplink.append((self.now_ms + duration_ms + self.delay_ms, data))


class LiveHarness:
    """A host, with real firmware as robot 0. The camera reports `ball` and `robots`."""

    def __init__(self, start=True, referee=None, radio=None, team=None, match=None, **radio_spec):
        self.radio = radio or FakeRadio()
        team = team or create_random_policy_team(VSSS, "compact")
        side_config = SideConfig("ours", team, 0, TEAM_NUMBER, (VSSS.robot,) * 3)
        self.side = LiveSide(side_config, VSSS, "--team ours.json")
        self.vision = VisionInput(VSSS.pitch, ([0, 1, 2], None))
        self.interlock = MotionInterlock(start, referee is not None)
        self.match_state = LiveMatchState(
            VSSS,
            MatchSpec(**match or {}),
            self.vision,
            [self.side],
            self.interlock,
        )
        port = SerialPort("fake", 0, self.radio.open, lambda callback: callback())
        output = RadioLink(port, RadioSpec(**radio_spec), [self.side])
        self.session = LiveSession(self.vision, self.match_state, [self.side], output, 50)
        self.reader = READERS[referee]() if referee else None
        self.robot = create_firmware_config()
        self.robot_firmware = self.robot.create_firmware()
        self.robot_firmware.controller.chassis.is_wired = 0  # this camera ignores the wheels
        self.ball, self.ball_m_s = (0.0, 0.0), 0.0
        self.robots = [Detection(tag, -0.3, 0.3 * tag - 0.3, 0) for tag in range(3)]
        self.camera = "live"  # or "off", "frozen", or "no timestamp", which also has no noise
        self.opponents = []
        self.vision_delay_s = 0
        self.on_iteration = lambda now_s: None
        self._queued_frames = deque()
        self._due_s = 0
        self._timestamp_s = None

    @property
    def now_s(self):
        return self.radio.now_ms / 1000

    @property
    def stopped_by(self):
        return self.robot_firmware.signals[STOPPED_BY]

    def send_operator_command(self, command):
        self.match_state.apply_operator_command(command)

    def send_referee_command(self, data=None, **command):
        data = data or VssCommand(**command).SerializeToString()
        self.session.handle_referee_packet(self.reader, data, self.now_s)

    def _capture_frame(self):
        if self.camera != "frozen":
            self._timestamp_s = 5 + self.now_s if self.camera == "live" else None
        if self.ball:
            self.ball = min(max(self.ball[0] + self.ball_m_s / 50, -0.82), 0.82), self.ball[1]
        balls = [Detection(0, *self.ball)] if self.ball else []
        snapshot = DetectionFrame(balls, (list(self.robots), self.opponents), 0, self._timestamp_s)
        self._queued_frames.append((self.now_s, snapshot))
        while self._queued_frames and self._queued_frames[0][0] <= self.now_s - self.vision_delay_s:
            self.session.handle_frame(self._queued_frames.popleft()[1], self.now_s)

    def run_for_ms(self, duration_ms):
        """Advance by `duration_ms`, and return the robot's stop reason in each millisecond."""
        reasons = []
        for _ in range(duration_ms):
            self.radio.now_ms += 1
            has_frame = self.radio.now_ms % 20 == 0 and self.camera != "off"
            if has_frame:
                self._capture_frame()
            if has_frame or self.now_s >= self._due_s:
                self._due_s = self.session.update_output(self.now_s)
                self.on_iteration(self.now_s)
            received = self.radio.receive_downlink()
            self.robot_firmware.inbox[: len(received)] = received
            if run_step(self.robot_firmware, self.robot.playbook, len(received), self.radio.now_ms):
                self.radio.send_uplink(bytes(self.robot_firmware.outbox))
            reasons.append(self.stopped_by)
        return reasons
