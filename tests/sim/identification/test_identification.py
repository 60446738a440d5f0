import json
import lzma
import math
import struct
import tomllib
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fieldside.host.config.parameters import replace_values
from fieldside.host.config.settings import load_settings
from fieldside.host.control.controller_group import MotorCommand
from fieldside.host.diagnostics.drive_recorder import attach_drive_recorder
from fieldside.host.league.messages import get_message_class
from fieldside.host.recording import mcap_io
from fieldside.host.recording.mcap_io import Recorder, read_recording
from fieldside.host.recording.replay_check import check_recording
from fieldside.host.recording.world_snapshot import build_world_snapshot
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.side_config import SideConfig
from fieldside.host.tracking.detections import Detection, DetectionFrame
from fieldside.host.tracking.team_view import Estimate
from fieldside.sim import api
from fieldside.sim.identification import clips
from fieldside.sim.identification.commands import compute_wheel_speeds, convert_duty
from fieldside.sim.identification.dataset import Dataset
from fieldside.sim.identification.identification import find_duty_scale_reason, identify_setup
from fieldside.sim.identification.link_statistics import estimate_rates
from fieldside.sim.identification.saving import save_identification
from fieldside.sim.identification.windows import find_driving_spans
from fieldside.sim.physics import chipmunk_direct
from fieldside.tools.benchmarks.quality import identification as benchmark
from fieldside.tools.cli import cli
from support.controller_harness import VSSS
from support.diagnostics_harness import DiagnosticsHarness

HIDDEN = replace_values(
    VSSS,
    {
        "robot.max_acceleration_m_s2": 1.6,
        "robot.top_speed_m_s": 1.05,
        "robot.track_m": 0.074,
        "link.latency_ms": 70,
        "link.position_noise_m": 0.001,
    },
)


def find_short_drives(motion):
    return find_driving_spans(motion, 0.3, 0.15)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("identify") / "match.mcap"
    benchmark.record_hidden_match(HIDDEN, 8, 1, path)
    return path


@pytest.fixture(scope="module")
def identification(recording):
    return identify_setup([recording], VSSS)


def test_determined_values_are_within_ten_percent_of_hidden_values(identification):
    expected_keys = {"robot.max_acceleration_m_s2", "robot.top_speed_m_s", "link.latency_ms"}
    assert expected_keys <= identification.values.keys() == identification.uncertainty.keys()
    assert max(benchmark.compute_relative_errors(identification.values, HIDDEN).values()) < 0.1
    assert {"robot.mass_kg", "ball.wall_restitution"} <= identification.undetermined.keys()


def test_report_has_settings_keys_and_lower_held_out_error(identification):
    report = json.loads(json.dumps(identification.build_report(), allow_nan=False))
    assert report["robot"]["max_acceleration_m_s2"] == pytest.approx(1.6, rel=0.1)
    assert "mass_kg" not in report["robot"] | report["ball"]
    assert report["prediction_error_m"]["after"] < 0.005
    assert report["prediction_error_m"]["before"] > 0.02


def test_save_keeps_comments_and_each_robots_calibration(identification, tmp_path):
    path = tmp_path / "fieldside.toml"
    path.write_text("# mine\n[robot]\nmass_kg = 0.4 # weighed\n[robots.1]\ntop_speed_m_s = 0.6\n")
    save_identification(identification, load_settings(path))
    setup, text = load_settings(path).get_setup(), path.read_text()
    assert "# mine" in text and "mass_kg = 0.4 # weighed" in text
    assert "wall_restitution" not in tomllib.loads(text).get("ball", {})
    assert setup.uncertainty == identification.uncertainty
    assert setup.robot.top_speed_m_s == identification.values["robot.top_speed_m_s"]
    assert setup.get_robot(1).top_speed_m_s == pytest.approx(setup.robot.top_speed_m_s / 2, 1e-3)


def test_portable_replay_equals_compiled_replay(recording, monkeypatch):
    (fit,) = Dataset([recording], VSSS).create_fits(VSSS, find_short_drives, 3)
    expected = fit.replay.predict_poses(HIDDEN, fit.states)
    monkeypatch.setattr(chipmunk_direct, "SUPPORTED", False)
    assert np.array_equal(fit.replay.predict_poses(HIDDEN.model_copy(), fit.states), expected)


