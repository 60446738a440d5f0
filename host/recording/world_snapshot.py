"""The match at one instant, as recordings, the page and the renderer receive it."""

from collections.abc import Iterable, Sequence
from typing import TypedDict

from ..geometry import wrap_rad
from ..tracking.team_view import Estimate

STATE_NAMES = ("halt", "place", "play")


class ObjectSnapshot(TypedDict):
    """The ball or a robot. The keys are the fields of `Object` in recording.proto."""

    id: int
    x_m: float
    y_m: float
    heading_rad: float
    vx_m_s: float
    vy_m_s: float
    role: str


class WorldSnapshot(TypedDict):
    """Positions are in the camera's frame. The keys are the fields of recording.proto's `World`."""

    time_s: float
    ball: ObjectSnapshot | None
    blue: list[ObjectSnapshot]
    yellow: list[ObjectSnapshot]
    state: str  # one of STATE_NAMES, or empty if there is no match
    goals_blue: int
    goals_yellow: int
    blue_attacks_plus_x: bool


def _build_object(robot_id: int, estimate: Estimate, role: str) -> ObjectSnapshot:
    return ObjectSnapshot(
        id=robot_id,
        x_m=float(estimate.x_m),
        y_m=float(estimate.y_m),
        heading_rad=wrap_rad(float(estimate.heading_rad)),
        vx_m_s=float(estimate.vx_m_s),
        vy_m_s=float(estimate.vy_m_s),
        role=role,
    )


def build_world_snapshot(
    time_s: float,
    ball: Estimate | None,
    robots: Iterable[Iterable[tuple[int, Estimate, str]]],
    state: str = "",
    goals: Sequence[int] = (0, 0),
    blue_direction: int = 1,
) -> WorldSnapshot:
    """Copy a world into plain Python values. Negative `goals` become 0.

    `robots` gives (id, estimate, role name) for blue's robots and then for yellow's. A simulated
    body serves as an estimate. `blue_direction` is the sign of x at the goal that blue attacks.
    """
    blue, yellow = ([_build_object(*robot) for robot in team] for team in robots)
    return WorldSnapshot(
        time_s=time_s,
        ball=None if ball is None else _build_object(0, ball, ""),
        blue=blue,
        yellow=yellow,
        state=state,
        goals_blue=max(int(goals[0]), 0),
        goals_yellow=max(int(goals[1]), 0),
        blue_attacks_plus_x=bool(blue_direction > 0),
    )


def get_robots(world: WorldSnapshot, colour: int) -> list[ObjectSnapshot]:
    """Return the robots of `colour`: 0 is blue and 1 is yellow."""
    return world["yellow"] if colour else world["blue"]
