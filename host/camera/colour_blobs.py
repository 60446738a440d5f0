"""Detects regions of one colour, and measures their size and shape."""

import colorsys
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from .aruco import ImageArray, Points
from .calibration import Projection

_SEARCH_WIDTH_PX = 700  # blobs are found in a downscaled image, and measured at full size
_HUE_TOLERANCE = 9  # of OpenCV's 180 to a turn
_MIN_SATURATION, _MIN_VALUE = 0.5, 0.4  # fractions of the sampled colour's
_MAX_BLOBS = 12


class Blob(NamedTuple):
    """A connected region of one colour."""

    centre_px: Points
    circle_centre_px: Points  # of the minimum enclosing circle, which tolerates occlusion

    length_px: float
    width_px: float
    roundness: float  # the fraction of that circle that it fills: 0.64 for a square


class Annotation(NamedTuple):
    """A label on the page's camera image: what was detected there, or why it was rejected."""

    x: float
    y: float
    text: str
    is_found: bool


def sample_colour(image: ImageArray, x_px: float, y_px: float) -> str:
    """Return the median colour of the 3 x 3 pixels around a point, as #rrggbb."""
    blue, green, red = np.median(cv2.getRectSubPix(image, (3, 3), (x_px, y_px)), axis=(0, 1))
    return f"#{int(red):02x}{int(green):02x}{int(blue):02x}"


def _find_contours(hsv: ImageArray, colour: str) -> list[Points]:
    hue, saturation, value = colorsys.rgb_to_hsv(*bytes.fromhex(colour[1:]))
    lower_bounds = (round(255 * saturation * _MIN_SATURATION), round(value * _MIN_VALUE))
    min_hue, max_hue = round(180 * hue) - _HUE_TOLERANCE, round(180 * hue) + _HUE_TOLERANCE
    bounds = np.array([(min_hue, *lower_bounds), (max_hue, 255, 255)])
    mask = cv2.inRange(hsv, bounds[0], bounds[1])
    if min_hue < 0 or max_hue >= 180:  # the hue wraps around
        bounds[:, 0] += 180 if min_hue < 0 else -180
        mask = cv2.bitwise_or(mask, cv2.inRange(hsv, bounds[0], bounds[1]))
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sorted(contours, key=cv2.contourArea, reverse=True)


class BlobDetector:
    """Finds and annotates the blobs in one image."""

    def __init__(self, image: ImageArray, projection: Projection) -> None:
        self._image, self.projection = image, projection
        self.annotations: list[Annotation] = []
        self._downscale = -(-image.shape[1] // _SEARCH_WIDTH_PX)
        downscaled = cv2.resize(image, None, fx=1 / self._downscale, fy=1 / self._downscale)
        self._hsv = cv2.cvtColor(downscaled, cv2.COLOR_BGR2HSV)

    def _measure_blob(self, contour: Points, colour: str) -> Blob | None:
        left, top, width, height = np.array(cv2.boundingRect(contour)) * self._downscale
        corner = np.maximum((left - 3, top - 3), 0)
        crop = self._image[corner[1] : top + height + 3, corner[0] : left + width + 3]
        contours = _find_contours(cv2.cvtColor(crop, cv2.COLOR_BGR2HSV), colour)
        if not contours:
            return None
        hull = cv2.convexHull(contours[0])  # a highlight can make the contour concave
        moments = cv2.moments(hull)
        if not moments["m00"]:
            return None
        circle_centre, radius_px = cv2.minEnclosingCircle(hull)
        width_px, length_px = sorted(cv2.minAreaRect(hull)[1])
        return Blob(
            corner + np.array([moments["m10"], moments["m01"]]) / moments["m00"],
            corner + np.array(circle_centre),
            length_px,
            width_px,
            moments["m00"] / (np.pi * radius_px**2),
        )

    def annotate_blob(self, blob: Blob, name: str, rejection_reason: str) -> None:
        """Label `blob` with its `rejection_reason`, or with `name` if that is empty."""
        x_px, y_px = blob.centre_px.tolist()
        self.annotations.append(
            Annotation(x_px, y_px, rejection_reason or name, not rejection_reason)
        )

    def find_blobs(self, colour: str, min_size_px: float) -> Iterator[Blob]:
        """Yield the largest blobs of `colour` (#rrggbb) that are at least `min_size_px` across."""
        for contour in _find_contours(self._hsv, colour)[:_MAX_BLOBS]:
            is_too_small = max(cv2.boundingRect(contour)[2:]) * self._downscale < min_size_px
            if not is_too_small and (blob := self._measure_blob(contour, colour)):
                yield blob
