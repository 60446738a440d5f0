"""The kicker's duty-cycle limit: a solenoid that is held on burns out.

Compiled by numba and the transpiler.
"""

_MAX_KICK_MS = 100
_COOLDOWN_MS = 200


class Kicker:
    """The kicker's output and timer."""

    def __init__(self) -> None:
        self.on = 0
        self.cycle_ms = 0  # the remainder of the current kick and its cooldown


def update_kicker(kicker: Kicker, is_requested: int, step_ms: int) -> None:
    """Advance the timer by `step_ms`, and set `kicker.on` if requested and not cooling down."""
    if kicker.cycle_ms > 0:
        kicker.cycle_ms -= step_ms
    if is_requested and kicker.cycle_ms <= 0:
        kicker.cycle_ms = _MAX_KICK_MS + _COOLDOWN_MS
    kicker.on = is_requested if kicker.cycle_ms > _COOLDOWN_MS else 0