def test_compressed_recording_is_read_even_if_truncated(recording, tmp_path):
    path, data = tmp_path / "match.mcap.xz", lzma.compress(recording.read_bytes(), preset=0)
    counts = []
    for length in (len(data), len(data) // 2):
        path.write_bytes(data[:length])
        counts.append(len(list(read_recording(path, "/world"))))
    assert counts[0] == len(list(read_recording(recording, "/world"))) > counts[1] > 0
    path.write_bytes(b"not compressed data")
    with pytest.raises(api.FieldsideError, match="is damaged"):
        api.identify(path)


def test_long_recording_is_sampled_to_max_clips(recording, monkeypatch):
    monkeypatch.setattr(clips, "CLIP_S", 1)
    assert len(clips.read_clips([recording], VSSS, max_clips=3)) == 3


def test_recording_from_another_pitch_is_rejected(recording):
    with pytest.raises(api.FieldsideError, match="recorded on vsss-3v3"):
        api.identify(recording, pitch="vsss-5v5")


def write_live_recording(path, x_m=lambda frame: frame / 200, **config_changes):
    """Record robot 0, wearing tag 7, as it drives along x."""
    config = SideConfig("rule", resolve_team("rule", VSSS), 0, 1, (VSSS.robot,))
    with closing(Recorder(path, print)) as recorder:
        recorder.write_start(VSSS, [replace(config, **config_changes)])
        for frame in range(80):
            robot = Estimate()
            robot.x_m = x_m(frame)
            detections = DetectionFrame([], [[Detection(7, robot.x_m, 0, 0)], []])
            recorder.write_detections(detections, frame / 40)
            recorder.write_world(build_world_snapshot(frame / 40, None, [[(0, robot, "")], []]))
            recorder.write_commands(
                0,
                b"",
                9000 + 25 * frame,
                31,
                [MotorCommand(800, 800, 0)],
                lost_frames={0: 500 + frame // 20 * 2},
            )
    return Dataset([path], VSSS)


@pytest.mark.parametrize(
    ("version", "config_changes", "expected_reason"),
    [
        (2, {}, ""),
        (2, {"speed_caps_mm_s": (1200,)}, ""),
        (2, {"speed_caps_mm_s": (300,)}, "the robots may have had a speed cap"),
        (1, {}, "the robots may have had a speed cap"),
        (1, {"robots": (VSSS.robot.replace_fields(full_speed=True),)}, ""),
        (2, {"is_wired": False}, "the robots were sent wheel speeds, and not duty"),
    ],
)
def test_top_speed_requires_a_recording_known_to_be_uncapped(
    tmp_path, monkeypatch, version, config_changes, expected_reason
):
    monkeypatch.setattr(mcap_io, "VERSION", version)
    dataset = write_live_recording(tmp_path / "live.mcap", **config_changes)
    assert find_duty_scale_reason(dataset.sides) == expected_reason
    # Version 1 does not hold the commands that a capped robot obeyed.
    is_unusable = version == 1 and not config_changes
    assert any(find_short_drives(dataset.motions[0])) != is_unusable


def test_live_loss_comes_from_the_robots_counters(tmp_path):
    dataset = write_live_recording(tmp_path / "live.mcap")
    assert estimate_rates(dataset.clips, dataset.motions)["link.loss"].value == 6 / 79


def test_windows_exclude_teleports_and_outliers(tmp_path):
    def compute_x_m(frame):
        return frame / 200 - 0.5 * (frame >= 30) + 0.2 * (frame == 45)

    (motion,) = write_live_recording(tmp_path / "live.mcap", compute_x_m).motions
    spans = list(find_short_drives(motion))
    assert np.flatnonzero(np.isnan(motion.poses[:, 0, 0])).tolist() == [45]
    assert not any(span.start < 30 < span.end for span in spans)
    assert any(span.start < 45 < span.end for span in spans)


def test_converted_duty_gives_the_same_wheel_speeds():
    source = VSSS.robot.replace_fields(dead_band=0.2, left_trim=1.1, right_reversed=True)
    target = VSSS.robot.replace_fields(dead_band=0.05, top_speed_m_s=1.5)
    duty = np.array([(0, 150), (-900, 400), (1000, -1000)], float)
    speeds_m_s = compute_wheel_speeds(convert_duty(duty, source, target), target)
    assert speeds_m_s == pytest.approx(compute_wheel_speeds(duty, source))
    assert speeds_m_s[2] == pytest.approx((1.2 / 1.1, 1.2))


def test_doctors_drive_replays_although_a_motor_is_reversed(tmp_path):
    path = tmp_path / "drive.mcap"
    with ExitStack() as stack:
        harness = DiagnosticsHarness(stack, left_reversed=True)
        recorder = stack.enter_context(closing(Recorder(path, print)))
        attach_drive_recorder(harness.session, VSSS, (0, 1, 2), recorder, lambda write: write())
        harness.session.hold_command(1)
        for duty in ((-250, 250), (250, -250), (300, 300), (-200, 300)):
            harness.session.hold_command(0.6, (1, duty))
    assert check_recording(path).difference is None
    dataset = Dataset([path], VSSS)
    setups = [replace_values(VSSS, {"link.latency_ms": delay_ms}) for delay_ms in (70, 0)]
    correct, undelayed = dataset.predict_motions(setups, is_held_out_only=False)["driving"]
    assert correct.compute_errors()[0] < 0.006  # the noise alone gives 2 mm
    assert correct.compute_errors()[1] < undelayed.compute_errors()[1] / 2
    assert find_duty_scale_reason(dataset.sides) == ""


def write_ssl_log(path, speed_m_s):
    """Log a ball that is repeatedly placed, and rolls along x as it slows by 0.2 m/s²."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(b"SSL_LOG_FILE" + struct.pack(">i", 1))
        for frame in range(1200):
            packet, rolling_s = get_message_class("ssl.Wrapper")(), frame % 100 / 60
            x_m = -0.6 + (speed_m_s - 0.1 * rolling_s) * rolling_s * math.ceil(speed_m_s)
            packet.detection.t_capture = 100 + frame / 60
            packet.detection.balls.add(x=1000 * x_m + rng.normal(), y=rng.normal(), confidence=1)
            data = packet.SerializePartialToString()
            file.write(struct.pack(">qii", frame * 10**9 // 60, 4, len(data)) + data)
    return path


def test_command_fits_only_the_ball_to_a_league_log(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_ssl_log(tmp_path / "game.log", 0.7)
    cli(["identify", "game.log", "--save", "--json"], standalone_mode=False)
    report = json.loads(capsys.readouterr().out)
    assert report["ball"] == {"slowing_m_s2": pytest.approx(0.2, rel=0.03)}
    assert report["robot"] == report["link"] == {}
    assert tomllib.loads(Path("fieldside.toml").read_text()).keys() == {"ball", "uncertainty"}
    assert Path("identify-motion.png").read_bytes().startswith(b"\x89PNG")


def test_file_with_no_motion_is_rejected(tmp_path):
    with pytest.raises(api.FieldsideError, match="too little free motion"):
        api.identify(write_ssl_log(tmp_path / "game.log", 0))
