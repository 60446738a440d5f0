"""Old data must never count as fresh, at the robot or at the host."""

import socket
import threading
import time
from contextlib import closing

import pytest

from fieldside.host.league.messages import SslWrapper
from fieldside.host.league.vision_packets import decode_ssl, encode_ssl
from fieldside.host.live.status import format_status_line
from fieldside.host.radio.serial_port import SerialPort
from fieldside.host.tracking.detections import Detection, DetectionFrame
from fieldside.host.vision.clock_sync import ClockSync
from fieldside.host.vision.sources import NetworkSource
from fieldside.host.vision.vision_input import VisionInput
from fieldside.robot.safety import RUNNING
from fieldside.robot.world import BALL
from support.boards.emulated_board import wait_until
from support.controller_harness import VSSS
from support.live_harness import FakeRadio, LiveHarness
from support.processes import find_free_ports


def start_play(**options):
    harness = LiveHarness(**options)
    assert harness.run_for_ms(1500)[-1] == RUNNING
    return harness


def get_status_line(harness):
    return format_status_line(harness.session, 50, harness.now_s)


@pytest.mark.parametrize("command", ["halt", ""], ids=["halted", "no command"])
@pytest.mark.parametrize("stall_ms", [3300, 8000])
def test_robots_stay_stopped_after_radio_stall_until_operator_starts(command, stall_ms):
    harness = start_play()
    harness.radio.is_stalled, harness.radio.max_read_bytes = True, 8
    assert RUNNING not in harness.run_for_ms(stall_ms)[200:]
    if command:
        harness.send_operator_command(command)
    harness.radio.is_stalled = False
    assert RUNNING not in harness.run_for_ms(5000)
    assert "press g" in get_status_line(harness)
    harness.send_operator_command("go")
    assert harness.run_for_ms(100)[-1] == RUNNING


def test_short_radio_stall_resumes_without_operator():
    harness = start_play()
    harness.radio.is_stalled = True
    harness.run_for_ms(1000)
    harness.radio.is_stalled = False
    assert harness.run_for_ms(200)[-1] == RUNNING


def test_radio_with_constant_high_delay_never_moves_robots():
    harness = LiveHarness(radio=FakeRadio(delay_ms=260))
    assert RUNNING not in harness.run_for_ms(5000)


def test_rebooted_robot_waits_for_operator():
    harness = start_play()
    harness.run_for_ms(2000)
    harness.robot_firmware = harness.robot.create_firmware()
    assert RUNNING not in harness.run_for_ms(3000)
    harness.send_operator_command("go")
    assert harness.run_for_ms(100)[-1] == RUNNING


def test_late_vision_halts_and_shows_its_delay():
    harness = start_play()
    harness.vision_delay_s = 1
    assert RUNNING not in harness.run_for_ms(4000)[200:]
    assert "HALT: late vision" in get_status_line(harness)
    assert harness.session.age_ms == pytest.approx(1060, abs=25)
    harness.send_operator_command("go")
    assert RUNNING not in harness.run_for_ms(500)
    harness.vision_delay_s = 0
    harness.run_for_ms(200)
    harness.send_operator_command("go")
    assert (harness.run_for_ms(100)[-1], harness.session.age_ms) == (
        RUNNING,
        pytest.approx(55, abs=10),
    )


def test_slowly_growing_vision_backlog_is_measured():
    clock = ClockSync()
    for index in range(300):
        clock.get_timestamp(DetectionFrame([], ([], []), timestamp_s=9 + index / 30), index / 29)
    assert clock.lag_s == pytest.approx(299 / 29 - 299 / 30, abs=0.01)


@pytest.mark.parametrize(("interval_s", "is_late"), [(0.001, True), (0.02, False)])
def test_frames_without_timestamps_after_gap_are_late_until_rate_is_steady(interval_s, is_late):
    clock, snapshot = ClockSync(), DetectionFrame([], ([], []))
    for index in range(200):
        clock.get_timestamp(snapshot, index * 0.02)
    for index in range(12):
        clock.get_timestamp(snapshot, 6 + index * interval_s)
    assert (clock.lag_s > 1) == is_late


def test_processing_time_in_ssl_packet_gives_age():
    packet = SslWrapper.FromString(encode_ssl(DetectionFrame([], ([], []), timestamp_s=100), 1))
    packet.detection.t_sent = 101
    assert decode_ssl(packet.SerializeToString()).snapshot.age_s == 1


def test_loopback_frame_age_uses_wall_clock():
    (port,) = find_free_ports(1)
    source = NetworkSource(f"ssl://127.0.0.1:{port}", "", VisionInput(VSSS.pitch, (None, None)))
    with closing(source), socket.socket(type=socket.SOCK_DGRAM) as camera:
        packet = encode_ssl(DetectionFrame([], ([], []), timestamp_s=time.time() - 1), 1)
        camera.sendto(packet, ("127.0.0.1", port))
        assert next(source.receive_pending()).age_s >= 1


@pytest.mark.parametrize("skew_s", [-0.4, 0.4, 0.08, 3600])
def test_cameras_with_different_clocks_track_every_object(skew_s):
    vision = VisionInput(VSSS.pitch, (None, None))
    for index in range(90):
        now_s = index / 60
        left = DetectionFrame([], ([Detection(0, -0.3, 0, 0)], []), 0, 100 + now_s)
        right = DetectionFrame([Detection(0, 0.4 * now_s, 0)], ([], []), 1, 100 + now_s + skew_s)
        vision.track_frame(left, now_s)
        vision.track_frame(right, now_s + 0.002)
        robot, ball = vision.get_estimates()[0], vision.get_estimates()[BALL]
        assert index < 3 or (robot.known, ball.known) == (1, 1)
        assert index < 30 or ball.x_m == pytest.approx(0.4 * now_s, abs=0.005)


def test_one_short_firasim_step_does_not_change_time_scale():
    clock = ClockSync()
    for step in (0, 16, 32, 35, 51, 67):
        clock.get_timestamp(DetectionFrame([], ([], []), step=step), 0)
    assert clock.time_s == pytest.approx(0.067)


def test_port_reopens_outside_calling_thread():
    radio, may_connect, threads = FakeRadio(), threading.Event(), []

    def open_radio(*_):
        threads.append(threading.current_thread())
        assert len(threads) == 1 or may_connect.wait(30)
        return radio.open()

    port = SerialPort("fake", 0, open_radio)
    radio.is_plugged_in = False
    port.write(b"frame")
    radio.is_plugged_in = True
    assert (port.read(1), port.read(2), port.is_open) == (b"", b"", False)
    may_connect.set()
    wait_until(lambda: port.is_open)
    assert threads[1:] != [threading.current_thread()] and len(threads) == 2
