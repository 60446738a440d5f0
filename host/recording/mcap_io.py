"""Recordings: MCAP files of protobuf messages. See docs/live.md."""

import lzma
import math
import struct
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from io import BufferedReader
from pathlib import Path
from typing import Any

from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, Message
from mcap.stream_reader import StreamReader
from mcap.writer import Writer

from ..control.controller_group import MotorCommand
from ..errors import FieldsideError
from ..league.messages import (
    SCHEMAS,
    MalformedPacketError,
    get_message_class,
    get_optional_float,
    parse_message,
)
from ..specs import RobotSpec, Setup
from ..teams.side_config import SideConfig
from ..teams.team_file import MAX_FILE_BYTES, parse_team, serialise_team
from ..tracking.detections import COLOURS, Detection, DetectionFrame
from .world_snapshot import WorldSnapshot

VERSION = 2  # version 1 holds frames of radio protocol 1
_MAGIC = b"\x89MCAP0\r\n"
_TOPICS = {
    f"/{name.lower()}": get_message_class(f"recording.{name}")
    for name in ("Start", "Detections", "World", "Commands")
}
_FLUSH_PERIOD_S = 0.25


def _encode_detection(detection: Detection) -> dict[str, Any]:
    heading = {} if math.isnan(detection.heading_rad) else {"heading_rad": detection.heading_rad}
    return {"id": detection.tag, "x_m": detection.x_m, "y_m": detection.y_m} | heading


class Recorder:
    """Writes a new recording, unchunked so that all flushed data is readable after a crash.

    A write error ends the recording and not the match: it is passed to `notify` and kept in
    `failure`.
    """

    def __init__(self, path: Path, notify: Callable[[str], object]) -> None:
        self.failure = ""
        self._path, self._notify = path, notify
        if path.exists():
            raise FieldsideError(f"{path} already exists; record to another file")
        self._file = path.open("xb")
        self._writer = Writer(self._file, use_chunking=False)
        self._writer.start(library="fieldside")
        self._channels: dict[str, int] = {}
        for topic, message_type in _TOPICS.items():
            name = message_type.DESCRIPTOR.full_name
            schema_id = self._writer.register_schema(name, "protobuf", SCHEMAS)
            self._channels[topic] = self._writer.register_channel(topic, "protobuf", schema_id)
        self._origin_ns = self._latest_ns = time.time_ns()
        self._flushed_at_s = 0.0

    def abort(self, cause: str) -> None:
        """Stop recording because of `cause`. What is already in the file stays readable."""
        if not self.failure:
            self.failure = f"the recording {self._path} is incomplete: {cause}"
            self._notify(f"Stopped recording {self._path}: {cause}. The match continues.")

    def check_complete(self) -> None:
        """Raise FieldsideError if recording stopped early."""
        if self.failure:
            raise FieldsideError(self.failure)

    def _write_message(self, topic: str, offset_s: float, **fields: Any) -> None:
        if self.failure:
            return
        self._latest_ns = max(self._latest_ns, self._origin_ns + round(offset_s * 1e9))
        data = _TOPICS[topic](**fields).SerializeToString()
        try:
            self._writer.add_message(self._channels[topic], self._latest_ns, data, self._latest_ns)
            if time.monotonic() - self._flushed_at_s > _FLUSH_PERIOD_S:
                self._flushed_at_s = time.monotonic()
                self._file.flush()
        except OSError as error:
            self.abort(str(error.strerror))

    def write_start(self, setup: Setup, side_configs: Iterable[SideConfig]) -> None:
        """Write the start of a match. Later times are relative to this call."""
        self._origin_ns = self._latest_ns
        sides = [
            {
                "yellow": bool(side_config.colour),
                "name": side_config.name.encode(errors="replace").decode(),
                "team_json": serialise_team(
                    replace(side_config.team, learner_state=None, ppo_state=None)
                )
                if side_config.team
                else "",
                "team_number": side_config.team_number,
                "robots_json": [robot.model_dump_json() for robot in side_config.robots],
                "wired": side_config.is_wired,
                "speed_caps_mm_s": side_config.speed_caps_mm_s,
            }
            for side_config in side_configs
        ]
        self._write_message(
            "/start", 0, version=VERSION, setup_json=setup.model_dump_json(), sides=sides
        )

    def write_detections(self, frame: DetectionFrame, time_s: float) -> None:
        """Write one camera frame, captured at `time_s`."""
        blue, yellow = ([_encode_detection(robot) for robot in team] for team in frame.robots)
        balls = [_encode_detection(ball) for ball in frame.balls]
        self._write_message(
            "/detections", time_s, time_s=time_s, balls=balls, blue=blue, yellow=yellow
        )

    def write_world(self, world: WorldSnapshot) -> None:
        """Write one world snapshot."""
        self._write_message("/world", world["time_s"], **world)

    def write_commands(
        self,
        colour: int,
        radio: bytes,
        now_ms: int,
        received_bits: int,
        commands: Sequence[MotorCommand],
        uncapped_bits: int = 0,
        lost_frames: Mapping[int, int] | None = None,
        speed_caps_mm_s: Mapping[int, int] | None = None,
    ) -> None:
        """Write one side's packet and motor commands.

        Bit n of a mask is set if robot n received the packet, or reports that it has no speed cap.
        `lost_frames` is each robot's own count, and `speed_caps_mm_s` has those that report a cap.
        """
        left, right, kicks = zip(*commands, strict=True)
        self._write_message(
            "/commands",
            0,
            yellow=bool(colour),
            now_ms=now_ms,
            radio=radio,
            heard_bits=received_bits,
            uncapped_bits=uncapped_bits,
            lost_frames=lost_frames,
            speed_caps_mm_s=speed_caps_mm_s,
            left_permille=left,
            right_permille=right,
            kick=map(bool, kicks),
        )

    def close(self) -> None:
        """Write the footer and close the file."""
        try:
            with self._file:
                if not self.failure:
                    self._writer.finish()  # type: ignore[no-untyped-call]
        except OSError as error:
            self.abort(str(error.strerror))


