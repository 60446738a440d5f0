"""Finds league robots, which have a blue or yellow patch and no ArUco tag."""

import math

from ..geometry import Place
from ..specs import CameraSpec, PitchSpec
from ..tracking.detections import Detection
from ..tracking.pitch_outline import is_in_field
from .colour_blobs import BlobDetector

_SIZE_RANGE_M = (0.018, 0.09)  # minimum and maximum
_GATE_M = 0.15  # between consecutive frames
_TAGS = range(300, 305)  # synthetic ids, above any that blue_tags or yellow_tags accepts


class PatchDetector:
    """Detects one colour's patches in successive frames."""

    def __init__(self, pitch: PitchSpec, colour_name: str) -> None:
        self._pitch, self._name = pitch, colour_name
        self._last_positions: dict[int, Place] = {}  # by tag

    def _assign_tags(self, positions: list[Place]) -> list[Detection]:
        """Give each position the tag of the nearest earlier one, since patches are identical."""
        pairs = [
            (math.dist(position, self._last_positions.get(tag, Place(math.inf, 0))), tag, position)
            for position in positions
            for tag in _TAGS
        ]
        # Outside the gate, prefer an unused tag to that of a robot which may only be occluded.
        pairs.sort(key=lambda pair: (min(pair[0], _GATE_M), pair[1] in self._last_positions, pair))
        assignments: dict[int, Place] = {}
        for _, tag, position in pairs:
            if tag not in assignments and position not in assignments.values():
                assignments[tag] = position
        self._last_positions |= assignments
        return [Detection(tag, position.x_m, position.y_m) for tag, position in assignments.items()]

    def detect_robots(self, blobs: BlobDetector, spec: CameraSpec) -> list[Detection]:
        """Return the detected robots, without headings. Annotate every blob."""
        min_size_px, max_size_px = (size_m * blobs.projection.px_per_m for size_m in _SIZE_RANGE_M)
        positions: list[Place] = []
        for blob in blobs.find_blobs(getattr(spec, f"{self._name}_colour"), min_size_px):
            x_m, y_m = blobs.projection.project_point(blob.centre_px, spec.tag_height_m)
            rejection_reason = ""
            if not is_in_field(self._pitch, x_m, y_m):
                rejection_reason = "outside the field"
            elif blob.width_px < min_size_px or blob.length_px > max_size_px:
                rejection_reason = "too large" if blob.length_px > max_size_px else "too small"
            elif len(positions) == len(_TAGS):
                rejection_reason = "too many robots"
            else:
                positions.append(Place(x_m, y_m))
            blobs.annotate_blob(blob, self._name, rejection_reason)
        return self._assign_tags(positions)
