"""The tracker's output in one team's frame: its own robots first, and always attacking +x.

Numba compiles this module.
"""

import math

from ...robot.world import BALL, FIRST_OPPONENT, SLOTS
from ..geometry import Pose
from .kalman_filter import predict_position
from .tracker import COAST_S, Tracker


class Estimate(Pose):
    """An object's filtered pose and velocity. They are stale while `known` is 0."""

    def __init__(self) -> None:
        super().__init__()
        self.known = 0
        self.vx_m_s = 0.0
        self.vy_m_s = 0.0
        self.spin_rad_s = 0.0


class TeamView:
    """An estimate for each slot, in one team's frame."""

    def __init__(self) -> None:
        self.is_yellow = 0
        self.direction = 1  # -1 when this team defends +x
        self.requires_heading = 1  # an own robot with no recent heading is unknown, so it stops
        self.objects = [Estimate() for _ in range(SLOTS)]


def update_team_view(view: TeamView, tracker: Tracker, time_s: float) -> None:
    """Set each estimate in `view` to the tracker's prediction for `time_s`."""
    direction = view.direction
    for slot in range(SLOTS):
        is_swapped = view.is_yellow and slot != BALL
        track = tracker.tracks[(slot + FIRST_OPPONENT) % BALL if is_swapped else slot]
        estimate = view.objects[slot]
        dt_s = time_s - track.detected_at_s
        heading_age_s = time_s - track.heading_measured_at_s
        age_s = heading_age_s if view.requires_heading and slot < FIRST_OPPONENT else dt_s
        estimate.known = 1 if age_s <= COAST_S else 0
        if estimate.known:
            estimate.x_m = direction * predict_position(track.x, dt_s)
            estimate.y_m = direction * predict_position(track.y, dt_s)
            heading_rad = predict_position(track.heading, min(heading_age_s, COAST_S))
            estimate.heading_rad = heading_rad + (direction < 0) * math.pi
            estimate.vx_m_s = direction * track.x.speed
            estimate.vy_m_s = direction * track.y.speed
            estimate.spin_rad_s = track.heading.speed
