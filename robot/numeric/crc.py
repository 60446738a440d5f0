"""CRC-16/CCITT, which guards radio frames and hashes the CMAC's tiles.

Compiled by numba and the transpiler.
"""

from array import array

from .arrays import IntArray

_POLYNOMIAL = 0x1021


def _build_table() -> IntArray:
    table = array("H", bytes(512))
    for byte in range(256):
        crc = byte << 8
        for _ in range(8):
            crc = ((crc << 1) ^ (_POLYNOMIAL if crc & 0x8000 else 0)) & 0xFFFF
        table[byte] = crc
    return table


CRC_TABLE = _build_table()


def compute_crc16(data: bytearray, start: int, end: int, seed: int) -> int:
    """Return the CRC of `data[start:end]`: 0 if that ends in its own CRC, high byte first."""
    crc = seed
    while start < end:
        crc = ((crc << 8) & 0xFFFF) ^ CRC_TABLE[(crc >> 8) ^ data[start]]
        start += 1
    return crc
