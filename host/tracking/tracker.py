"""Filters detections into positions and velocities. Numba compiles this module."""

import math

from ...robot.world import BALL, SLOTS
from ..geometry import Pose, wrap_rad
from .kalman_filter import AxisFilter, correct_filter, predict_position, reset_filter

COAST_S = 0.3
TOP_SPEED_M_S = 4.0
MAX_DETECTIONS = 40

MIN_NOISE_M = 0.002
_HEADING_VARIANCE_RAD2 = 0.025**2
_START_SPIN_VARIANCE = 25.0  # (rad/s)²
# Spectral densities of the unknown acceleration.
_BALL_PROCESS_NOISE = 0.03
_ROBOT_PROCESS_NOISE = 1.0
_HEADING_PROCESS_NOISE = 800.0
_GATE_MARGIN_M = 0.04
_SAME_OBJECT_M = 0.06  # two cameras may disagree by this much
_ROBOT_INTERIOR_M = 0.03
_TENTATIVE_GATE_M = 0.12
_DETECTIONS_TO_CONFIRM = 3
_FALSE_POSITIVE_TIMEOUT_S = 2.0
_FALSE_POSITIVE_TRAVEL_M = 0.2
_STATIONARY_M_S = 0.05


class BufferedDetection(Pose):
    """A detection assigned to a slot. `heading_rad` is NaN if it was not measured."""

    def __init__(self) -> None:
        super().__init__()
        self.slot = 0


class DetectionBuffer:
    """One camera frame's detections. A slot's candidates are adjacent, in descending confidence."""

    def __init__(self) -> None:
        self.time_s = 0.0
        self.count = 0
        self.detections = [BufferedDetection() for _ in range(MAX_DETECTIONS)]


class TentativeTrack:
    """Detections outside a track's gate: a false positive, or the object after a manual move."""

    def __init__(self) -> None:
        self.x_m = 0.0
        self.y_m = 0.0
        self.first_x_m = 0.0
        self.first_y_m = 0.0
        self.detected_at_s = -math.inf
        self.detection_count = 0
        self.is_false_positive = 0  # it was detected together with the tracked object


class Track:
    """One object's filters, and at most one tentative track."""

    def __init__(self) -> None:
        self.x = AxisFilter()
        self.y = AxisFilter()
        self.heading = AxisFilter()
        self.detected_at_s = -math.inf
        self.heading_measured_at_s = -math.inf
        self.tentative = TentativeTrack()
        self.is_provisional = 0  # it started on a known false positive, which has not moved since
        self.start_x_m = 0.0
        self.start_y_m = 0.0
        self.innovation_m = 0.0  # in x, of the latest prediction
        self.reset_count = 0  # how often it was reinitialised at a new position


class Tracker:
    """A track for each slot."""

    def __init__(self) -> None:
        self.tracks = [Track() for _ in range(SLOTS)]  # blue by id, yellow by id, then the ball
        self.frame_count = 0
        self.noise_m = MIN_NOISE_M  # the camera's standard deviation


def add_detection(
    buffer: DetectionBuffer, slot: int, x_m: float, y_m: float, heading_rad: float
) -> None:
    """Append a detection to `buffer`, or drop it if `buffer` is full."""
    if buffer.count < MAX_DETECTIONS:
        detection = buffer.detections[buffer.count]
        detection.slot = slot
        detection.x_m = x_m
        detection.y_m = y_m
        detection.heading_rad = heading_rad
        buffer.count += 1


def _is_within_radius(x_m: float, y_m: float, radius_m: float) -> bool:
    return x_m * x_m + y_m * y_m <= radius_m * radius_m


