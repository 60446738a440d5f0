"""Decodes and encodes vision packets. Colour 0 is blue and 1 is yellow."""

import math
from operator import attrgetter
from typing import Any, NamedTuple

from ..tracking.detections import COLOURS, Detection, DetectionFrame
from .messages import (
    Environment,
    MalformedPacketError,
    SslWrapper,
    get_optional_float,
    parse_message,
)

# vss-vision always sends a ball, and reports an undetected one at its image's corner.
_LOST_BALL_MM = (-850, 650)
_LEGACY_LINE_MM = 200
MAX_PLAUSIBLE_AGE_S = 60.0


class VisionPacket(NamedTuple):
    """A decoded packet: detections, the field's size, or both."""

    snapshot: DetectionFrame | None
    field_m: tuple[float, float] | None = None  # length and width


def _sort_by_confidence(detections: Any) -> list[Any]:
    confident = [detection for detection in detections if detection.confidence > 0]
    return sorted(confident, key=attrgetter("confidence"), reverse=True)


def _decode_ssl_robots(robots: Any) -> list[Detection]:
    return [
        Detection(
            robot.robot_id, robot.x / 1000, robot.y / 1000, get_optional_float(robot, "orientation")
        )
        for robot in _sort_by_confidence(robots)
        if robot.HasField("robot_id")
    ]


def decode_ssl(data: bytes) -> VisionPacket:
    """Decode an SSL-Vision or vss-vision packet, or raise MalformedPacketError."""
    packet = parse_message(SslWrapper, data)
    field_m = None
    if packet.HasField("geometry"):
        size = packet.geometry.field
        field_m = size.field_length / 1000, size.field_width / 1000
        if size.field_length < _LEGACY_LINE_MM:
            field_m = size.field_width / 1000, size.goal_width / 1000
    if not packet.HasField("detection") and field_m:
        return VisionPacket(None, field_m)
    frame = packet.detection
    if not math.isfinite(get_optional_float(frame, "t_capture")):
        raise MalformedPacketError
    balls = [
        Detection(0, ball.x / 1000, ball.y / 1000)
        for ball in _sort_by_confidence(frame.balls)
        if (ball.x, ball.y) != _LOST_BALL_MM
    ]
    robots = _decode_ssl_robots(frame.robots_blue), _decode_ssl_robots(frame.robots_yellow)
    # Some senders take the two timestamps from different clocks.
    processing_s = frame.t_sent - frame.t_capture
    age_s = processing_s if frame.t_capture and 0 < processing_s < MAX_PLAUSIBLE_AGE_S else 0.0
    snapshot = DetectionFrame(balls, robots, frame.camera_id, frame.t_capture or None, age_s=age_s)
    return VisionPacket(snapshot, field_m)


def decode_fira(data: bytes) -> VisionPacket:
    """Decode a FIRASim or TraveSim packet, or raise MalformedPacketError."""
    packet = parse_message(Environment, data)
    frame = packet.frame
    balls = [Detection(0, frame.ball.x, frame.ball.y)] if frame.HasField("ball") else []
    robots = [
        [Detection(robot.robot_id, robot.x, robot.y, robot.orientation) for robot in team]
        for team in (frame.robots_blue, frame.robots_yellow)
    ]
    if not packet.HasField("frame"):
        raise MalformedPacketError
    field_m = (packet.field.length, packet.field.width) if packet.field.length else None
    return VisionPacket(DetectionFrame(balls, robots, step=packet.step), field_m)


def encode_ssl(snapshot: DetectionFrame, frame_number: int) -> bytes:
    """Return an SSL-Vision packet. With no `timestamp_s`, it follows vss-vision's conventions."""

    def encode_position(detection: Detection) -> dict[str, float]:
        x_mm, y_mm = 1000 * detection.x_m, 1000 * detection.y_m
        return {"x": x_mm, "y": y_mm, "confidence": 1, "pixel_x": 0, "pixel_y": 0}

    timestamp_s = snapshot.timestamp_s or 0
    lost_balls = [] if timestamp_s else [Detection(0, *(mm / 1000 for mm in _LOST_BALL_MM))]
    frame: dict[str, Any] = {
        "frame_number": frame_number if timestamp_s else 0,
        "t_capture": timestamp_s,
        "t_sent": timestamp_s,
        "camera_id": snapshot.camera,
        "balls": [encode_position(ball) for ball in snapshot.balls or lost_balls],
    }
    for colour, robots in zip(COLOURS, snapshot.robots, strict=True):
        frame[f"robots_{colour}"] = [
            encode_position(robot) | {"robot_id": robot.tag, "orientation": robot.heading_rad}
            for robot in robots
        ]
    return bytes(SslWrapper(detection=frame).SerializeToString())


DECODERS = {"ssl": decode_ssl, "vss": decode_ssl, "fira": decode_fira}
