"""The doctor's checks. Each reports its measurement and, on failure, the remedy."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import Any, NamedTuple

from pydantic import ValidationError

from ...robot.safety import CRASHED
from ..control.live_side import LiveSide
from ..errors import format_validation_error
from ..radio.radio_link import RadioLink
from ..radio.rate_limiter import RateLimiter
from ..specs import RadioSpec, Setup
from ..tracking.detections import COLOURS
from .calibration_drive import CalibrationResult
from .robot_session import TimedFrame

_MIN_RATE_HZ = 20
_MIN_DETECTION_FRACTION = 0.8
_MAX_DELAY_MS = 200
_MIN_TRIM = 0.7


class CheckResult(NamedTuple):
    """Whether a check passed, and one line that describes it."""

    passed: bool
    text: str


def compute_frame_rate_hz(frames: Sequence[TimedFrame]) -> float:
    """Return the frame rate per camera, or 0 if `frames` span no time."""
    camera_count = len({frame.snapshot.camera for frame in frames})
    span_s = frames[-1].arrival_s - frames[0].arrival_s if frames else 0
    return (len(frames) - 1) / span_s / camera_count if span_s else 0.0


def check_vision(
    frames: Sequence[TimedFrame], colour: int, tags: Sequence[int]
) -> Iterator[CheckResult]:
    """Check the frame rate, and how often the ball and each of `tags` are detected."""
    rate_hz = compute_frame_rate_hz(frames)
    passed = rate_hz >= _MIN_RATE_HZ
    remedy = "" if passed else "; add light, shorten the exposure or lower the resolution"
    yield CheckResult(passed, f"vision: {rate_hz:.0f} frames a second{remedy}")
    camera_count = len({frame.snapshot.camera for frame in frames})
    tags_by_frame = [
        {robot.tag for robot in frame.snapshot.robots[colour] if math.isfinite(robot.heading_rad)}
        for frame in frames
    ]
    unknown_tags = sorted(set[int]().union(*tags_by_frame) - set(tags))
    detections = {"the ball": [bool(frame.snapshot.balls) for frame in frames]} | {
        f"robot {robot_id} ({COLOURS[colour]} tag {tag})": [
            tag in frame_tags for frame_tags in tags_by_frame
        ]
        for robot_id, tag in enumerate(tags)
    }
    for name, is_detected_by_frame in detections.items():
        fraction, remedy = min(camera_count * fmean(is_detected_by_frame), 1), ""
        if fraction < _MIN_DETECTION_FRACTION:
            remedy = "; `fieldside track SOURCE --view` shows the camera's detections"
            if unknown_tags and name != "the ball":
                remedy = f"; tags {unknown_tags[:5]} are detected, so list yours under [match]"
        yield CheckResult(not remedy, f"{name}: in {fraction:.0%} of the frames{remedy}")


def check_radio_capacity(spec: RadioSpec, packet_bytes: int, rate_hz: float) -> CheckResult:
    """Check that the radio can carry `packet_bytes` at the camera's `rate_hz`."""
    max_rate_hz = 1 / RateLimiter(spec, packet_bytes).period_s
    text = f"radio: {spec.baud} baud carries {max_rate_hz:.0f} frames a second"
    if max_rate_hz >= rate_hz:
        return CheckResult(True, text)
    remedy = "raise the speed of both radios, then baud and air_rate_bps under [radio]"
    return CheckResult(
        max_rate_hz >= _MIN_RATE_HZ, f"{text}, so some of {rate_hz:.0f} are skipped; {remedy}"
    )


def check_robot(radio: RadioLink, side: LiveSide, robot_id: int) -> CheckResult:
    """Check that the robot replies, has the expected firmware and has not crashed."""
    if robot_id not in side.statuses:
        remedy = "check its power, its radio's wires and baud, and that it was flashed from here"
        return CheckResult(False, f"robot {robot_id}: no reply; {remedy}")
    _, status = side.statuses[robot_id]
    if mismatch := radio.describe_checksum_mismatch(side, status):
        return CheckResult(False, mismatch)
    text = f"robot {robot_id}: replies with {side.config.name}"
    if status.battery_mv:
        text += f", battery {status.battery_mv / 1000:.1f} V"
    if status.speed_capped:
        text += ", speed capped"
    if status.stopped_by == CRASHED:
        return CheckResult(False, f"{text}, crashed; reset it")
    return CheckResult(True, text)


def build_robot_settings(calibration: CalibrationResult) -> dict[str, Any]:
    """Return the values for `[robots.ID]`. The faster wheel is trimmed to match the slower."""
    drivetrain = calibration.drivetrain
    top_m_s = min(drivetrain.left_top_m_s, drivetrain.right_top_m_s)
    return {
        "left_reversed": calibration.left_reversed,
        "right_reversed": calibration.right_reversed,
        "dead_band": round(drivetrain.dead_band, 3),
        "top_speed_m_s": round(top_m_s * calibration.top_speed_ratio, 3),
        "left_trim": round(top_m_s / drivetrain.left_top_m_s, 3),
        "right_trim": round(top_m_s / drivetrain.right_top_m_s, 3),
        "track_m": round(drivetrain.track_m, 4),
        "motor_lag_s": round(drivetrain.motor_lag_s, 3),
        "full_speed": True,
    }


def check_calibration(calibration: CalibrationResult, setup: Setup, robot_id: int) -> CheckResult:
    """Check that the measured values are valid, the wheels matched and the delay short."""
    values = build_robot_settings(calibration)
    delay_ms = round(1000 * calibration.drivetrain.delay_s)
    min_trim = min(values["left_trim"], values["right_trim"])
    text = (
        "top speed {top_speed_m_s} m/s, track {track_m} m, dead band {dead_band}, ".format(**values)
        + f"wheels {1 - min_trim:.0%} apart, delay {delay_ms} ms"
        + "".join(
            f", {name} motor reversed" for name in ("left", "right") if values[f"{name}_reversed"]
        )
    )
    remedy = ""
    try:
        setup.get_robot(robot_id).replace_fields(**values)
    except ValidationError as error:
        cause = format_validation_error(error)
        remedy = f"; the values are implausible ({cause}), so check the pitch's size"
    if min_trim < _MIN_TRIM:
        remedy = f"; a trim is below {_MIN_TRIM}, so check the slower wheel's friction and traction"
    elif delay_ms > _MAX_DELAY_MS:
        remedy = f"; that is over {_MAX_DELAY_MS} ms, so use a faster camera or radio"
    return CheckResult(not remedy, f"robot {robot_id}: {text}{remedy}")


def build_settings(calibrations: dict[int, CalibrationResult], rate_hz: float) -> dict[str, Any]:
    """Return the settings to save: each robot's values, their medians, and the link's."""
    robots = {
        str(robot_id): build_robot_settings(result) for robot_id, result in calibrations.items()
    }
    medians = {
        name: round(median(values[name] for values in robots.values()), 4)
        for name in ("top_speed_m_s", "track_m", "dead_band", "motor_lag_s")
    }
    delay_s = median(result.drivetrain.delay_s for result in calibrations.values())
    link = {"latency_ms": round(1000 * delay_s), "frame_rate_hz": min(max(round(rate_hz), 8), 120)}
    return {"robot": medians, "robots": robots, "link": link}
