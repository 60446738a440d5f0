"""The firmware's only container: a fixed-length array of signed 32-bit integers."""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    IntArray = array[int]
else:
    IntArray = array


def zeros(count: int) -> IntArray:
    """Return an array of `count` zeros."""
    return array("i", bytes(4 * count))
