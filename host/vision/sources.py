"""Sources of snapshots: the network, a camera, a log file or a recording."""

import mimetypes
import time
from collections.abc import Iterator
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ..errors import FieldsideError, require_extra
from ..league.log_reader import read_log
from ..league.udp import VISION_DEFAULTS, Listener, parse_address
from ..league.vision_packets import MAX_PLAUSIBLE_AGE_S
from ..recording.mcap_io import is_recording, read_recorded_detections
from ..specs import CameraSpec, Setup
from ..tracking.detections import DetectionFrame
from .vision_input import VisionInput

if TYPE_CHECKING:
    from ..camera.detector import Detector


class Source(Protocol):
    """A source of camera frames. Its `str` is its address."""

    listeners: list[Listener]  # for `select`; a source with none must be polled

    @property
    def has_ended(self) -> bool:
        """Whether no more snapshots will arrive."""

    def receive_pending(self) -> Iterator[DetectionFrame]:
        """Yield the snapshots that have arrived, without blocking."""

    def close(self) -> None:
        """Release the source."""


class NetworkSource:
    """Receives a league's vision packets over UDP."""

    has_ended = False

    def __init__(self, url: str, interface: str, vision: VisionInput) -> None:
        self.listeners = [Listener(parse_address(url, VISION_DEFAULTS), interface)]
        self._vision = vision
        self._shares_clock = ip_address(self.listeners[0].address.host).is_loopback

    def __str__(self) -> str:
        return str(self.listeners[0])

    def receive_pending(self) -> Iterator[DetectionFrame]:
        """Yield the snapshots that have arrived, without blocking."""
        (listener,) = self.listeners
        for data in listener.receive_pending():
            if snapshot := self._vision.decode_packet(listener.address.protocol, data):
                age_s = time.time() - (snapshot.timestamp_s or 0)
                if self._shares_clock and snapshot.age_s < age_s < MAX_PLAUSIBLE_AGE_S:
                    snapshot = snapshot._replace(age_s=age_s)
                yield snapshot

    def close(self) -> None:
        """Release the source."""
        self.listeners[0].close()


def read_snapshots(path: Path, vision: VisionInput) -> Iterator[tuple[float, DetectionFrame]]:
    """Yield each snapshot in a log or recording, after its arrival time in seconds."""
    if is_recording(path):
        yield from read_recorded_detections(path)
        return
    has_snapshots = False
    for arrival_s, protocol, data in read_log(path):
        if snapshot := vision.decode_packet(protocol, data):
            has_snapshots = True
            yield arrival_s, snapshot
    if not has_snapshots:
        raise FieldsideError(
            f"{path} holds no vision packets; expected an SSL log, a VSSS log or a recording"
        )


class FileSource:
    """Plays a file at the speed at which it was recorded."""

    def __init__(self, path: Path, vision: VisionInput) -> None:
        self.listeners: list[Listener] = []
        self._path = path
        self._snapshots = read_snapshots(path, vision)
        self._next_entry = next(self._snapshots, None)
        self._offset_s: float | None = None
        self.has_ended = False

    def __str__(self) -> str:
        return str(self._path)

    def receive_pending(self) -> Iterator[DetectionFrame]:
        """Yield the snapshots that have arrived, without blocking."""
        while self._next_entry:
            arrival_s, snapshot = self._next_entry
            if self._offset_s is None:
                self._offset_s = time.monotonic() - arrival_s
            if arrival_s + self._offset_s > time.monotonic():
                return
            yield snapshot
            self._next_entry = next(self._snapshots, None)
        self.has_ended = True

    def close(self) -> None:
        """Release the source."""
        self._next_entry = None


def is_live(source: str) -> bool:
    """Return whether `source` names a network address or a camera, not a file."""
    return "://" in source or source.lower().startswith("camera:")


def has_images(source: str) -> bool:
    """Return whether `source` supplies images, not detections."""
    if is_live(source):
        return "://" not in source
    return (mimetypes.guess_type(source)[0] or "").startswith(("image/", "video/"))


def create_detector(setup: Setup, spec: CameraSpec) -> Detector:
    """Create the built-in detector. Raise FieldsideError if OpenCV is missing."""
    with require_extra("OpenCV", "vision"):
        from ..camera.detector import Detector
    return Detector(setup, spec)


def open_source(
    source: str, interface: str, vision: VisionInput, setup: Setup, camera: CameraSpec
) -> Source:
    """Open the camera, network address or file that `source` names."""
    if has_images(source):
        detector = create_detector(setup, camera)
        from ..camera.capture import CameraSource

        return CameraSource(source, detector)
    if is_live(source):
        return NetworkSource(source, interface, vision)
    return FileSource(Path(source), vision)
