"""Whatever the radio, the camera and restarts do, a halt stops the motors and keeps them stopped.

FIELDSIDE_HALT_RUNS sets the number of seeded runs.
"""

import math
import os
import random
from collections import Counter, deque

from fieldside.host.control.factories import create_chassis, create_playbook
from fieldside.host.control.live_side import LiveSide
from fieldside.host.league.messages import VssCommand
from fieldside.host.league.referee_packets import VssReader
from fieldside.host.live.interlock import MotionInterlock
from fieldside.host.live.match.match_state import LiveMatchState
from fieldside.host.live.session import LiveSession
from fieldside.host.radio.radio_link import RadioLink
from fieldside.host.radio.serial_port import SerialPort
from fieldside.host.specs import MatchSpec, RadioSpec
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.side_config import SideConfig
from fieldside.host.tracking.detections import Detection, DetectionFrame
from fieldside.host.vision.vision_input import VisionInput
from fieldside.robot.firmware import Firmware, run_step
from fieldside.robot.signals import LEFT_DUTY, RIGHT_DUTY
from support.controller_harness import SEED, TEAM_NUMBER, VSSS

RUN_COUNT = int(os.environ.get("FIELDSIDE_HALT_RUNS", "150"))
DEADLINE_MS = 200 + 240
STEP_MS = 20
ROBOT_COUNT = 2
TEAM = resolve_team("rule", VSSS)
PLAYBOOK = create_playbook(TEAM, VSSS)
HALTING_COMMANDS = ("halt", "unknown_command")
DURATIONS_MS = (100, 200, 260, 500, 1000, 2000, 3200, 8000, 33_000)
DURATION_WEIGHTS = (20, 20, 20, 20, 20, 10, 6, 2, 0.3)


class DelayQueue:
    """A queue that may stall, delay, or drain at a limited rate."""

    def __init__(self):
        self.items = deque()
        self.delay_ms = self.stalled_until_ms = 0
        self.items_per_step = 15

    def pop_due(self, now_ms):
        for _ in range(self.items_per_step if now_ms >= self.stalled_until_ms else 0):
            if self.items and self.items[0][0] + self.delay_ms <= now_ms:
                yield self.items.popleft()[1]


