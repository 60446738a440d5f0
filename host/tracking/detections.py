"""Detections as vision sources report them. Colour 0 is blue and 1 is yellow."""

import math
from collections.abc import Sequence
from typing import NamedTuple

COLOURS = ("blue", "yellow")


class Detection(NamedTuple):
    """One detected ball or robot. `heading_rad` is NaN if it was not measured."""

    tag: int
    x_m: float
    y_m: float
    heading_rad: float = math.nan


class DetectionFrame(NamedTuple):
    """One camera frame's detections, in descending confidence.

    A sender provides `timestamp_s`, `step` or neither.
    """

    balls: Sequence[Detection]
    robots: Sequence[Sequence[Detection]]  # by colour
    camera: int = 0
    timestamp_s: float | None = None
    step: int | None = None
    age_s: float = 0.0  # a lower bound on the time from capture to arrival