@contextmanager
def _open_recording(path: Path) -> Iterator[lzma.LZMAFile | BufferedReader]:
    """Open `path` for reading, decompressing it if its suffix is .xz."""
    with lzma.open(path) if path.suffix.lower() == ".xz" else path.open("rb") as file:
        try:
            yield file
        except EOFError:  # compressed data that is truncated
            pass
        except lzma.LZMAError as error:
            raise FieldsideError(f"{path} is damaged: {error}") from None


def is_recording(path: Path) -> bool:
    """Return whether `path`, which may be compressed as .xz, starts with the MCAP signature."""
    signature = b""
    with _open_recording(path) as file:
        signature = file.read(len(_MAGIC))
    return signature == _MAGIC


def read_recording(path: Path, *topics: str) -> Iterator[tuple[str, float, Any]]:
    """Yield (topic, log time in seconds, message) for `topics`.

    A truncated file ends at its last complete message.
    """
    if not is_recording(path):
        raise FieldsideError(f"{path} is not a recording")
    channels: dict[int, str] = {}
    with _open_recording(path) as file:
        try:
            for record in StreamReader(file, record_size_limit=MAX_FILE_BYTES).records:
                if isinstance(record, Channel):
                    channels[record.id] = record.topic
                elif isinstance(record, Message) and channels.get(record.channel_id) in topics:
                    topic = channels[record.channel_id]
                    if not file.peek(1):  # a complete file ends with a footer
                        break
                    yield topic, record.log_time / 1e9, parse_message(_TOPICS[topic], record.data)
        except EndOfFile, struct.error:
            pass
        except (McapError, MalformedPacketError, ValueError, OverflowError, MemoryError) as error:
            raise FieldsideError(
                f"{path} is corrupt: {error or 'a message is malformed'}"
            ) from None
    if "/start" not in channels.values():
        raise FieldsideError(f"{path} was not recorded by Fieldside")


def decode_start_message(start: Any, path: Path) -> tuple[Setup, list[SideConfig]]:
    """Return the setup and sides in a /start message. `path` is for error messages."""
    if start.version > VERSION:
        raise FieldsideError(
            f"{path} has format version {start.version}, above {VERSION}: use a newer Fieldside"
        )
    try:
        side_configs = [
            SideConfig(
                side.name,
                parse_team(side.team_json.encode(), path) if side.team_json else None,
                int(side.yellow),
                side.team_number & 0xFFFF,
                tuple(map(RobotSpec.model_validate_json, side.robots_json[:5])),
                side.wired,
                tuple(side.speed_caps_mm_s[:5]),
            )
            for side in start.sides[:2]
        ]
        return Setup.model_validate_json(start.setup_json), side_configs
    except ValueError:
        raise FieldsideError(f"{path} is corrupt: its /start message is invalid") from None


def read_recorded_setup(path: Path) -> Setup | None:
    """Return the first match's setup, or None if `path` is not a recording."""
    starts = read_recording(path, "/start") if is_recording(path) else ()
    return next((decode_start_message(start, path)[0] for _, _, start in starts), None)


def _decode_detections(objects: Any) -> list[Detection]:
    return [
        Detection(pose.id, pose.x_m, pose.y_m, get_optional_float(pose, "heading_rad"))
        for pose in objects
    ]


def read_recorded_detections(path: Path) -> Iterator[tuple[float, DetectionFrame]]:
    """Yield (log time in seconds, frame) for each recorded camera frame."""
    for _, log_time_s, message in read_recording(path, "/detections"):
        robots = [_decode_detections(getattr(message, colour)) for colour in COLOURS]
        balls = _decode_detections(message.balls)
        if math.isfinite(message.time_s):
            yield log_time_s, DetectionFrame(balls, robots, timestamp_s=message.time_s)