class Harness:
    """A real host and real firmware. It is also the host's serial port."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.now_ms = self.frozen_until_ms = 0
        self.downlink, self.uplink, self.camera = DelayQueue(), DelayQueue(), DelayQueue()
        self.downlink.delay_ms = self.rng.choice((0, 0, 0, 40, 100, 400))
        self.loss = self.rng.choice((0, 0, 0.05, 0.2))
        self.has_referee, self.has_timestamps = self.rng.random() < 0.3, self.rng.random() < 0.7
        self.robots = [self.boot_robot(robot_id) for robot_id in range(ROBOT_COUNT)]
        self.start_host()
        self.halted_at_ms = {"host": -math.inf}  # by cause, until a start clears it

    def boot_robot(self, robot_id):
        firmware = Firmware()
        firmware.controller.chassis = create_chassis(VSSS.robot, robot_id, SEED)
        firmware.controller.chassis.is_wired = 0  # this camera ignores the wheels
        return firmware, self.rng.choice((0, 2**30 - 2000, self.rng.getrandbits(30))) - self.now_ms

    def start_host(self):
        side = LiveSide(SideConfig("rule", TEAM, 0, TEAM_NUMBER, (VSSS.robot,) * ROBOT_COUNT), VSSS)
        side.broadcast.session, side.coach.rng.state = self.rng.randrange(1, 2**16), 1
        vision = VisionInput(VSSS.pitch, (range(ROBOT_COUNT), None))
        match_state = LiveMatchState(
            VSSS, MatchSpec(), vision, [side], MotionInterlock(False, self.has_referee)
        )
        radio = RadioLink(SerialPort("fake", 0, lambda *_: self), RadioSpec(), [side])
        self.session = LiveSession(vision, match_state, [side], radio, 50)

    def write(self, data):
        self.downlink.items.append((self.now_ms, data))

    def read(self, _):
        return b"".join(self.uplink.pop_due(self.now_ms))

    def send_operator_command(self, command):
        self.session.match_state.apply_operator_command(command)
        if command == "go":
            self.halted_at_ms.pop("host", None)
        else:
            self.halted_at_ms.setdefault("host", self.now_ms)

    def send_referee_command(self, foul):
        data = VssCommand(foul=foul, gameHalf=1, timestamp=5).SerializeToString()
        self.session.handle_referee_packet(VssReader(), data, self.now_ms / 1000)
        if foul == "STOP":
            self.halted_at_ms.setdefault("referee", self.now_ms)
        else:
            self.halted_at_ms.pop("referee", None)

    def inject_event(self):
        """Return how long to run before the next event, in ms."""
        rng = self.rng
        (duration_ms,) = rng.choices(DURATIONS_MS, DURATION_WEIGHTS)
        queue = rng.choice((self.downlink, self.downlink, self.uplink, self.camera))
        match rng.choice(
            ("stall", "stall", "delay", "halt", "go", "host", "robot", "freeze", "referee")
        ):
            case "stall":
                queue.stalled_until_ms = self.now_ms + duration_ms
                queue.items_per_step = rng.choice((1, 2, 15))
            case "delay":
                queue.delay_ms = rng.choice((0, 100, 220, 300, 1000))
            case "halt":
                self.send_operator_command(rng.choice(HALTING_COMMANDS))
            case "go":
                self.send_operator_command("go")
            case "host":
                self.start_host()
                self.halted_at_ms = {"host": min([self.now_ms, *self.halted_at_ms.values()])}
            case "robot":
                robot_id = rng.randrange(ROBOT_COUNT)
                self.robots[robot_id] = self.boot_robot(robot_id)
            case "freeze":
                self.frozen_until_ms = self.now_ms + duration_ms
            case "referee" if self.has_referee:
                self.send_referee_command(rng.choice(("STOP", "GAME_ON", "KICKOFF")))
        return rng.choice((0, 40, 300))

    def run_step(self):
        """Advance by STEP_MS. Return whether any motor is on."""
        self.now_ms += STEP_MS
        now_s = self.now_ms / 1000
        if self.now_ms % 40 == 0:
            frame_s = now_s if self.now_ms >= self.frozen_until_ms else 0
            robots = [Detection(tag, -0.3, 0.3 * tag - 0.2, 1) for tag in range(ROBOT_COUNT)]
            ball = Detection(0, 0.2, 0.01 * math.sin(frame_s))
            snapshot = DetectionFrame(
                [ball], (robots, []), 0, 1 + frame_s if self.has_timestamps else None
            )
            self.camera.items.append((self.now_ms, snapshot))
        for snapshot in self.camera.pop_due(self.now_ms):
            self.session.handle_frame(snapshot, now_s)
        self.session.update_output(now_s)
        packets, is_moving = list(self.downlink.pop_due(self.now_ms)), False
        for firmware, clock_offset_ms in self.robots:
            data = b"".join(packet for packet in packets if self.rng.random() >= self.loss)
            firmware.inbox[: len(data)] = data
            if run_step(firmware, PLAYBOOK, len(data), (self.now_ms + clock_offset_ms) % 2**30):
                self.uplink.items.append((self.now_ms, bytes(firmware.outbox)))
            is_moving |= bool(firmware.signals[LEFT_DUTY] or firmware.signals[RIGHT_DUTY])
        return is_moving


def check_run(seed, counts):
    harness = Harness(seed)

    def run_steps(duration_ms):
        for _ in range(duration_ms // STEP_MS):
            if harness.run_step():
                halted_at_ms = min(harness.halted_at_ms.values(), default=math.inf)
                assert harness.now_ms - halted_at_ms < DEADLINE_MS, f"seed {seed}"
                counts["moving steps"] += 1
                counts["steps moving after a halt"] += halted_at_ms < harness.now_ms

    run_steps(500)
    harness.send_operator_command("go")
    run_steps(200)
    for _ in range(harness.rng.randint(1, 5)):
        run_steps(harness.inject_event())
    harness.send_operator_command(harness.rng.choice(HALTING_COMMANDS))
    for _ in range(harness.rng.randint(0, 2)):
        run_steps(harness.inject_event())
    run_steps(max(harness.downlink.stalled_until_ms - harness.now_ms, 0) + 1200)


def test_duty_is_zero_from_deadline_after_halt_until_start():
    counts = Counter()
    for seed in range(RUN_COUNT):
        check_run(seed, counts)
    print(dict(counts))
    assert counts["moving steps"] > 5 * RUN_COUNT
    assert counts["steps moving after a halt"] > 0
