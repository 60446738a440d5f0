"""Maps between image and pitch, correcting for perspective, lens distortion and height."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from ..specs import CameraSpec, PitchSpec
from .aruco import CORNER_TAGS, Points

_MOVEMENT_THRESHOLD_PX = 2.0
_SMOOTHING = 0.2
_MIN_ASPECT_SCORE = 0.5
_TRANSPOSED_ASPECT_SCORE = -0.75


def get_field_corners_m(pitch: PitchSpec) -> Points:
    """Return the field's corners, clockwise from (-x, +y)."""
    x_m, y_m = pitch.length_m / 2, pitch.width_m / 2
    return np.array([(-x_m, y_m), (x_m, y_m), (x_m, -y_m), (-x_m, -y_m)])


def is_mirrored(landmarks_m: Points, landmarks_px: Points) -> bool:
    """Return whether the mapping is a reflection. An image's y axis points down."""
    pitch_area, image_area = (
        cv2.contourArea(landmarks.astype("f4"), oriented=True)
        for landmarks in (landmarks_m, landmarks_px)
    )
    return pitch_area * image_area > 0


def _compute_aspect_score(corners_px: Points, pitch: PitchSpec) -> float:
    """Return about 1 if the first edge is a touchline, -1 if a goal line, and 0 if ambiguous."""
    edges_px = np.linalg.norm(corners_px - np.roll(corners_px, -1, axis=0), axis=1)
    expected = math.log(pitch.length_m / pitch.width_m)
    observed = math.log(edges_px[::2].sum() / edges_px[1::2].sum())
    return observed / expected if abs(expected) > 0.1 else 0.0


def is_transposed(corners_px: Points, pitch: PitchSpec) -> bool:
    """Return whether `corners_px` clearly swaps the touchlines with the goal lines."""
    return _compute_aspect_score(corners_px, pitch) < _TRANSPOSED_ASPECT_SCORE


def order_corners(corners_px: Points, pitch: PitchSpec) -> Points | None:
    """Return `corners_px` in clockwise order, with its first corner still at the -x end.

    Return None if it is anticlockwise and its aspect ratio does not identify the goal lines.
    """
    if not is_mirrored(get_field_corners_m(pitch), corners_px):
        return corners_px
    score = _compute_aspect_score(corners_px, pitch)
    if abs(score) < _MIN_ASPECT_SCORE:
        return None
    return corners_px[[3, 2, 1, 0] if score > 0 else [0, 3, 2, 1]]


def _apply_homography(homography: Points, points: Points) -> Points:
    projected = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(projected[:, :2] / projected[:, 2:])


class Lens:
    """The lens's distortion model."""

    def __init__(self, spec: CameraSpec, width_px: int, height_px: int) -> None:
        self._centre_px = np.array([width_px - 1, height_px - 1]) / 2
        self._focal_px = spec.focal_length_px or 1.0
        self._distortion = np.pad(spec.distortion, (0, 5 - len(spec.distortion)))

    def undistort_points(self, pixels: Points) -> Points:
        """Convert image pixels to an ideal lens's pixels, relative to the image's centre."""
        centred = pixels - self._centre_px
        if not self._distortion.any():
            return np.asarray(centred)
        rays = cv2.undistortPoints(centred[:, None] / self._focal_px, np.eye(3), self._distortion)
        return np.reshape(rays, (-1, 2)) * self._focal_px

    def distort_points(self, points: Points) -> Points:
        """Invert `undistort_points`."""
        rays = np.c_[points / self._focal_px, np.ones(len(points))]
        pixels, _ = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), np.eye(3), self._distortion)
        return np.asarray(np.reshape(pixels, (-1, 2)) * self._focal_px + self._centre_px)


