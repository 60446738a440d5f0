"""Detects the ball and robots in an image, and annotates each rejected candidate."""

import cmath
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..specs import CameraSpec, Setup
from ..tracking.detections import COLOURS, Detection, DetectionFrame
from .aruco import BLACK_FRACTION, CORNER_TAGS, TAGS_PER_TEAM, ImageArray, TagDetector
from .ball_detector import BallDetector
from .calibration import (
    CornerTags,
    Lens,
    Projection,
    get_field_corners_m,
    is_mirrored,
    order_corners,
)
from .colour_blobs import Annotation, BlobDetector
from .patch_detector import PatchDetector

_TAG_TIMEOUT_S = 1.0  # patch detection is skipped for a colour that has tags
_NOT_CALIBRATED = (
    "The corner tags 40 to 43 are not visible; show three of them, or click the corners (--view)."
)
_MIRRORED_TAGS = "The corner tags are in mirrored order; lay 40 to 43 clockwise, seen from above."
_MIRRORED_CORNERS = "corners_px is in mirrored order; click the corners clockwise (--view)."


class DetectionResult(NamedTuple):
    """One image's detections, annotations and calibration."""

    snapshot: DetectionFrame
    calibration_error: str  # if not empty, the pitch is assumed to fill the image
    annotations: list[Annotation]
    projection: Projection

    @property
    def is_calibrated(self) -> bool:
        """Whether the positions come from a valid calibration."""
        return not self.calibration_error


class Detector:
    """Detects objects in successive images, and keeps the calibration between them."""

    def __init__(self, setup: Setup, spec: CameraSpec) -> None:
        self.spec = spec
        self.pitch = setup.pitch
        self._setup = setup
        self._shape: tuple[int, ...] = ()
        self._ball_detector = BallDetector(setup)
        self._patch_detectors = [PatchDetector(setup.pitch, name) for name in COLOURS]
        self._tagged_at_s = [-math.inf] * 2

    def _configure_for_image(self, image: ImageArray) -> None:
        pitch, (height_px, width_px) = self._setup.pitch, image.shape[:2]
        self._shape, self._lens = image.shape, Lens(self.spec, width_px, height_px)
        self._corners = CornerTags(np.array(self.spec.corner_tags_m or get_field_corners_m(pitch)))
        self._default_px_per_m = min(
            width_px / (pitch.length_m + 2 * pitch.goal_depth_m), height_px / pitch.width_m
        )
        self._tag_detector = TagDetector(
            self._default_px_per_m * self._setup.robot.size_m * BLACK_FRACTION
        )

    def _build_projection(self) -> tuple[Projection, str]:
        """Return the projection and any calibration error.

        Corner tags take priority over clicked corners, because they follow camera movement.
        """
        spec, tags = self.spec, self._corners
        project = partial(Projection, self._lens, camera_height_m=spec.height_m)
        landmarks_m, error = get_field_corners_m(self.pitch), _NOT_CALIBRATED
        if tags.observed_px is not None:
            if not is_mirrored(tags.landmarks_m, tags.observed_px):
                return project(tags.landmarks_m, tags.observed_px, spec.corner_tag_height_m), ""
            error = _MIRRORED_TAGS
        if spec.corners_px:
            corners_px = order_corners(np.array(spec.corners_px), self.pitch)
            if corners_px is not None:
                return project(landmarks_m, self._lens.undistort_points(corners_px), 0), ""
            error = _MIRRORED_CORNERS
        return project(landmarks_m, landmarks_m * (1, -1) * self._default_px_per_m, 0), error

    def detect_objects(self, image: ImageArray, time_s: float) -> DetectionResult:
        """Update the calibration from the BGR `image` at `time_s`, and detect its objects."""
        if image.shape != self._shape:
            self._configure_for_image(image)
        tags = self._tag_detector.detect_tags(image)
        self._corners.update_positions(
            {tag: self._lens.undistort_points(px) for tag, px in tags if tag in CORNER_TAGS}
        )
        projection, calibration_error = self._build_projection()
        robots: list[list[Detection]] = [[], []]
        blobs = BlobDetector(image, projection)
        for tag, corners_px in tags:
            colour, team_tag = divmod(tag, TAGS_PER_TEAM)
            text = f"corner {tag}" if tag in CORNER_TAGS else f"unknown tag {tag}"
            if colour < len(COLOURS):
                points_m = projection.project_to_pitch(corners_px, self.spec.tag_height_m)
                corners_m = points_m @ (1, 1j)
                top_left, top_right, bottom_right, bottom_left = corners_m.tolist()
                # Both diagonals, turned to point at the top edge.
                front = (top_left - bottom_right) * (1 - 1j) + (top_right - bottom_left) * (1 + 1j)
                centre = complex(corners_m.mean())
                robots[colour].append(
                    Detection(team_tag, centre.real, centre.imag, cmath.phase(front))
                )
                text, self._tagged_at_s[colour] = f"{COLOURS[colour]} {team_tag}", time_s
            x_px, y_px = corners_px.mean(axis=0).tolist()
            blobs.annotations.append(Annotation(x_px, y_px, text, not text.startswith("unknown")))
        for colour, patch_detector in enumerate(self._patch_detectors):
            if time_s - self._tagged_at_s[colour] > _TAG_TIMEOUT_S:
                robots[colour] = patch_detector.detect_robots(blobs, self.spec)
        balls = self._ball_detector.detect_balls(
            blobs, self.spec.ball_colour, robots[0] + robots[1]
        )
        snapshot = DetectionFrame(balls, robots, timestamp_s=time_s)
        return DetectionResult(snapshot, calibration_error, blobs.annotations, projection)
