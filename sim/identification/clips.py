"""Reads recordings and league logs into a bounded random sample of short clips."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...host.errors import FieldsideError
from ...host.recording.mcap_io import decode_start_message, is_recording, read_recording
from ...host.specs import Setup
from ...host.teams.side_config import SideConfig
from ...host.tracking.detections import COLOURS
from ...host.vision.sources import read_snapshots
from ...host.vision.vision_input import VisionInput
from ...robot.controller import TICK_MS
from ...robot.world import BALL, MAX_ROBOTS, SLOTS
from .commands import FloatArray, SideCommands, decode_side_commands

CLIP_S = 20.0
MAX_CLIPS = 45
_MAX_CLIP_MESSAGES = 20_000  # in case the recorded clock stands still
_MIN_CLIP_FRAMES = 20
_MAX_COORDINATE_M = 10
_ASSOCIATION_RADIUS_M = 0.1


@dataclass
class Clip:
    """Consecutive camera frames, and the commands of the same period."""

    times_s: FloatArray  # from the first frame
    poses: FloatArray  # by frame and slot: x_m, y_m and heading_rad, or NaN
    states: list[str]  # by frame: "halt", "place", "play", or empty if there is no match
    sides: list[SideCommands]
    tick_phase_s: float  # a simulated camera interpolates this far between two ticks; otherwise 0


@dataclass
class _RawClip:
    """A clip's messages. Only the clips that stay in the sample are decoded."""

    setup: Setup | None = None  # None for a league log
    side_configs: Sequence[SideConfig] = ()
    version: int = 0
    times_s: list[float] = field(default_factory=list)
    frames: list[Any] = field(default_factory=list)  # each is (balls, blue, yellow)
    worlds: dict[int, Any] = field(default_factory=dict)  # by frame index
    commands: list[tuple[float, Any]] = field(default_factory=list)  # with the latest frame's time

    def is_complete_at(self, time_s: float) -> bool:
        """Return whether a frame at `time_s` belongs to the next clip."""
        is_full = len(self.frames) + len(self.commands) > _MAX_CLIP_MESSAGES
        return bool(self.times_s) and (is_full or abs(time_s - self.times_s[0]) >= CLIP_S)

    def add_frame(self, time_s: float, frame: Any) -> None:
        """Append `frame`, unless it repeats or precedes the latest."""
        if not self.times_s or time_s > self.times_s[-1]:
            self.times_s.append(time_s)
            self.frames.append(frame)


def _split_recording(path: Path) -> Iterator[_RawClip]:
    clip = _RawClip()
    for topic, _, message in read_recording(path, "/start", "/detections", "/world", "/commands"):
        if topic == "/start":
            yield clip
            clip = _RawClip(*decode_start_message(message, path), message.version)
        elif topic == "/detections" and math.isfinite(message.time_s):
            if clip.is_complete_at(message.time_s):
                yield clip
                clip = _RawClip(clip.setup, clip.side_configs, clip.version)
            clip.add_frame(message.time_s, (message.balls, message.blue, message.yellow))
        elif topic == "/world":
            clip.worlds.setdefault(len(clip.frames) - 1, message)
        elif topic == "/commands" and clip.frames and len(clip.commands) <= _MAX_CLIP_MESSAGES:
            clip.commands.append((clip.times_s[-1], message))
    yield clip


def _split_log(path: Path, setup: Setup) -> Iterator[_RawClip]:
    vision, clip = VisionInput(setup.pitch, (None, None)), _RawClip()
    for arrival_s, frame in read_snapshots(path, vision):
        if (time_s := vision.clock.get_timestamp(frame, arrival_s)) is not None:
            if clip.is_complete_at(time_s):
                yield clip
                clip = _RawClip()
            clip.add_frame(time_s, (frame.balls, *frame.robots))
    yield clip


def _decode_detection(entry: Any) -> tuple[int, float, float, float]:
    """Return the tag and pose of a log's `Detection` or of a recording's `Object`."""
    if isinstance(entry, tuple):
        return entry
    heading_rad = entry.heading_rad if entry.HasField("heading_rad") else math.nan
    return entry.id, entry.x_m, entry.y_m, heading_rad


