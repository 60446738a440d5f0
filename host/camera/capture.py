"""A webcam, a video or a still as a source of detection frames."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from ..errors import FieldsideError
from ..league.udp import Listener
from ..specs import CameraSpec
from ..tracking.detections import DetectionFrame
from .aruco import ImageArray
from .detector import DetectionResult, Detector

_DEFAULT_RATE_HZ = 30
_RETRY_S = 0.5

# This module reports failures itself, in one line.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


def read_file_images(path: Path) -> Iterator[tuple[float, ImageArray]]:
    """Yield (time in seconds, image) for each frame of a video. A still has one frame."""
    path.stat()
    video = cv2.VideoCapture(str(path.absolute()))
    rate_hz = video.get(cv2.CAP_PROP_FPS)
    for index in count():
        has_frame, image = video.read()
        if not has_frame and not index:
            raise FieldsideError(f"{path} is not a video or image that OpenCV can read")
        if not has_frame:
            return
        yield index / (rate_hz if rate_hz > 1 else _DEFAULT_RATE_HZ), image


def _throttle_frames(
    frames: Iterator[tuple[float, ImageArray]],
) -> Iterator[tuple[float, ImageArray]]:
    started_s = time.monotonic()
    for time_s, image in frames:
        time.sleep(max(started_s + time_s - time.monotonic(), 0))
        yield time_s, image


def _open_webcam(number: int, spec: CameraSpec) -> cv2.VideoCapture:
    webcam = cv2.VideoCapture(number)
    # Uncompressed, USB 2 carries only ten large frames a second.
    webcam.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    webcam.set(cv2.CAP_PROP_FRAME_WIDTH, spec.width_px)
    webcam.set(cv2.CAP_PROP_FRAME_HEIGHT, spec.height_px)
    webcam.set(cv2.CAP_PROP_FPS, spec.frame_rate_hz)
    return webcam


def open_webcam_images(name: str, spec: CameraSpec) -> Iterator[tuple[float, ImageArray | None]]:
    """Open "camera:N" and return an iterator of (monotonic time in seconds, image).

    The image is None while the camera is unplugged, or repeats a frame as a frozen driver does.
    """
    number = name.partition(":")[2]
    if not (number.isascii() and number.isdigit() and len(number) < 5):
        raise FieldsideError(
            f"invalid source {name}: expected the camera's number, such as camera:0"
        )
    webcam = _open_webcam(int(number), spec)
    if not webcam.isOpened():
        raise FieldsideError(
            f"cannot open {name}; check that it is plugged in, that no other program has it open, "
            "and that you have permission for it"
        )

    def read_frames(webcam: cv2.VideoCapture) -> Iterator[tuple[float, ImageArray | None]]:
        previous_sample: ImageArray = np.zeros(0)
        try:
            while True:
                has_frame, image = webcam.read()
                if not has_frame:
                    webcam.release()
                    time.sleep(_RETRY_S)
                    webcam = _open_webcam(int(number), spec)
                is_new = has_frame and not np.array_equal(image[::16, ::16], previous_sample)
                previous_sample = image[::16, ::16] if is_new else previous_sample
                yield time.monotonic(), image if is_new else None
        finally:
            webcam.release()

    return read_frames(webcam)


def detect_in_file(
    path: Path, detector: Detector, notify: Callable[[str], object]
) -> Iterator[tuple[float, DetectionFrame]]:
    """Yield (time in seconds, detections) for every frame of a file, without pacing."""
    has_warned = False
    for time_s, image in read_file_images(path):
        result = detector.detect_objects(image, time_s)
        if not result.is_calibrated and not has_warned:
            has_warned = True
            notify(f"{result.calibration_error} Until then, the pitch is taken to fill the image.")
        yield time_s, result.snapshot


class CameraSource:
    """One thread captures and another detects, so only the newest image is processed.

    It yields nothing until it is calibrated, because robots must not drive on assumed positions.
    """

    def __init__(self, name: str, detector: Detector) -> None:
        self.listeners: list[Listener] = []
        self.detector = detector
        self.on_result: Callable[[ImageArray, DetectionResult], object] = lambda *_: None
        self.image: ImageArray | None = None  # the newest
        self._name, self._is_detecting = name, False
        self._calibration_error, self._is_closed, self._is_exhausted = "", False, False
        self._detection_frames: deque[DetectionFrame] = deque(maxlen=1)
        self._failure: Exception | None = None
        self._has_new_image = threading.Event()
        is_webcam = name.lower().startswith("camera:")
        self._frames = (
            open_webcam_images(name, detector.spec)
            if is_webcam
            else _throttle_frames(read_file_images(Path(name)))
        )
        self._threads = [
            threading.Thread(target=self._run_capturing_errors, args=(callback,), daemon=True)
            for callback in (self._capture_images, self._process_images)
        ]
        for thread in self._threads:
            thread.start()

    def __str__(self) -> str:
        error = self._calibration_error
        return f"{self._name}. {error[:-1]}" if error else self._name

    def _run_capturing_errors(self, callback: Callable[[], None]) -> None:
        try:
            callback()
        except Exception as error:
            self._failure = error

    def _capture_images(self) -> None:
        for time_s, image in self._frames:
            if self._is_closed:
                return
            if image is not None:
                self._latest_frame, self.image = (time_s, image), image
                self._has_new_image.set()
        self._is_exhausted = True

    def _process_images(self) -> None:
        while self._has_new_image.wait() and not self._is_closed:
            self._is_detecting = True
            self._has_new_image.clear()
            time_s, image = self._latest_frame
            result = self.detector.detect_objects(image, time_s)
            self._calibration_error = result.calibration_error
            if result.is_calibrated:
                self._detection_frames.append(result.snapshot)
            self.on_result(image, result)
            self._is_detecting = False

    def reprocess_image(self) -> None:
        """Run detection again on the newest image, for example after a settings change."""
        if self.image is not None:
            self._has_new_image.set()

    @property
    def has_ended(self) -> bool:
        """Whether a file's last frame has been processed and delivered."""
        return self._is_exhausted and not (
            self._has_new_image.is_set() or self._is_detecting or self._detection_frames
        )

    def receive_pending(self) -> Iterator[DetectionFrame]:
        """Yield the newest undelivered frame, if any. Re-raise a worker thread's exception."""
        if self._failure:
            raise self._failure
        if self._detection_frames:
            yield self._detection_frames.pop()

    def close(self) -> None:
        """Stop both threads."""
        self._is_closed = True
        self._has_new_image.set()
        for thread in self._threads:
            thread.join(2 * _RETRY_S)
