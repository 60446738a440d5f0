"""Clocks, tags and cameras, between the packets and the tracker."""

import csv
import math
import os
from pathlib import Path

import numpy as np
import pytest

from fieldside.host.league.vision_packets import encode_ssl
from fieldside.host.tracking.detections import Detection, DetectionFrame
from fieldside.host.vision.clock_sync import ClockSync
from fieldside.host.vision.vision_input import VisionInput
from fieldside.robot.world import BALL
from fieldside.sim.match.match import Match, Phase
from fieldside.sim.match.match_factory import MatchFactory
from support.controller_harness import VSSS

TRACKS_DIRECTORY = os.environ.get("FIELDSIDE_TRACKS")


def create_vision(blue_tags=None):
    return VisionInput(VSSS.pitch, (blue_tags, None))


def create_snapshot(ball=None, blue=(), **clock):
    return DetectionFrame([Detection(0, *ball)] if ball else [], (blue, []), **clock)


def compute_timestamps(clock_name, values, period_s=0.001):
    clock = ClockSync()
    timestamps_s = (
        clock.get_timestamp(create_snapshot(**{clock_name: value}), index * period_s)
        for index, value in enumerate(values)
    )
    return [time_s if time_s is None else round(time_s, 3) for time_s in timestamps_s]


def test_firasim_step_counts_milliseconds():
    assert compute_timestamps("step", [160, 176, 176, 208, 0, 16]) == [
        0,
        0.016,
        None,
        0.048,
        0.058,
        0.074,
    ]


def test_travesim_counts_ten_millisecond_ticks_in_sixteen_bits():
    assert compute_timestamps("step", [65534, 65535, 0, 2]) == [0, 0.01, 0.02, 0.04]


def test_stale_frame_is_dropped_and_clock_reset_is_followed():
    timestamps_s = [1e9, 1e9 + 0.02, 1e9 + 0.01, 5, 5.02, 9e9]
    assert compute_timestamps("timestamp_s", timestamps_s, 0.02) == [0, 0.02, None, 0.06, 0.08, 0.1]


def test_burst_arrivals_without_timestamps_give_steady_speed():
    vision, speeds, rng = create_vision(), [], np.random.default_rng(0)
    arrival_s = 0
    for frame in range(300):
        arrival_s = max(frame / 30 + rng.choice((0, 0, 0.025, 0.033)), arrival_s + 0.0006)
        assert (
            vision.track_frame(create_snapshot((0.12 * frame / 30 - 0.6, 0)), arrival_s) is not None
        )
        speeds.append(vision.get_estimates()[BALL].vx_m_s)
    assert speeds[30:] == pytest.approx([0.12] * 270, rel=0.1)


def test_two_unordered_cameras_give_one_continuous_track():
    vision = create_vision()
    for frame in range(60):
        x_m = 0.01 * frame - 0.3
        for camera, lag_s, is_visible in ((0, 0, x_m < 0.1), (1, 0.005, x_m > -0.1)):
            robots = [Detection(7, x_m + 0.01 * camera, 0, 0)] * is_visible
            snapshot = create_snapshot(
                None, robots, camera=camera, timestamp_s=9 + frame / 60 - lag_s
            )
            assert vision.track_frame(snapshot, frame / 60) is not None
            vision.get_estimates()
            ((tag, robot),) = vision.get_known_robots(0)
            assert (tag, robot.x_m) == (7, pytest.approx(x_m, abs=0.02))


def test_tags_map_to_robot_ids_and_unknown_tag_is_reported():
    vision = create_vision([10, 3])
    vision.track_frame(
        create_snapshot(None, [Detection(3, 0.3, 0), Detection(10, 0.1, 0), Detection(0, 0, 0)]), 0
    )
    vision.get_estimates()
    assert [(number, robot.x_m) for number, robot in vision.get_known_robots(0)] == [
        (0, 0.1),
        (1, 0.3),
    ]
    assert vision.unknown_tags[0] == {0}


