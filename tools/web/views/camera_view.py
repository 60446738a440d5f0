"""The built-in vision on the page: publishes annotated images, and applies the user's clicks."""

import base64
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from pydantic import ValidationError

from ....host.config.settings import Settings
from ....host.config.settings_writer import save_settings
from ....host.errors import format_validation_error
from ....host.vision.sources import Source
from ..publisher import Publisher

if TYPE_CHECKING:
    from ....host.camera.aruco import ImageArray
    from ....host.camera.detector import DetectionResult, Detector

_IMAGE_PERIOD_S = 0.2


@runtime_checkable
class ImageSource(Protocol):
    """A vision source that detects objects in its own images."""

    detector: Detector
    image: ImageArray | None
    on_result: Callable[[ImageArray, DetectionResult], object]

    def reprocess_image(self) -> None:
        """Run detection again on the newest image."""


class CameraView:
    """Connects an image source to the page."""

    def __init__(self, publisher: Publisher, source: ImageSource, settings: Settings) -> None:
        self._publisher, self._source, self._path = publisher, source, settings.path
        self._published_at_s, self._status_text = 0.0, ""
        source.on_result = self._publish_image
        source.reprocess_image()

    def _publish_image(self, image: ImageArray, result: DetectionResult) -> None:
        """Publish `image` and its annotations, at a limited rate.

        It runs on the detection thread.
        """
        import cv2

        if time.monotonic() - self._published_at_s < _IMAGE_PERIOD_S:
            return
        self._published_at_s = time.monotonic()
        _, jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 70))
        payload = {
            "jpeg": base64.b64encode(jpeg.tobytes()).decode(),
            "width": image.shape[1],
            "height": image.shape[0],
            "outline": np.nan_to_num(result.projection.compute_outline_px()).round(1).tolist(),
            "annotations": [annotation._asdict() for annotation in result.annotations],
            "note": self._status_text or result.calibration_error or "Calibrated.",
        }
        self._publisher.publish("camera", payload)

    def _validate_corners(self, points_px: Any) -> Any:
        """Return `points_px` in clockwise order, or raise ValueError."""
        from ....host.camera.calibration import is_transposed, order_corners

        detector = self._source.detector
        detector.spec.replace_fields(corners_px=points_px)  # validates a convex quadrilateral
        corners_px = order_corners(np.array(points_px), detector.pitch)
        if corners_px is None or is_transposed(corners_px, detector.pitch):
            raise ValueError("Not saved. Click the corners clockwise, along a touchline first.")
        return corners_px.tolist()

    def handle_command(self, name: str, clicks: Any) -> None:
        """Apply "corners" or "sample_<colour>" at the pixels `clicks`, and save the setting."""
        from ....host.camera.colour_blobs import sample_colour

        detector, image = self._source.detector, self._source.image
        try:
            points = np.array(clicks, float).reshape(-1, 2).clip(-1e4, 1e4).round(1).tolist()
            if name.startswith("sample_") and image is not None:
                change: dict[str, Any] = {
                    f"{name.removeprefix('sample_')}_colour": sample_colour(image, *points[0])
                }
            elif name == "corners":
                change = {"corners_px": self._validate_corners(points)}
            else:
                return
            detector.spec = detector.spec.replace_fields(**change)
            save_settings(self._path, {"camera": change})
            self._status_text = f"Saved {next(iter(change))} in {self._path}."
        except (ValueError, TypeError, IndexError, OSError) as error:
            self._status_text = (
                format_validation_error(error) if isinstance(error, ValidationError) else str(error)
            )
        self._published_at_s = 0.0
        self._source.reprocess_image()


def create_camera_view(
    publisher: Publisher, source: Source, settings: Settings
) -> CameraView | None:
    """Return a view of `source`, or None if it has no images."""
    return CameraView(publisher, source, settings) if isinstance(source, ImageSource) else None
