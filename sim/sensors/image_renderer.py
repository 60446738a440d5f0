"""Renders webcam images, with perspective, blur, noise and uneven light."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from ...host.camera.aruco import BLACK_FRACTION, CORNER_TAGS, ImageArray, Points, get_tag_cells
from ...host.camera.calibration import get_field_corners_m
from ...host.geometry import Place
from ...host.specs import CameraSpec, Setup

_SIZE_PX = (1280, 720)
_OVERSAMPLING = 4
_SQUARE = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)]) / 2  # from the front left, clockwise
_CORNER_TILE_M = 0.085
_WHITE, _BLACK, _BALL, _BODY = (235, 235, 235), (25, 25, 25), (25, 105, 245), (55, 55, 55)


class CameraMount(NamedTuple):
    """The camera's position and image quality. It points at the centre spot."""

    x_m: float = 0.15
    y_m: float = -0.25
    roll_rad: float = 0.03
    blur_px: float = 0.8
    noise: float = 5  # of 255


class CameraRenderer:
    """Renders camera images of one pitch."""

    def __init__(self, setup: Setup, spec: CameraSpec, mount: CameraMount, seed: int = 0) -> None:
        self._setup, self._spec, self._mount = setup, spec, mount
        self._camera_m = np.array([mount.x_m, mount.y_m, spec.height_m])
        forward = -self._camera_m / np.linalg.norm(self._camera_m)
        right = np.cross(forward, (np.sin(mount.roll_rad), np.cos(mount.roll_rad), 0))
        right /= np.linalg.norm(right)
        self._rotation = np.array([right, np.cross(forward, right), forward])
        pitch = setup.pitch
        px_per_m = min(_SIZE_PX[0] / (pitch.length_m + 0.5), _SIZE_PX[1] / (pitch.width_m + 0.3))
        self._focal_px = spec.focal_length_px or px_per_m * spec.height_m
        self._rng = np.random.default_rng(seed)
        grid_x, grid_y = np.meshgrid(*(np.linspace(-1, 1, size) for size in _SIZE_PX))
        light_position = self._rng.uniform(-0.5, 0.5, 2)
        light = 0.45 + 0.6 * np.exp(
            -((grid_x - light_position[0]) ** 2 + (grid_y - light_position[1]) ** 2)
        )
        self._light = np.dstack([np.uint8(200 * light)] * 3)
        self._noise = self._rng.normal(0, mount.noise, (_SIZE_PX[1] + 64, _SIZE_PX[0], 3)).astype(
            "i1"
        )
        self._floor = np.full((_SIZE_PX[1], _SIZE_PX[0], 3), 110, np.uint8)
        corners_m = get_field_corners_m(pitch)
        self._draw_shapes(
            self._floor, [(corners_m * 1.02, 0, _WHITE), (corners_m, 0, (40, 42, 40))]
        )
        line_m = np.array([(-1, 1), (1, 1), (1, -1), (-1, -1)]) * (0.002, pitch.width_m / 2)
        self._draw_shapes(self._floor, [(line_m, 0, _WHITE)])

    def _project_points(self, points_m: Points, height_m: float) -> Points:
        rays = (
            np.c_[points_m, np.full(len(points_m), height_m)] - self._camera_m
        ) @ self._rotation.T
        distortion = np.pad(self._spec.distortion, (0, 5 - len(self._spec.distortion)))
        projected, _ = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), np.eye(3), distortion)
        return np.asarray(
            np.reshape(projected, (-1, 2)) * self._focal_px + (np.array(_SIZE_PX) - 1) / 2
        )

    def _draw_shapes(
        self, image: ImageArray, shapes: list[tuple[Points, float, tuple[int, ...]]]
    ) -> None:
        """Draw convex (corners_m, height_m, colour) shapes, oversampled for accurate edges."""
        outlines = [self._project_points(corners_m, height_m) for corners_m, height_m, _ in shapes]
        vertices = np.concatenate(outlines)
        left, top = np.clip(vertices.min(axis=0) - 2, 0, _SIZE_PX).astype(int)
        right, bottom = np.clip(vertices.max(axis=0) + 3, 0, _SIZE_PX).astype(int)
        crop = image[top:bottom, left:right]
        if not crop.size:
            return
        oversampled = cv2.resize(crop, None, None, _OVERSAMPLING, _OVERSAMPLING, cv2.INTER_NEAREST)
        for outline, (_, _, colour) in zip(outlines, shapes, strict=True):
            points = (outline - (left, top) + 0.5) * _OVERSAMPLING - 0.5
            cv2.fillConvexPoly(oversampled, np.rint(16 * points).astype("i4"), colour, shift=4)
        crop[:] = cv2.resize(oversampled, crop.shape[1::-1], interpolation=cv2.INTER_AREA)

    def _draw_tag(
        self, image: ImageArray, tag: int, pose: Place, size_m: float, height_m: float
    ) -> None:
        cos, sin = np.cos(pose.heading_rad), np.sin(pose.heading_rad)

        def build_square(side: float, centre: tuple[float, float] = (0, 0)) -> Points:
            return np.asarray(
                (_SQUARE * side + centre) * size_m @ [[cos, sin], [-sin, cos]] + pose[:2]
            )

        cell = BLACK_FRACTION / 6
        body = [(build_square(1), layer_m, _BODY) for layer_m in np.linspace(0, height_m, 6)]
        white_cells = [
            (build_square(cell, ((2.5 - row) * cell, (2.5 - column) * cell)), height_m, _WHITE)
            for row, column in np.argwhere(get_tag_cells(tag))
        ]
        top = [
            (build_square(1), height_m, _WHITE),
            (build_square(BLACK_FRACTION), height_m, _BLACK),
        ]
        self._draw_shapes(image, [*body, *top, *white_cells])

    def render_image(
        self, ball: Place | None, robots: Mapping[int, Place], covered_corner: int | None = None
    ) -> ImageArray:
        """Return a BGR image. `robots` is keyed by tag, and the tag `covered_corner` is omitted."""
        image, setup = self._floor.copy(), self._setup
        for tag, corner_m in zip(CORNER_TAGS, get_field_corners_m(setup.pitch), strict=True):
            if tag != covered_corner:
                self._draw_tag(
                    image, tag, Place(corner_m[0], corner_m[1], 0.3 * tag), _CORNER_TILE_M, 0
                )
        if ball:
            radius_m, angles = setup.ball.diameter_m / 2, np.linspace(0, 2 * np.pi, 24)
            rim_m = radius_m * np.c_[np.cos(angles), np.sin(angles)]
            highlight = (0.25 * rim_m + ball[:2] + radius_m / 4, radius_m, (190, 220, 255))
            self._draw_shapes(image, [(rim_m + ball[:2], radius_m, _BALL), highlight])
        for tag, pose in robots.items():
            self._draw_tag(image, tag, pose, setup.robot.size_m, self._spec.tag_height_m)
        lit_image = cv2.multiply(image, self._light, scale=1 / 200)
        noise = self._noise[(shift := self._rng.integers(64)) : shift + _SIZE_PX[1]]
        return cv2.add(
            cv2.GaussianBlur(lit_image, (5, 5), self._mount.blur_px), noise, dtype=cv2.CV_8U
        )
