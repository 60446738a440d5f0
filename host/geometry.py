"""Angles and poses. Numba compiles `wrap_rad`, and `Pose` becomes a record."""

import math
from typing import NamedTuple


def wrap_rad(angle_rad: float) -> float:
    """Return the equivalent angle in [-pi, pi)."""
    return angle_rad - math.tau * math.floor(angle_rad / math.tau + 0.5)


class Place(NamedTuple):
    """An immutable pose, relative to the centre spot."""

    x_m: float
    y_m: float
    heading_rad: float = 0.0


class Pose:
    """A mutable pose: the base of every compiled record that has one."""

    def __init__(self) -> None:
        self.x_m = 0.0
        self.y_m = 0.0
        self.heading_rad = 0.0
