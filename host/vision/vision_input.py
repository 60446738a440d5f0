"""Feeds snapshots to the tracker: timestamps them, maps tags to slots and drops outliers."""

import logging
import math
import statistics
from collections import deque
from collections.abc import Iterator, Sequence
from operator import attrgetter

from ...robot.world import BALL, MAX_ROBOTS
from ..league.messages import MalformedPacketError
from ..league.vision_packets import DECODERS
from ..specs import PitchSpec
from ..tracking.detections import COLOURS, Detection, DetectionFrame
from ..tracking.pitch_outline import is_in_field
from ..tracking.team_view import Estimate, TeamView, update_team_view
from ..tracking.tracker import (
    COAST_S,
    MIN_NOISE_M,
    DetectionBuffer,
    Track,
    Tracker,
    add_detection,
    update_tracks,
)
from .clock_sync import ClockSync

logger = logging.getLogger(__name__)

_TRACKED_MARGIN_M = 0.06  # allows for calibration error
_CONTINUATION_RADIUS_M = 0.05  # less than two balls' separation across a wall
_TAG_TIMEOUT_S = 1.0
_NOISE_PER_MEDIAN_INNOVATION = 1.1
_MAX_NOISE_M = 0.015


def _swap_elements[Element](values: list[Element], first: int, second: int) -> None:
    values[first], values[second] = values[second], values[first]


