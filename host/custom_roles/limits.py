"""The values that a role may give to built-in code, which has no checks of its own.

Within these ranges, built-in code has no zero divisor, invalid index or product beyond 2^30.
"""

from ...robot.behaviours.role_checks import MAX_INTEGER
from ...robot.world import ATTACKER, GOALKEEPER, SLOTS

Interval = tuple[int, int]  # inclusive


def _build_symmetric_interval(limit: int) -> Interval:
    return -limit, limit


ANY_INTEGER = _build_symmetric_interval(MAX_INTEGER)
SHIFT_COUNT = (0, 30)
_ADDEND = _build_symmetric_interval(MAX_INTEGER >> 1)
_POSITION_MM = _build_symmetric_interval(10_000)
_COMPONENT = _build_symmetric_interval(1 << 21)
_STRENGTH = _build_symmetric_interval(MAX_INTEGER >> 10)
_LENGTH_COMPONENT = _build_symmetric_interval(23_170)

# By function and parameter. The others take any integer.
ARGUMENT_RANGES: dict[str, dict[str, Interval]] = {
    "add_force": {"strength": _STRENGTH},
    "add_gaussians": {
        "x": _build_symmetric_interval(20_000),
        "y": _build_symmetric_interval(20_000),
        "slots": (0, (1 << SLOTS) - 1),
        "strength": _build_symmetric_interval(1 << 17),
        "width_mm": (0, 10_000),
    },
    "attraction": {"distance_mm": _ADDEND, "radius_mm": _ADDEND},
    "bearing": {"x": _COMPONENT, "y": _COMPONENT},
    "gaussian": {
        "offset_mm": _build_symmetric_interval(MAX_INTEGER >> 8),
        "width_mm": (1, MAX_INTEGER),
    },
    "length": {"x": _LENGTH_COMPONENT, "y": _LENGTH_COMPONENT},
    "play_as": {"role": (ATTACKER, GOALKEEPER)},
    "repulsion": {"distance_mm": _ADDEND, "radius_mm": _ADDEND},
    "set_force": {"strength": _STRENGTH},
    "skirt_ball": {"x": _COMPONENT, "y": _COMPONENT},
}
# The two parameters whose product bounds a function's own.
ARGUMENT_PRODUCTS = dict.fromkeys(("attraction", "repulsion"), ("spread_mm", "strength"))
FIELD_ACCUMULATORS = ("add_force", "add_gaussians", "skirt_ball")

# The fields of `player` that a role may assign.
FIELD_RANGES: dict[str, Interval] = {
    **{
        f"{prefix}{axis}_mm": _POSITION_MM
        for prefix in ("", "ball_", "intercept_", "low_", "high_")
        for axis in "xy"
    },
    **dict.fromkeys(("heading", "haste", "slow_ms", "stalled_ms", "spin_cycle_ms"), _ADDEND),
    "step_ms": (1, 10_000),
    "ball_speed_mm_s": (0, 20_000),
    "aim_slack": _build_symmetric_interval(1 << 14),
    "spin_way": (-1, 1),
    **dict.fromkeys(
        ("own_state", "own_timer_ms", "speed_mm_s", "nose_first", "spin", "kick"), ANY_INTEGER
    ),
}