def _reset_track(track: Track, detection: BufferedDetection, time_s: float) -> None:
    heading_rad = (
        track.heading.position if math.isnan(detection.heading_rad) else detection.heading_rad
    )
    reset_filter(track.x, detection.x_m, MIN_NOISE_M * MIN_NOISE_M, 0.25)
    reset_filter(track.y, detection.y_m, MIN_NOISE_M * MIN_NOISE_M, 0.25)
    reset_filter(track.heading, heading_rad, _HEADING_VARIANCE_RAD2, _START_SPIN_VARIANCE)
    track.detected_at_s = time_s
    track.heading_measured_at_s = -math.inf if math.isnan(detection.heading_rad) else time_s
    track.tentative.detected_at_s = -math.inf
    track.is_provisional = 0
    track.start_x_m = detection.x_m
    track.start_y_m = detection.y_m
    track.reset_count += 1


def _update_heading(track: Track, heading_rad: float, elapsed_s: float) -> None:
    """Apply a heading measured `elapsed_s` after the last detection, which may have had none."""
    dt_s = track.detected_at_s - track.heading_measured_at_s + elapsed_s
    if dt_s > COAST_S:
        reset_filter(track.heading, heading_rad, _HEADING_VARIANCE_RAD2, _START_SPIN_VARIANCE)
    else:
        innovation_rad = wrap_rad(heading_rad - predict_position(track.heading, dt_s))
        correct_filter(
            track.heading, innovation_rad, dt_s, _HEADING_PROCESS_NOISE, _HEADING_VARIANCE_RAD2
        )
    track.heading_measured_at_s = track.detected_at_s + elapsed_s


def _correct_track(
    track: Track, detection: BufferedDetection, dt_s: float, variance_m2: float
) -> None:
    process_noise = _BALL_PROCESS_NOISE if detection.slot == BALL else _ROBOT_PROCESS_NOISE
    track.innovation_m = detection.x_m - predict_position(track.x, dt_s)
    correct_filter(track.x, track.innovation_m, dt_s, process_noise, variance_m2)
    correct_filter(
        track.y, detection.y_m - predict_position(track.y, dt_s), dt_s, process_noise, variance_m2
    )
    if detection.slot != BALL and not math.isnan(detection.heading_rad):
        _update_heading(track, detection.heading_rad, dt_s)
    if not _is_within_radius(
        detection.x_m - track.start_x_m, detection.y_m - track.start_y_m, _FALSE_POSITIVE_TRAVEL_M
    ):
        track.is_provisional = 0
    speed_m_s = math.sqrt(track.x.speed * track.x.speed + track.y.speed * track.y.speed)
    if speed_m_s > TOP_SPEED_M_S:
        track.x.speed *= TOP_SPEED_M_S / speed_m_s
        track.y.speed *= TOP_SPEED_M_S / speed_m_s
    track.detected_at_s += dt_s


def _matches_tentative_track(
    tentative: TentativeTrack, detection: BufferedDetection, time_s: float
) -> bool:
    is_near = _is_within_radius(
        detection.x_m - tentative.x_m, detection.y_m - tentative.y_m, _TENTATIVE_GATE_M
    )
    return is_near and time_s - tentative.detected_at_s <= COAST_S


def _update_tentative_track(
    track: Track, detection: BufferedDetection, time_s: float, is_track_detected: bool
) -> None:
    """Add `detection` to the tentative track, and restart `track` there once it is confirmed."""
    tentative = track.tentative
    if not _matches_tentative_track(tentative, detection, time_s):
        tentative.first_x_m = detection.x_m
        tentative.first_y_m = detection.y_m
        tentative.detection_count = tentative.is_false_positive = 0
    elif track.detected_at_s >= tentative.detected_at_s:
        tentative.is_false_positive = 1
    tentative.x_m = detection.x_m
    tentative.y_m = detection.y_m
    tentative.detected_at_s = time_s
    tentative.detection_count += 1
    is_confirmed = tentative.detection_count >= _DETECTIONS_TO_CONFIRM
    is_provisional = 0
    if tentative.is_false_positive and not (track.is_provisional and is_track_detected):
        # Of two simultaneous candidates, the one that moves is the real object.
        is_stationary = _is_within_radius(
            tentative.x_m - tentative.first_x_m,
            tentative.y_m - tentative.first_y_m,
            _FALSE_POSITIVE_TRAVEL_M,
        )
        is_track_stationary = _is_within_radius(track.x.speed, track.y.speed, _STATIONARY_M_S)
        is_confirmed = (
            is_track_stationary and not is_stationary
        ) or time_s - track.detected_at_s > _FALSE_POSITIVE_TIMEOUT_S
        is_provisional = 1 if is_stationary else 0
    if is_confirmed:
        _reset_track(track, detection, time_s)
        track.is_provisional = is_provisional