def test_substitute_takes_slot_of_expired_tag():
    vision = create_vision()
    for frame in range(80):
        tags = range(5) if frame < 10 else range(1, 6)
        robots = [Detection(tag, 0.2 * tag - 0.5, 0, 0) for tag in tags]
        vision.track_frame(create_snapshot(None, robots, timestamp_s=1 + frame / 40), frame / 40)
    vision.get_estimates()
    assert sorted(tag for tag, _ in vision.get_known_robots(0)) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("noise_m", [0.001, 0.003, 0.008])
def test_tracker_error_is_below_raw_position_and_finite_difference_error(noise_m):
    times_s = np.arange(1200) / 60
    phase = (0.5 * times_s) % 2.4  # a ball that bounces from end to end
    x_m, speed = np.abs(phase - 1.2) - 0.6, 0.5 * np.sign(phase - 1.2)
    raw_m = x_m + np.random.default_rng(0).normal(0, noise_m, len(x_m))
    vision, estimated = create_vision(), []
    for time_s, measured_m in zip(times_s, raw_m, strict=True):
        vision.track_frame(create_snapshot((measured_m, 0), timestamp_s=1 + time_s), time_s)
        ball = vision.get_estimates()[BALL]
        estimated.append((ball.x_m, ball.vx_m_s))
    tracked_m, tracked_speed = np.array(estimated).T
    assert np.abs(tracked_m - x_m).mean() < np.abs(raw_m - x_m).mean()
    assert np.abs(tracked_speed - speed).mean() < np.abs(np.diff(raw_m) * 60 - speed[1:]).mean() / 2


def test_tracker_reduces_error_in_match_with_frequent_collisions():
    link = VSSS.link.replace_fields(latency_ms=0, missed_detections=0, position_noise_m=0.003)
    match = Match(MatchFactory(VSSS.replace_fields(link=link), "rule", "rule", 120), 1)
    side, rows = match.state.sides[0], []

    def record_row(match_state):
        ball, raw = match_state.bodies.slots[BALL], side.link.detection_buffer.detections[6]
        track = side.tracker.tracks[BALL].x
        rows.append(
            (ball.x_m, ball.vx_m_s, raw.x_m, track.position, track.speed, match_state.phase)
        )

    while not match.is_over:
        match.run_ticks(1, record_row)
    x_m, speed, raw_m, tracked_m, tracked_speed, phase = np.array(rows).T
    is_playing = phase == Phase.PLAYING

    def compute_mean_error(estimated, expected):
        return np.abs(estimated - expected)[is_playing].mean()

    assert compute_mean_error(tracked_m, x_m) < compute_mean_error(raw_m, x_m)
    assert compute_mean_error(tracked_speed, speed) < 0.55 * compute_mean_error(
        np.diff(raw_m, prepend=0) / 0.025, speed
    )


@pytest.mark.parametrize(
    "path", sorted(Path(TRACKS_DIRECTORY).glob("*.csv")) if TRACKS_DIRECTORY else [], ids=str
)
def test_real_recordings_give_no_sentinel_position_or_excessive_speed(path):
    vision, known_flags = create_vision(), []
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            name = "ball" if "ball_x" in row else "raw"
            ball = row[f"{name}_x"] and [float(row[f"{name}_{axis}"]) / 1000 for axis in "xy"]
            arrival_s = float(row.get("timestamp") or row["time"])
            vision.track_frame(
                vision.decode_packet("vss", encode_ssl(create_snapshot(ball), 0)), arrival_s
            )
            estimated = vision.get_estimates()[BALL]
            known_flags.append(estimated.known)
            assert (
                not estimated.known
                or math.dist((estimated.x_m, estimated.y_m), (-0.85, 0.65)) > 0.05
            )
            assert math.hypot(estimated.vx_m_s, estimated.vy_m_s) <= 4 + 1e-9
    assert np.mean(known_flags) > 0.8
