"""Tests whether a club's own firmware stops its motors when packets cease."""

import math
from collections.abc import Sequence

import numpy as np

from ...robot.protocol.command_frames import MAX_RAW_DUTY
from .calibration_drive import CalibrationResult, Tag, index_robots
from .checks import CheckResult
from .robot_session import RobotSession, TimedFrame

_MAX_TIMEOUT_S = 0.5
_WINDOW_S = 0.6
_WHEEL_SPEED_M_S = 0.1
_MIN_SAMPLE_COUNT = 4
_MIN_SPIN_RAD_S = 0.5
_MAX_RESIDUAL_FRACTION = 0.15


def _measure_spin_rad_s(frames: Sequence[TimedFrame], tag: Tag) -> float:
    """Return the absolute turn rate over the last _WINDOW_S, or NaN with too few headings."""
    samples = [
        (frame.arrival_s - frames[-1].arrival_s, pose.heading_rad)
        for frame in frames
        if frames[-1].arrival_s - frame.arrival_s <= _WINDOW_S
        and (pose := index_robots(frame).get(tag))
        and math.isfinite(pose.heading_rad)
    ]
    if len(samples) < _MIN_SAMPLE_COUNT or samples[-1][0] - samples[0][0] < _WINDOW_S / 2:
        return math.nan
    times_s, headings_rad = zip(*samples, strict=True)
    return abs(float(np.polyfit(times_s, np.unwrap(headings_rad), 1)[0]))


def check_stop_after_silence(
    session: RobotSession, robot_id: int, tag: Tag, calibration: CalibrationResult
) -> CheckResult:
    """Spin the robot and then send nothing. A robot that fails keeps spinning in one position."""
    drivetrain, dead_band = calibration.drivetrain, calibration.drivetrain.dead_band
    left_duty, right_duty = (
        min(round(1000 * (dead_band + (1 - dead_band) * _WHEEL_SPEED_M_S / top_m_s)), MAX_RAW_DUTY)
        for top_m_s in (drivetrain.left_top_m_s, drivetrain.right_top_m_s)
    )
    duty = (
        left_duty if calibration.left_reversed else -left_duty,
        -right_duty if calibration.right_reversed else right_duty,
    )
    observation_s = drivetrain.delay_s + 3 * drivetrain.motor_lag_s + _WINDOW_S
    driven_frames = session.hold_command(observation_s, (robot_id, duty))
    silent_frames = session.hold_silence(_MAX_TIMEOUT_S + observation_s)
    session.send_final_halts()
    driven_rad_s = _measure_spin_rad_s(driven_frames, tag)
    silent_rad_s = _measure_spin_rad_s(silent_frames, tag)
    if not driven_rad_s >= _MIN_SPIN_RAD_S or math.isnan(silent_rad_s):
        text = "was not seen to spin for the silence test, so it stays capped; check its tag"
        return CheckResult(False, f"robot {robot_id}: {text}")
    if silent_rad_s > _MAX_RESIDUAL_FRACTION * driven_rad_s:
        return CheckResult(
            False,
            f"robot {robot_id}: still moves after {_MAX_TIMEOUT_S} s of silence, so it stays "
            "capped; make its firmware stop the motors 0.2 s after its last packet",
        )
    return CheckResult(True, f"robot {robot_id}: stops within {_MAX_TIMEOUT_S} s of silence")
