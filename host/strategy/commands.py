"""What a strategy may return for a robot, and its validation."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..control.controller_group import Wheels
from ..errors import FieldsideError, suggest_choice
from ..formations import POLICY_NAME

MAX_DISTANCE_M = 10


@dataclass(frozen=True)
class PoseCommand:
    """The result of `go_to`."""

    x_m: float
    y_m: float
    heading_rad: float | None
    speed_m_s: float


@dataclass(frozen=True)
class RoleCommand:
    """The result of `play_role`."""

    name: str


Command = Wheels | PoseCommand | RoleCommand | None


def go_to(
    x_m: float, y_m: float, heading_rad: float | None = None, speed_m_s: float = math.inf
) -> PoseCommand:
    """Return a strategy's command to drive to (`x_m`, `y_m`) at up to `speed_m_s`, around robots.

    There the robot turns to face `heading_rad`, if given.
    """
    if not math.hypot(x_m, y_m) < MAX_DISTANCE_M:
        raise FieldsideError(f"go_to's position ({x_m}, {y_m}) is not on a pitch; give metres")
    if not math.isfinite(heading_rad or 0):
        raise FieldsideError(f"go_to's heading_rad must be finite, got {heading_rad}")
    if not speed_m_s >= 0:
        raise FieldsideError(f"go_to's speed_m_s must be at least 0, got {speed_m_s}")
    heading_rad = None if heading_rad is None else float(heading_rad)
    return PoseCommand(float(x_m), float(y_m), heading_rad, float(speed_m_s))


def play_role(name: str) -> RoleCommand:
    """Return a strategy's command to play the team's role `name`, such as "goalkeeper"."""
    return RoleCommand(str(name))


def _validate_command(robot_id: int, value: Any, role_names: Sequence[str]) -> Command:
    if isinstance(value, RoleCommand) and value.name not in role_names:
        hint = suggest_choice(value.name, role_names)
        if value.name == POLICY_NAME:
            hint = 'it requires a team with a network, such as FIELDSIDE_TEAM = "neural"'
        raise FieldsideError(f"unknown role {value.name!r} for robot {robot_id}; {hint}")
    if value is None or isinstance(value, PoseCommand | RoleCommand):
        return value
    try:
        left, right, kick = Wheels(*value)
        has_nan = math.isnan(left) or math.isnan(right)
        wheels = Wheels(float(left), float(right), bool(kick))
    except TypeError, ValueError, OverflowError:
        raise FieldsideError(
            f"play returned {value!r:.60} for robot {robot_id}; expected "
            "Wheels(left_m_s, right_m_s), go_to(x_m, y_m), play_role(name) or None"
        ) from None
    if has_nan:
        raise FieldsideError(f"a wheel speed of robot {robot_id} is NaN; expected a number in m/s")
    return wheels


def validate_commands(result: object, robot_count: int, role_names: Sequence[str]) -> list[Command]:
    """Return `play`'s `result` in plain types, or raise FieldsideError."""
    if not isinstance(result, Iterable) or isinstance(result, Mapping | Wheels | str):
        raise FieldsideError(
            f"play returned {result!r:.60}; expected a list with an item for each of state.ours"
        )
    values = list(result)
    if len(values) != robot_count:
        raise FieldsideError(f"play returned {len(values)} Wheels for {robot_count} robots")
    return [_validate_command(index, value, role_names) for index, value in enumerate(values)]
