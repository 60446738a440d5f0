"""Potential fields. As in the thesis, a force has its source's bearing and its potential's size.

Compiled by numba and the transpiler.
"""

from ..numeric.arrays import IntArray
from ..numeric.fixed_point import cos, gaussian, length, sin
from ..playbook import Playbook
from ..player import FORCE_X, FORCE_Y, POTENTIAL
from ..world import MATES, OPPONENTS, World


def add_force(field: IntArray, direction: int, strength: int) -> None:
    """Add a force to `field`. `direction` is in 4096ths of a turn, and `strength` in 1024ths."""
    field[FORCE_X] += (strength * cos(direction)) >> 10
    field[FORCE_Y] += (strength * sin(direction)) >> 10


def set_force(field: IntArray, direction: int, strength: int) -> None:
    """Replace `field` with one force.

    `direction` is in 4096ths of a turn, `strength` in 1024ths.
    """
    field[FORCE_X] = field[FORCE_Y] = field[POTENTIAL] = 0
    add_force(field, direction, strength)


def add_gaussians(
    field: IntArray, x: int, y: int, world: World, slots: int, strength: int, width_mm: int
) -> None:
    """Add to `field` the Gaussian field at (x, y), in mm, of each object in the bit set `slots`.

    `strength` is in 1024ths, and repels when positive.
    """
    slot = 0
    while slots:
        if slots & 1:
            away_x = x - world.x_mm[slot]
            away_y = y - world.y_mm[slot]
            if away_x * away_x + away_y * away_y < 9 * width_mm * width_mm:
                distance_mm = length(away_x, away_y)
                potential = (strength * gaussian(distance_mm, width_mm)) >> 10
                field[POTENTIAL] += potential
                if distance_mm:
                    field[FORCE_X] += potential * away_x // distance_mm
                    field[FORCE_Y] += potential * away_y // distance_mm
        slots >>= 1
        slot += 1


def add_robot_fields(
    field: IntArray, x: int, y: int, robot_id: int, world: World, playbook: Playbook
) -> None:
    """Add to `field` the teammate and opponent fields that act on `robot_id` at (x, y)."""
    gains = playbook.gains
    teammate_bits = world.seen & MATES & ~(1 << robot_id)
    opponent_bits = world.seen & OPPONENTS
    add_gaussians(field, x, y, world, teammate_bits, gains.mate_strength, gains.mate_width_mm)
    add_gaussians(
        field, x, y, world, opponent_bits, gains.opponent_strength, gains.opponent_width_mm
    )


def add_wall_field(
    field: IntArray, y: int, half_width_mm: int, strength: int, width_mm: int
) -> None:
    """Add the nearer side wall's field to `field`. The far wall's rounds to zero."""
    potential = (strength * gaussian(half_width_mm - abs(y), width_mm)) >> 10
    field[FORCE_Y] += -potential if y > 0 else potential
    field[POTENTIAL] += potential


def compute_zone_potential(x: int, y: int, zone_x_mm: int, playbook: Playbook) -> int:
    """Return the potential at (x, y), in 1024ths, of the zone centred on (`zone_x_mm`, 0)."""
    gains = playbook.gains
    return (gaussian(x - zone_x_mm, gains.zone_length_mm) * gaussian(y, gains.zone_width_mm)) >> 10


def attraction(distance_mm: int, radius_mm: int, spread_mm: int, strength: int) -> int:
    """Return 0 within `radius_mm`, rising linearly to `strength` over a further `spread_mm`."""
    beyond_mm = distance_mm - radius_mm
    if beyond_mm <= 0:
        return 0
    return strength if beyond_mm >= spread_mm else strength * beyond_mm // spread_mm


def repulsion(distance_mm: int, radius_mm: int, spread_mm: int, strength: int) -> int:
    """Return `strength` within `radius_mm`, falling linearly to 0 over a further `spread_mm`."""
    return strength - attraction(distance_mm, radius_mm, spread_mm, strength)
