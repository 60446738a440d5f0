import math
from contextlib import ExitStack

import pytest

from fieldside.host.config.settings import load_settings
from fieldside.host.config.settings_writer import save_settings
from fieldside.host.diagnostics.calibration_drive import CalibrationDrive, CalibrationError
from fieldside.host.diagnostics.checks import build_settings, check_robot, check_vision
from fieldside.host.errors import FieldsideError
from fieldside.robot.protocol.command_frames import RAW_DUTY_BIT
from support.controller_harness import VSSS, ControllerHarness, FakeHost
from support.diagnostics_harness import DiagnosticsHarness


@pytest.fixture
def create_harness():
    with ExitStack() as stack:
        yield lambda **faults: DiagnosticsHarness(stack, **faults)


def calibrate_robot(harness):
    harness.session.hold_command(1)
    return CalibrationDrive(harness.session, VSSS, 1, (0, 1)).calibrate_robot()


@pytest.mark.parametrize(
    ("delay_ms", "true_values"),
    [
        (45, {}),
        (20, {"left_reversed": True, "top_speed_m_s": 0.7, "track_m": 0.08, "dead_band": 0.2}),
        (110, {"right_reversed": True, "top_speed_m_s": 1.7, "left_trim": 1.08, "track_m": 0.055}),
        (70, {"left_reversed": True, "right_reversed": True, "right_trim": 1.15, "dead_band": 0}),
        (45, {"top_speed_m_s": 3, "motor_lag_s": 0.12, "dead_band": 0.12}),
    ],
)
def test_calibration_recovers_true_values_at_low_speed(create_harness, delay_ms, true_values):
    harness, expected = (
        create_harness(delay_ms=delay_ms, **true_values),
        VSSS.robot.replace_fields(**true_values),
    )
    result = calibrate_robot(harness)
    drivetrain = result.drivetrain
    print(drivetrain, harness.max_speed_m_s, harness.now_s)
    assert result[:2] == (expected.left_reversed, expected.right_reversed)
    assert drivetrain.left_top_m_s == pytest.approx(
        expected.top_speed_m_s / expected.left_trim, rel=0.05
    )
    assert drivetrain.right_top_m_s == pytest.approx(
        expected.top_speed_m_s / expected.right_trim, rel=0.05
    )
    assert drivetrain.track_m == pytest.approx(expected.track_m, rel=0.05)
    assert drivetrain.dead_band == pytest.approx(expected.dead_band, abs=0.015)
    # The harness delivers each frame at the end of its tick, which adds one tick.
    assert drivetrain.delay_s == pytest.approx(delay_ms / 1000 + 0.025, abs=0.025)
    assert harness.max_speed_m_s < 0.45
    assert harness.min_wall_gap_m > 0.06


@pytest.mark.parametrize(
    "true_values", [{"dead_band": 0.15}, {"kinematics": "unicycle", "top_speed_m_s": 0.5}]
)
def test_forward_only_robot_is_calibrated(create_harness, true_values):
    robot = VSSS.robot.replace_fields(can_reverse=False, **true_values)
    harness = create_harness(can_reverse=False, **true_values)
    drive = CalibrationDrive(harness.session, VSSS.replace_fields(robot=robot), 1, (0, 1))
    values = build_settings({1: drive.calibrate_robot()}, 40)["robot"]
    assert values["top_speed_m_s"] == pytest.approx(robot.top_speed_m_s, rel=0.05)
    assert harness.min_wall_gap_m > 0.06


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ({"motors_swapped": True}, "motors are swapped"),
        ({"motors_swapped": True, "left_reversed": True}, "motors are swapped"),
        ({"tags": (0, 2, 1)}, "unexpected tag blue 2"),
        ({"tag_turn_rad": math.pi / 2}, "perpendicular to the tag"),
        ({"tag_turn_rad": math.pi}, "tag is on backwards"),
        ({"dead_band": 0.6}, "no robot moved when its left motor"),
        ({"tags": (0, 7, 2)}, "tag 1 is not detected"),
        ({"can_reverse": False}, "set can_reverse = false"),
    ],
)
def test_wiring_fault_raises_specific_error(create_harness, faults, message):
    harness = create_harness(**faults)
    with pytest.raises(CalibrationError, match=message):
        calibrate_robot(harness)
    assert harness.match.state.bodies.drivetrains[1].left_duty_permille == 0


def test_vision_loss_aborts_drive(create_harness):
    harness = create_harness()
    harness.session.hold_command(1)
    harness.is_camera_off = True
    with pytest.raises(FieldsideError, match="vision stopped"):
        harness.session.hold_command(5, (1, (200, 200)))
    assert harness.now_s < 1.5


def test_checks_report_detected_and_replying_robots(create_harness):
    harness = create_harness(tags=(0, 7, 2))
    results = list(check_vision(harness.session.hold_command(2), 0, (0, 1, 2)))
    assert [result.passed for result in results] == [True, True, True, False, True]
    assert "tags [7] are detected" in results[3].text
    assert "replies with rule" in check_robot(harness.session.radio, harness.session.side, 2).text
    assert "no reply" in check_robot(harness.session.radio, harness.session.side, 4).text
    assert harness.max_speed_m_s == 0


def test_saved_calibration_preserves_comments_and_loads(create_harness, tmp_path):
    path = tmp_path / "fieldside.toml"
    path.write_text("# ours\n[robot]\ntrack_m = 0.06  # guessed\n")
    save_settings(
        path,
        build_settings({1: calibrate_robot(create_harness(left_reversed=True, track_m=0.07))}, 40),
    )
    setup = load_settings(path).get_setup()
    assert "# ours" in path.read_text() and "# guessed" in path.read_text()
    assert setup.robot.track_m == pytest.approx(0.07, rel=0.05)
    assert [setup.get_robot(robot_id).full_speed for robot_id in range(3)] == [
        False,
        True,
        False,
    ]
    assert setup.get_robot(1).left_reversed


def test_raw_duty_above_limit_stops_motors():
    host, controller_harness = FakeHost(), ControllerHarness()
    controller_harness.receive_chunk(host.build_session_frame())
    assert controller_harness.step(host.build_wheels_frame(400, -90, RAW_DUTY_BIT)) == (400, -90)
    assert controller_harness.step(host.build_wheels_frame(401, 0, RAW_DUTY_BIT)) == (0, 0)
