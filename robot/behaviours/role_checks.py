"""The run-time checks that host/custom_roles/instrument.py inserts into a user's roles.

A failed check records its `site` and returns a safe substitute, so the role runs to its end in
the same way on every runtime. No intermediate value reaches 2^30, so a board allocates nothing.
Compiled by numba and the transpiler.
"""

from ..numeric.arrays import IntArray
from ..player import FORCE_X, FORCE_Y, POTENTIAL, Player

MAX_INTEGER = (1 << 30) - 1
MAX_FORCE = 1 << 21  # the limit of `bearing`, which steering applies to the field
# A fault code is the role's code above this many bits of site, which counts from 1.
SITE_BITS = 12


def record_fault(player: Player, site: int, value: int) -> int:
    """Record the first fault only, since later ones may result from its substitute. Return 0."""
    if player.fault_code == 0:
        player.fault_code = site
        player.fault_value = value
    return 0


def add_role_to_fault(player: Player, role: int) -> None:
    """Add `role` to `player.fault_code`, if there is a fault."""
    if player.fault_code:
        player.fault_code |= role << SITE_BITS


def check_range(player: Player, site: int, value: int, low: int, high: int) -> int:
    """Return `value`, or record a fault and return `low` if it is outside `low` to `high`."""
    if value < low or value > high:
        record_fault(player, site, value)
        value = low
    return value


def check_nonzero(player: Player, site: int, value: int) -> int:
    """Return `value`, or record a fault and return 1 if it is 0."""
    if value == 0:
        record_fault(player, site, 0)
        value = 1
    return value


def check_assigned(player: Player, site: int, is_assigned: int, value: int) -> int:
    """Return `value`, or record a fault and return 0 unless `is_assigned`."""
    return value if is_assigned else record_fault(player, site, 0)


def check_field(player: Player, site: int, result: int) -> int:
    """Check `player.field` after the toolkit call that returned `result`."""
    field = player.field
    if max(abs(field[FORCE_X]), abs(field[FORCE_Y]), abs(field[POTENTIAL])) > MAX_FORCE:
        field[FORCE_X] = field[FORCE_Y] = field[POTENTIAL] = record_fault(player, site, 0)
    return result


def get_item(player: Player, site: int, items: IntArray, index: int) -> int:
    """Return `items[index]`, or record a fault and return `items[0]`."""
    return items[check_range(player, site, index, 0, len(items) - 1)]


def add_checked(player: Player, site: int, left: int, right: int) -> int:
    """Return `left + right`, recording a fault on overflow."""
    if (right > 0 and left > MAX_INTEGER - right) or (right < 0 and left < -MAX_INTEGER - right):
        left = record_fault(player, site, 0)
    return left + right


def multiply_checked(player: Player, site: int, left: int, right: int) -> int:
    """Return `left * right`, recording a fault on overflow."""
    if right != 0 and abs(left) > MAX_INTEGER // abs(right):
        left = record_fault(player, site, 0)
    return left * right


def shift_left_checked(player: Player, site: int, value: int, count: int) -> int:
    """Return `value << count`, recording a fault on overflow. `count` is from 0 to 30."""
    if abs(value) > (MAX_INTEGER >> count):
        value = record_fault(player, site, 0)
    return value << count


def count_iterations(player: Player, site: int, span: int, step: int, max_count: int) -> int:
    """Return the length of `range(0, span, step)`, recording a fault above `max_count`."""
    if step < 0:
        span = -span
        step = -step
    return check_range(player, site, (span - 1) // step + 1 if span > 0 else 0, 0, max_count)
