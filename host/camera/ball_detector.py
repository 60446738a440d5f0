"""Distinguishes the ball from other blobs of its colour, by position, size and shape."""

import math
from collections.abc import Sequence

from ..specs import Setup
from ..tracking.detections import Detection
from ..tracking.pitch_outline import is_in_field
from .aruco import Points
from .colour_blobs import Blob, BlobDetector

_MIN_ROUNDNESS = 0.7


class BallDetector:
    """Detects balls in successive frames."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._last_blobs_px: list[Points] | None = None

    def _get_rejection_reason(self, blob: Blob, ball_px: float, robot_distance_m: float) -> str:
        """Return why `blob` is not the ball, or "".

        The distance is to the nearest robot's centre.
        """
        size_m = self._setup.robot.size_m
        if robot_distance_m < 0.6 * size_m:
            return "on a robot"
        if blob.width_px > 1.5 * ball_px or blob.length_px > 4 * ball_px:
            return "too large"
        may_be_occluded = robot_distance_m < size_m + self._setup.ball.diameter_m / 2
        if may_be_occluded and 0.6 * ball_px < blob.length_px < 1.25 * ball_px:
            return ""
        if blob.width_px < 0.55 * ball_px:
            return "too small"
        if blob.roundness > _MIN_ROUNDNESS:
            return ""
        # Motion blur elongates a fast ball, but a stationary elongated blob is not a ball.
        centres_px = [blob.centre_px] if self._last_blobs_px is None else self._last_blobs_px
        is_stationary = any(math.dist(blob.centre_px, px) < ball_px / 2 for px in centres_px)
        return "" if blob.length_px > 1.3 * blob.width_px and not is_stationary else "not round"

    def detect_balls(
        self, blobs: BlobDetector, colour: str, robots: Sequence[Detection]
    ) -> list[Detection]:
        """Return the ball candidates, roundest first. Annotate every blob."""
        diameter_m = self._setup.ball.diameter_m
        ball_px = diameter_m * blobs.projection.px_per_m
        balls: list[Detection] = []
        candidates = sorted(blobs.find_blobs(colour, ball_px / 3), key=lambda blob: -blob.roundness)
        for blob in candidates:
            x_m, y_m = blobs.projection.project_point(blob.circle_centre_px, diameter_m / 2)
            robot_distance_m = min(
                (math.dist((x_m, y_m), robot[1:3]) for robot in robots), default=math.inf
            )
            rejection_reason = self._get_rejection_reason(blob, ball_px, robot_distance_m)
            if not is_in_field(self._setup.pitch, x_m, y_m):
                rejection_reason = "outside the field"
            elif balls and not rejection_reason and blob.roundness <= _MIN_ROUNDNESS:
                rejection_reason = "not round"
            blobs.annotate_blob(blob, "ball", rejection_reason)
            if not rejection_reason:
                balls.append(Detection(0, x_m, y_m))
        self._last_blobs_px = [blob.centre_px for blob in candidates]
        return balls
