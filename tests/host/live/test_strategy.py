"""A strategy in a live session, with a fake clock and a fake process."""

import math

import pytest

from fieldside.host.errors import FieldsideError
from fieldside.host.league.messages import FiraPacket
from fieldside.host.radio.fira_output import FiraOutput
from fieldside.host.strategy.commands import play_role
from fieldside.host.strategy.live import LiveStrategy
from fieldside.host.strategy.messages import Reply
from fieldside.host.tracking.detections import Detection, DetectionFrame
from fieldside.robot.safety import HALTED, NOT_SEEN, RUNNING, WRONG_MOTION
from fieldside.robot.world import GOALKEEPER
from fieldside.sim.api import Wheels
from support.controller_harness import VSSS
from support.live_harness import FakeRadio, LiveHarness


class FakeProcess:
    """Replies with `commands`, `duration_s` after each call on `get_time_s`'s clock."""

    name = "mine.py"

    def __init__(self, get_time_s, commands):
        self.get_time_s, self.commands = get_time_s, commands
        self.duration_s, self.called_at_s, self.state, self.error = 0.003, None, None, None
        self.has_reported = False

    def send_state(self, state, timeout_s):
        assert self.called_at_s is None
        self.state, self.called_at_s, self.has_reported = state, self.get_time_s(), False

    def receive_reply(self):
        if self.error:
            raise self.error
        if self.called_at_s is None:
            return None
        elapsed_s = self.get_time_s() - self.called_at_s
        if elapsed_s >= self.duration_s:
            self.called_at_s = None
            return Reply.COMMANDS, self.commands
        if elapsed_s > 0.09 and not self.has_reported:
            self.has_reported = True
            return Reply.LATE, "mine.py, line 7"
        return None


def start_harness(commands, **options):
    harness = LiveHarness(**options)
    process = FakeProcess(lambda: harness.now_s, commands)
    harness.session.add_strategy(LiveStrategy(process, harness.side, VSSS))
    assert harness.run_for_ms(1500)[-1] == RUNNING
    return harness, process, harness.robot_firmware.controller


def get_wheel_speeds_mm_s(controller):
    drive = controller.drive
    return drive.forward_mm_s - drive.turn_mm_s, drive.forward_mm_s + drive.turn_mm_s


def test_robot_switches_between_wheels_and_roles_on_slow_radio():
    harness, process, controller = start_harness(
        (Wheels(0.12, 0.24), None, None), radio=FakeRadio(9600), baud=9600
    )
    assert get_wheel_speeds_mm_s(controller) == (120, 240)
    process.commands = play_role("goalkeeper"), Wheels(1, 1), None
    assert set(harness.run_for_ms(1000)) == {RUNNING}
    assert (controller.is_wheel_controlled, controller.world.role[0]) == (0, GOALKEEPER)
    assert process.state.roles[0] == "goalkeeper"
    assert harness.radio.max_queued_ms <= 0


def test_speed_cap_visibility_and_line_up_override_wheel_commands():
    harness, process, controller = start_harness((Wheels(9, 9), None, None))
    controller.chassis.speed_cap_mm_s = 200
    harness.run_for_ms(100)
    assert get_wheel_speeds_mm_s(controller) == (200, 200)
    robot = harness.robots.pop(0)
    assert harness.run_for_ms(400)[-1] == NOT_SEEN
    assert process.state.ours[0] is None
    harness.robots.append(robot._replace(heading_rad=math.nan))
    assert set(harness.run_for_ms(400)) == {NOT_SEEN}
    harness.robots[-1] = robot
    harness.send_operator_command("line_up")
    harness.run_for_ms(400)
    assert (controller.is_wheel_controlled, controller.target.is_valid) == (0, 1)
    assert process.state.referee == "place"


def test_wheel_driven_robot_that_does_not_move_as_commanded_is_stopped():
    harness, _, controller = start_harness((Wheels(0.5, 0.5), None, None))
    controller.chassis.is_wired = 1  # this camera shows it stationary
    assert harness.run_for_ms(1600)[-1] == WRONG_MOTION


def test_hung_strategy_halts_robots_within_300_ms_and_names_line(caplog):
    radio = FakeRadio(57_600, delay_ms=30)
    harness, process, _ = start_harness((Wheels(0.3, 0.6), None, None), radio=radio)
    process.duration_s = 1
    assert set(harness.run_for_ms(900)[200:]) == {HALTED}
    assert "mine.py, line 7: play was still running after 100 ms" in caplog.text
    process.duration_s = 0.15
    assert set(harness.run_for_ms(600)) == {HALTED}
    process.duration_s = 0.06
    assert set(harness.run_for_ms(800)[400:]) == {RUNNING}
    process.duration_s = 99
    with pytest.raises(FieldsideError, match=r"mine.py, line 7: .* no reply for 7 s"):
        harness.run_for_ms(7500)


@pytest.mark.parametrize(
    ("first_s", "duration_ms", "expected_ms"), [(4, 5, 5), (0, 200, 200), (0, 900, 250)]
)
def test_lockstep_reply_waits_for_strategy_within_limit(first_s, duration_ms, expected_ms):
    harness, replies, now_ms = LiveHarness(), [], 0
    session = harness.session
    session.output = FiraOutput(replies.append, VSSS, 0.025, {harness.side: range(3)})
    process = FakeProcess(lambda: now_ms / 1000, [Wheels(0.1, 0.1)] * 3)
    session.add_strategy(LiveStrategy(process, harness.side, VSSS))
    for frame in range(20):
        process.duration_s = {0: first_s, 19: duration_ms / 1000}.get(frame, 0)
        snapshot = DetectionFrame([Detection(0, 0, 0)], (harness.robots, []), 0, frame / 60)
        session.handle_frame(snapshot, now_ms / 1000)
        sent_at_ms = now_ms
        while len(replies) == frame:
            now_ms += 1
            session.update_output(now_ms / 1000)
    assert now_ms - sent_at_ms == pytest.approx(expected_ms, abs=3)
    command = FiraPacket.FromString(replies[-1]).cmd.robot_commands[0]
    assert command.wheel_left == pytest.approx(4 * (duration_ms == expected_ms), abs=0.1)
