"""ArUco tag ids and detection."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

ImageArray = NDArray[Any]
Points = NDArray[Any]

DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
TAGS_PER_TEAM = 10  # blue's come first
CORNER_TAGS = (40, 41, 42, 43)
BLACK_FRACTION = 0.8  # of a robot's top; the rest is the white margin that a tag needs

_MIN_UNZOOMED_TAG_PX, _ZOOM = 28, 2  # smaller tags are found in an enlarged image
_CELL_PX, _MARGIN_PX, _CROP_PADDING_PX = 5, 2, 8
_EDGES_PX = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * 6 * _CELL_PX + _MARGIN_PX - 0.5
_TEMPLATE_CORNERS = np.c_[_EDGES_PX, np.ones(4)]
_ECC_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 3, 1e-3)
_MIN_CORRELATION = 0.7


def get_tag_cells(tag: int) -> ImageArray:
    """Return the tag's 6 x 6 cells, with 0 for black."""
    return cv2.aruco.generateImageMarker(DICTIONARY, tag, 6)


@cache
def _render_template(tag: int) -> ImageArray:
    cells = np.kron(get_tag_cells(tag), np.ones((_CELL_PX, _CELL_PX), np.uint8))
    return cv2.GaussianBlur(np.pad(cells, _MARGIN_PX, constant_values=255), (5, 5), 1)


def _refine_corners(grey: ImageArray, tag: int, corners: Points) -> Points | None:
    """Fit the tag's template to the image. Return its corners, or None for a false positive.

    Fitting the whole template gives a more accurate heading than the detected corners alone.
    """
    # A large tag is downscaled, because the template would undersample its edges.
    downscale = max(int(np.linalg.norm(corners[1] - corners[0]) / (6 * _CELL_PX)), 1)
    origin = np.maximum(corners.min(axis=0) - _CROP_PADDING_PX * downscale, 0).astype(int)
    left, top = origin
    right, bottom = (corners.max(axis=0) + _CROP_PADDING_PX * downscale).astype(int)
    patch = cv2.resize(
        grey[top:bottom, left:right], None, None, 1 / downscale, 1 / downscale, cv2.INTER_AREA
    )
    origin = origin + (downscale - 1) / 2
    solution = np.linalg.lstsq(_TEMPLATE_CORNERS, (corners - origin) / downscale)[0]
    template, warp = _render_template(tag), solution.T.astype("f4", order="C")
    try:
        correlation, warp = cv2.findTransformECC(  # type: ignore[call-overload]
            template, patch, warp, cv2.MOTION_AFFINE, _ECC_CRITERIA, None, 1
        )
    except cv2.error:
        return None
    refined = _TEMPLATE_CORNERS @ warp.T * downscale + origin
    return refined if correlation > _MIN_CORRELATION else None


class TagDetector:
    """Detects ArUco tags of about one size."""

    def __init__(self, tag_px: float) -> None:
        """`tag_px` is roughly the side of a robot's tag."""
        self._zoom = _ZOOM if tag_px < _MIN_UNZOOMED_TAG_PX else 1
        settings = cv2.aruco.DetectorParameters()
        # One threshold instead of the default three gives most of the speed.
        window_px = round(tag_px * self._zoom / 4) * 2 + 1
        settings.adaptiveThreshWinSizeMin = settings.adaptiveThreshWinSizeMax = max(window_px, 7)
        settings.adaptiveThreshConstant = 10
        settings.minMarkerPerimeterRate = 0.02
        settings.polygonalApproxAccuracyRate = 0.07
        settings.minMarkerDistanceRate = 0.03  # or a tag and the robot's outline count as one
        settings.perspectiveRemovePixelPerCell = 6
        settings.perspectiveRemoveIgnoredMarginPerCell = 0.25
        self._detector = cv2.aruco.ArucoDetector(DICTIONARY, settings)

    def detect_tags(self, image: ImageArray) -> list[tuple[int, Points]]:
        """Return (tag, corners in pixels) for each tag, clockwise from its own top left."""
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        outlines, tags, _ = self._detector.detectMarkers(
            cv2.resize(grey, None, None, self._zoom, self._zoom)
        )
        detections = []
        tag_ids = () if tags is None else map(int, tags.ravel())
        for tag, outline in zip(tag_ids, outlines, strict=True):
            corners = (np.reshape(outline, (4, 2)) + 0.5) / self._zoom - 0.5
            if (refined := _refine_corners(grey, tag, corners)) is not None:
                detections.append((tag, refined))
        return detections