def _find_robot_ids(raw: _RawClip, colour: int, detections: list[list[Any]]) -> dict[int, int]:
    """Map tags to robot ids. A commanded robot wears the tag that is usually nearest to it."""
    if not any(side.colour == colour and side.team for side in raw.side_configs):
        counts = Counter(tag for frame in detections for tag, *_ in frame)
        return {tag: index for index, (tag, _) in enumerate(counts.most_common(MAX_ROBOTS))}
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    for index in range(0, len(detections), 5):
        for robot in getattr(raw.worlds.get(index), COLOURS[colour], ()):
            distances_m = {
                tag: math.hypot(x_m - robot.x_m, y_m - robot.y_m)
                for tag, x_m, y_m, _ in detections[index]
            }
            tag = min(distances_m, key=distances_m.__getitem__, default=0)
            if robot.id < MAX_ROBOTS and distances_m.get(tag, math.inf) < _ASSOCIATION_RADIUS_M:
                votes[robot.id][tag] += 1
    return {counts.most_common(1)[0][0]: robot_id for robot_id, counts in votes.items()}


def _decode_poses(raw: _RawClip) -> FloatArray:
    poses = np.full((len(raw.frames), SLOTS, 3), np.nan)
    balls, *teams = (
        [list(map(_decode_detection, frame[group])) for frame in raw.frames] for group in range(3)
    )
    previous_m = (0.0, 0.0)
    for index, candidates in enumerate(balls):
        if candidates:
            previous_m = min(candidates, key=lambda ball: math.dist(ball[1:3], previous_m))[1:3]
            poses[index, BALL, :2] = previous_m
    for colour, detections in enumerate(teams):
        robot_ids = _find_robot_ids(raw, colour, detections)
        for index, frame in enumerate(detections):
            for tag, *pose in reversed(frame):  # the most confident is written last
                if tag in robot_ids:
                    poses[index, colour * MAX_ROBOTS + robot_ids[tag]] = pose
    poses[~(np.abs(poses[..., :2]) < _MAX_COORDINATE_M).all(axis=2)] = np.nan
    poses[~(np.abs(poses) < 1e3)] = np.nan
    return poses


def _decode_clip(raw: _RawClip) -> Clip:
    times_s, poses = np.array(raw.times_s), _decode_poses(raw)
    # Only in the simulator do the world and wired robots share one clock.
    command_times_ms = {message.now_ms for _, message in raw.commands}
    shared_count = sum(
        round(1000 * each.time_s, 3) in command_times_ms for each in raw.worlds.values()
    )
    is_simulated = shared_count > 0.9 * len(raw.worlds) and all(
        side.is_wired for side in raw.side_configs
    )
    sides = [
        decode_side_commands(raw.setup, side, raw.version, is_simulated, messages, times_s[0])
        for side in raw.side_configs
        if raw.setup
        and (messages := [entry for entry in raw.commands if entry[1].yellow == side.colour])
    ]
    states = [getattr(raw.worlds.get(index), "state", "") for index in range(len(times_s))]
    tick_phase_s = round(1000 * times_s[-1]) % TICK_MS / 1000 if is_simulated else 0.0
    return Clip(times_s - times_s[0], poses, states, sides, tick_phase_s)


def read_clips(paths: Sequence[Path], setup: Setup, max_clips: int = MAX_CLIPS) -> list[Clip]:
    """Return a uniform sample of at most `max_clips` clips, in order. It is the same every time."""
    rng, clip_count = random.Random(0), 0
    sample: list[tuple[int, Clip]] = []
    for path in paths:
        first_count = clip_count
        for raw in _split_recording(path) if is_recording(path) else _split_log(path, setup):
            if len(raw.frames) < _MIN_CLIP_FRAMES:
                continue
            if raw.setup and not has_same_dimensions(raw.setup, setup):
                raise FieldsideError(
                    f"{path} was recorded on {raw.setup.pitch.name}, whose dimensions differ "
                    f"from those of the set-up's pitch, {setup.pitch.name}; see --pitch"
                )
            clip_count += 1
            if len(sample) < max_clips:
                sample.append((clip_count, _decode_clip(raw)))
            elif (index := rng.randrange(clip_count)) < max_clips:
                sample[index] = clip_count, _decode_clip(raw)
        if clip_count == first_count:
            raise FieldsideError(f"{path} has fewer than {_MIN_CLIP_FRAMES} camera frames in a row")
    return [clip for _, clip in sorted(sample, key=lambda entry: entry[0])]


def has_same_dimensions(first: Setup, second: Setup) -> bool:
    """Return whether both set-ups have their side walls and goal lines in the same positions."""
    pitch, other = first.pitch, second.pitch
    return (pitch.length_m, pitch.width_m) == (other.length_m, other.width_m)