class VisionInput:
    """`tags` gives each colour's tags by robot id. Where it is None, any tag gets a free id."""

    def __init__(self, pitch: PitchSpec, tags: Sequence[Sequence[int] | None]) -> None:
        self.tracker = Tracker()
        self.clock = ClockSync()
        self.tags = [list(colour_tags or ()) for colour_tags in tags]
        self.unknown_tags: list[set[int]] = [set(), set()]  # unassigned, in the last frame
        self.malformed_count = 0
        self._pitch = pitch
        self._accepts_any_tag = [colour_tags is None for colour_tags in tags]
        self._assigned_at_s = [0.0] * BALL
        self._innovations_m: deque[float] = deque([0.0] * 3, maxlen=101)
        self._detections = DetectionBuffer()
        self._view = TeamView()
        self._view.requires_heading = 0
        self._warned_topics: set[str] = set()

    def assign_tag(self, colour: int, robot_id: int, tag: int) -> list[int]:
        """Give `tag` to `robot_id`, swapping with any robot that has it. Return the changed ids."""
        tags = self.tags[colour]
        changed_ids = [robot_id]
        if tag in tags and tag != tags[robot_id]:
            changed_ids.append(tags.index(tag))
            _swap_elements(tags, *changed_ids)
        tags[robot_id] = tag
        for changed_id in changed_ids:
            self.tracker.tracks[colour * MAX_ROBOTS + changed_id] = Track()
        return changed_ids

    def _warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warned_topics:
            self._warned_topics.add(topic)
            logger.warning(message)

    def decode_packet(self, protocol: str, data: bytes) -> DetectionFrame | None:
        """Decode a packet of `protocol`. Return None if it is malformed or has no detections."""
        try:
            snapshot, field_m = DECODERS[protocol](data)
        except MalformedPacketError:
            self.malformed_count += 1
            return None
        pitch = self._pitch
        if field_m and math.dist(field_m, (pitch.length_m, pitch.width_m)) > 0.1:
            self._warn_once(
                "field size",
                f"The vision reports that the field is {field_m[0]:g} x {field_m[1]:g} m, and "
                f"{pitch.name} is {pitch.length_m:g} x {pitch.width_m:g} m; see --pitch.",
            )
        return snapshot

    def _filter_detections(
        self, detections: Sequence[Detection], tracks: Sequence[Track], time_s: float
    ) -> Iterator[Detection]:
        """Yield the detections inside the outline, and those just outside that continue a track."""
        for detection in detections:
            position_m = detection.x_m, detection.y_m
            if is_in_field(self._pitch, *position_m) or (
                is_in_field(self._pitch, *position_m, _TRACKED_MARGIN_M)
                and any(
                    math.dist(position_m, (track.x.position, track.y.position))
                    < _CONTINUATION_RADIUS_M
                    for track in tracks
                    if time_s - track.detected_at_s <= COAST_S
                )
            ):
                yield detection

    def _compact_slots(self, colour: int, time_s: float) -> None:
        """Move tracked robots into the first `robots_per_side` slots, which frames carry."""
        tags, first_slot = self.tags[colour], colour * MAX_ROBOTS
        tracks, assigned_at_s = self.tracker.tracks, self._assigned_at_s
        slots = range(first_slot, first_slot + len(tags))
        slot_count = self._pitch.robots_per_side
        tracked_slots = [slot for slot in slots if time_s - tracks[slot].detected_at_s <= COAST_S]
        vacant_slots = [slot for slot in slots[:slot_count] if slot not in tracked_slots]
        overflow_slots = [slot for slot in slots[slot_count:] if slot in tracked_slots]
        for old_slot, new_slot in zip(overflow_slots, vacant_slots, strict=False):
            _swap_elements(tags, old_slot - first_slot, new_slot - first_slot)
            _swap_elements(tracks, old_slot, new_slot)
            _swap_elements(assigned_at_s, old_slot, new_slot)

    def _assign_slot(self, colour: int, tag: int, time_s: float) -> int | None:
        tags, first_slot = self.tags[colour], colour * MAX_ROBOTS
        if tag not in tags:
            oldest_index = min(
                range(MAX_ROBOTS), key=lambda index: self._assigned_at_s[first_slot + index]
            )
            if not self._accepts_any_tag[colour]:
                return None
            if len(tags) < MAX_ROBOTS:
                tags.append(tag)
            elif time_s - self._assigned_at_s[first_slot + oldest_index] > _TAG_TIMEOUT_S:
                tags[oldest_index] = tag
            else:
                return None
        self._assigned_at_s[first_slot + tags.index(tag)] = time_s
        return first_slot + tags.index(tag)

    def track_frame(self, snapshot: DetectionFrame, arrival_s: float) -> float | None:
        """Update the tracker. Return the frame's time, or None for a repeated or stale frame."""
        time_s = self.clock.get_timestamp(snapshot, arrival_s)
        if time_s is None:
            return None
        buffer = self._detections
        buffer.time_s, buffer.count = time_s, 0
        for colour, robots in enumerate(snapshot.robots):
            self.unknown_tags[colour].clear()
            tracks = self.tracker.tracks[colour * MAX_ROBOTS : (colour + 1) * MAX_ROBOTS]
            detections = self._filter_detections(robots, tracks, time_s)
            for robot in sorted(detections, key=attrgetter("tag")):
                heading_rad = robot.heading_rad if abs(robot.heading_rad) < 1e3 else math.nan
                if math.isnan(heading_rad) and not self._accepts_any_tag[colour]:
                    self._warn_once(
                        COLOURS[colour],
                        f"A {COLOURS[colour]} robot was detected with no heading. A robot is "
                        "driven only while the vision measures its heading.",
                    )
                if (slot := self._assign_slot(colour, robot.tag, time_s)) is None:
                    self.unknown_tags[colour].add(robot.tag)
                else:
                    add_detection(buffer, slot, robot.x_m, robot.y_m, heading_rad)
        for ball in self._filter_detections(snapshot.balls, self.tracker.tracks[BALL:], time_s):
            add_detection(buffer, BALL, ball.x_m, ball.y_m, 0.0)
        update_tracks(self.tracker, buffer)
        for colour, accepts_any_tag in enumerate(self._accepts_any_tag):
            if accepts_any_tag:
                self._compact_slots(colour, time_s)
        self._estimate_noise(time_s)
        return time_s

    def _estimate_noise(self, time_s: float) -> None:
        """Set the tracker's noise from the ball's median innovation, which is robust to kicks."""
        ball = self.tracker.tracks[BALL]
        if ball.detected_at_s >= time_s:
            self._innovations_m.append(abs(ball.innovation_m))
            noise_m = _NOISE_PER_MEDIAN_INNOVATION * statistics.median(self._innovations_m)
            self.tracker.noise_m = min(max(noise_m, MIN_NOISE_M), _MAX_NOISE_M)

    def get_estimates(self) -> list[Estimate]:
        """Return the estimates by slot, in the camera's coordinates, at the newest frame's time."""
        update_team_view(self._view, self.tracker, self.clock.time_s)
        return self._view.objects

    def get_known_robots(self, colour: int) -> Iterator[tuple[int, Estimate]]:
        """Yield the known robots of the last `get_estimates`, by id if tags are set, else tag."""
        for index, tag in enumerate(self.tags[colour]):
            if (estimate := self._view.objects[colour * MAX_ROBOTS + index]).known:
                yield tag if self._accepts_any_tag[colour] else index, estimate