def _is_on_robot(tracker: Tracker, ball: BufferedDetection, time_s: float) -> bool:
    """Return whether `ball` lies inside a robot, as an orange patch on its top does."""
    for slot in range(BALL):
        robot = tracker.tracks[slot]
        if time_s - robot.detected_at_s < 0.05 and _is_within_radius(
            ball.x_m - robot.x.position, ball.y_m - robot.y.position, _ROBOT_INTERIOR_M
        ):
            return True
    return False


def _update_slot(tracker: Tracker, buffer: DetectionBuffer, first: int, end: int) -> None:
    """Update one slot from the candidates in `range(first, end)`.

    The nearest candidate in the gate updates the track, and one other updates the tentative track.
    """
    time_s = buffer.time_s
    slot = buffer.detections[first].slot
    track = tracker.tracks[slot]
    dt_s = max(time_s - track.detected_at_s, 0.0)
    radius_m = _GATE_MARGIN_M + TOP_SPEED_M_S * dt_s if dt_s <= COAST_S else -1.0
    best_index = -1
    best_innovation_m2 = math.inf
    for index in range(first, end):
        detection = buffer.detections[index]
        if radius_m < 0 or not _is_within_radius(
            detection.x_m - track.x.position, detection.y_m - track.y.position, radius_m
        ):
            continue
        innovation_x_m = detection.x_m - predict_position(track.x, dt_s)
        innovation_y_m = detection.y_m - predict_position(track.y, dt_s)
        innovation_m2 = innovation_x_m * innovation_x_m + innovation_y_m * innovation_y_m
        is_likely_false_positive = innovation_m2 > _ROBOT_INTERIOR_M * _ROBOT_INTERIOR_M and (
            (
                track.tentative.is_false_positive == 1
                and _matches_tentative_track(track.tentative, detection, time_s)
            )
            or (slot == BALL and _is_on_robot(tracker, detection, time_s))
        )
        if innovation_m2 < best_innovation_m2 and not is_likely_false_positive:
            best_index = index
            best_innovation_m2 = innovation_m2
    if best_index >= 0:
        _correct_track(
            track, buffer.detections[best_index], dt_s, tracker.noise_m * tracker.noise_m
        )

    tentative_index = -1
    for index in range(first, end):
        detection = buffer.detections[index]
        offset_x_m = detection.x_m - track.x.position
        if index == best_index or (
            best_index >= 0
            and _is_within_radius(offset_x_m, detection.y_m - track.y.position, _SAME_OBJECT_M)
        ):
            continue
        if slot == BALL and _is_on_robot(tracker, detection, time_s):
            continue
        # Keep following the tentative track, unless it is a known false positive and the object
        # is undetected: then any other candidate is more likely to be the object.
        seeks_new_candidate = best_index < 0 and track.tentative.is_false_positive == 1
        matches_tentative = _matches_tentative_track(track.tentative, detection, time_s)
        is_preferred = not matches_tentative if seeks_new_candidate else matches_tentative
        if tentative_index < 0 or is_preferred:
            tentative_index = index
    if tentative_index >= 0 and tracker.frame_count == 0:
        _reset_track(track, buffer.detections[tentative_index], time_s)
    elif tentative_index >= 0:
        _update_tentative_track(track, buffer.detections[tentative_index], time_s, best_index >= 0)


def update_tracks(tracker: Tracker, buffer: DetectionBuffer) -> None:
    """Update `tracker` with the frame in `buffer`."""
    first = 0
    for end in range(1, buffer.count + 1):
        if end == buffer.count or buffer.detections[end].slot != buffer.detections[first].slot:
            _update_slot(tracker, buffer, first, end)
            first = end
    tracker.frame_count += 1