class Projection:
    """The mapping fixed by four landmarks at one height and their undistorted image positions."""

    def __init__(
        self,
        lens: Lens,
        landmarks_m: Points,
        observed_px: Points,
        landmark_height_m: float,
        camera_height_m: float,
    ) -> None:
        self._lens, self._landmarks_m = lens, landmarks_m
        self._camera_height_m, self._landmark_height_m = camera_height_m, landmark_height_m
        self._to_image = cv2.getPerspectiveTransform(
            landmarks_m.astype("f4"), observed_px.astype("f4")
        )
        self._to_pitch = np.linalg.inv(self._to_image)
        self._below_camera_m = self._locate_camera(camera_height_m - landmark_height_m)
        self.px_per_m = float(np.sqrt(_compute_area(observed_px) / _compute_area(landmarks_m)))

    def _locate_camera(self, height_m: float) -> Points:
        """Return the point below the camera, solving for the focal length that gives `height_m`."""
        focal_px = height_m * np.sqrt(abs(np.linalg.det(self._to_image[:2, :2])))
        for _ in range(4):
            x_axis, y_axis, offset = (self._to_image / [[focal_px], [focal_px], [1]]).T
            scale = np.sqrt(np.linalg.norm(x_axis) * np.linalg.norm(y_axis))
            axes = np.array([x_axis, y_axis, np.cross(x_axis, y_axis) / scale]) / scale
            position_m = -np.linalg.solve(axes.T, offset / scale)
            focal_px *= height_m / abs(position_m[2])
        return np.asarray(position_m[:2])

    def project_to_pitch(self, pixels: Points, height_m: float) -> Points:
        """Return the pitch positions in metres of `pixels` that show points at `height_m`."""
        plane_points_m = _apply_homography(self._to_pitch, self._lens.undistort_points(pixels))
        camera_m, nadir_m = self._camera_height_m, self._below_camera_m
        height_ratio = (camera_m - height_m) / (camera_m - self._landmark_height_m)
        return np.asarray(nadir_m + (plane_points_m - nadir_m) * height_ratio)

    def project_point(self, pixel: Points, height_m: float) -> list[float]:
        """Return [x_m, y_m] of one `pixel` that shows a point at `height_m`."""
        return list(map(float, self.project_to_pitch(pixel[None], height_m)[0]))

    def compute_outline_px(self) -> Points:
        """Return the landmarks' quadrilateral in image pixels, with lens distortion."""
        next_landmarks_m = np.roll(self._landmarks_m, -1, axis=0)
        edges_m = np.linspace(
            self._landmarks_m, next_landmarks_m, 8, endpoint=False, axis=1
        ).reshape(-1, 2)
        return self._lens.distort_points(_apply_homography(self._to_image, edges_m))


def _compute_area(corners: Points) -> float:
    return float(cv2.contourArea(corners.astype("f4")))


class CornerTags:
    """Tracks the corner tags' image positions, through occlusion and camera movement."""

    def __init__(self, landmarks_m: Points) -> None:
        self.landmarks_m = landmarks_m
        self.observed_px: Points | None = None
        self._is_estimated = np.ones(4, bool)

    def _estimate_initial_positions(self, tags: Mapping[int, Points]) -> Points:
        """Estimate all four positions.

        Three tags suffice, because a tag's size gives its distance.
        """
        rays = [
            np.r_[corners_px.mean(axis=0), 1] / np.cbrt(_compute_area(corners_px))
            for corners_px in tags.values()
        ]
        landmarks = np.c_[self.landmarks_m[list(tags)], np.ones(len(tags))]
        return _apply_homography(np.linalg.lstsq(landmarks, np.array(rays))[0].T, self.landmarks_m)

    def update_positions(self, detected_tags: Mapping[int, Points]) -> None:
        """Update `observed_px` from one frame's undistorted tag corners, keyed by tag."""
        tags = {
            index: detected_tags[tag]
            for index, tag in enumerate(CORNER_TAGS)
            if tag in detected_tags
        }
        indices = list(tags)
        centres_px = np.array([corners_px.mean(axis=0) for corners_px in tags.values()])
        if len(tags) < (3 if self.observed_px is None else 2):
            return
        previous_px = self.observed_px
        observed_px = (
            self._estimate_initial_positions(tags) if previous_px is None else previous_px.copy()
        )
        is_new = self._is_estimated[indices]
        distances_px = np.linalg.norm(centres_px - observed_px[indices], axis=1)
        has_moved = distances_px > _MOVEMENT_THRESHOLD_PX
        if (has_moved & ~is_new).sum() > 1:  # the camera moved, not a single tag
            old_px, new_px = observed_px[indices] @ (1, 1j), centres_px @ (1, 1j)
            transformed = np.polyval(np.polyfit(old_px, new_px, 1), observed_px @ (1, 1j))
            observed_px, is_new = (
                np.c_[transformed.real, transformed.imag],
                np.ones(len(indices), bool),
            )
            self._is_estimated[:] = True
        weight = np.where(is_new, 1, _SMOOTHING * ~has_moved)
        observed_px[indices] += weight[:, None] * (centres_px - observed_px[indices])
        if cv2.isContourConvex(observed_px.astype("f4")):
            self.observed_px, self._is_estimated[indices] = observed_px, False
