"""The hashed lookup-table CMAC: tile coding, and the best action in a table of bytes.

Compiled by numba and the transpiler.
"""

from ..numeric.arrays import IntArray
from ..numeric.crc import CRC_TABLE
from ..playbook import Tiles


def _hash_tile(
    features: IntArray, count: int, widths: IntArray, offsets: IntArray, tiling: int
) -> int:
    code = CRC_TABLE[tiling + 1]
    for feature in range(count):
        index = tiling * count + feature
        if widths[index]:
            coordinate = (features[feature] + offsets[index]) // widths[index]
            code = ((code << 8) & 0xFFFF) ^ CRC_TABLE[((code >> 8) ^ coordinate) & 0xFF]
    return code


def find_active_tiles(tiles: Tiles, features: IntArray, cells: IntArray) -> None:
    """Write each tiling's active cell to `cells`. `features` must be scaled from 0 to 255."""
    for tiling in range(tiles.tiling_count):
        code = _hash_tile(features, tiles.feature_count, tiles.widths, tiles.offsets, tiling)
        cells[tiling] = code % tiles.cell_count


def compute_action_value(
    table: bytearray, action_count: int, cells: IntArray, tiling_count: int, action: int
) -> int:
    """Return the sum of `action`'s table entries over the active `cells`."""
    total = 0
    for tiling in range(tiling_count):
        total += table[cells[tiling] * action_count + action]
    return total


def find_best_action(
    table: bytearray, action_count: int, cells: IntArray, tiling_count: int
) -> int:
    """Return the action with the highest value. Ties go to the lowest action."""
    best_action = 0
    best_value = -1
    for action in range(action_count):
        value = compute_action_value(table, action_count, cells, tiling_count, action)
        if value > best_value:
            best_action = action
            best_value = value
    return best_action
