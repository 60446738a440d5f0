"""A set-up's numeric parameters by dotted key, such as "robot.grip"."""

import math
from collections.abc import Mapping
from functools import cache

from ..specs import BallSpec, LinkSpec, RobotSpec, Setup, Spec

SECTIONS: dict[str, type[Spec]] = {"robot": RobotSpec, "ball": BallSpec, "link": LinkSpec}
NUMERIC_KEYS = tuple(
    f"{section}.{name}"
    for section, model in SECTIONS.items()
    for name, field in model.model_fields.items()
    if field.annotation in (int, float, float | None)
)


@cache
def get_bounds(key: str) -> tuple[float, float]:
    """Return the inclusive minimum and maximum that the settings allow for `key`."""
    section, name = key.split(".")
    constraints = SECTIONS[section].model_fields[name].metadata
    return (
        max(getattr(constraint, "ge", -math.inf) for constraint in constraints),
        min(getattr(constraint, "le", math.inf) for constraint in constraints),
    )


def clamp_value(key: str, value: float) -> float:
    """Return `value` limited to the bounds of `key`."""
    minimum, maximum = get_bounds(key)
    return min(max(value, minimum), maximum)


def get_value(setup: Setup, key: str) -> float | None:
    """Return the value of `key`. None means that the set-up lacks the effect that it describes."""
    if key == "robot.inertia_kg_m2":
        return setup.robot.get_inertia_kg_m2()
    if key == "robot.kick_reach_m":
        return setup.robot.get_kick_reach_m(setup.ball)
    section, name = key.split(".")
    value: float | None = getattr(getattr(setup, section), name)
    return value


def group_by_section[Value](values: Mapping[str, Value]) -> dict[str, dict[str, Value]]:
    """Convert dotted keys to a table for each of SECTIONS."""
    tables: dict[str, dict[str, Value]] = {section: {} for section in SECTIONS}
    for key, value in values.items():
        section, name = key.split(".")
        tables[section][name] = value
    return tables


def replace_values(setup: Setup, values: Mapping[str, float | None]) -> Setup:
    """Return a copy of `setup` with `values`. It is not validated, and `robots` is unchanged."""
    # The compiled code's record types follow the values' own types.
    values = {
        key: value if value is None or key == "link.latency_ms" else float(value)
        for key, value in values.items()
    }
    return setup.model_copy(
        update={
            section: getattr(setup, section).model_copy(update=table)
            for section, table in group_by_section(values).items()
        }
    )
