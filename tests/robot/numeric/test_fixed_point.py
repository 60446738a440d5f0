"""The fixed-point maths, swept against floats."""

import binascii
import math

import pytest

from fieldside.robot.numeric import fixed_point as fixed
from fieldside.robot.numeric.crc import compute_crc16
from fieldside.robot.numeric.lookup_tables import ARCTANGENT, GAUSSIAN, SINE

GRID = [*range(-60, 61), *range(-8000, 8001, 97)]


def test_lookup_tables_match_formulas():
    assert list(SINE) == [round(1024 * math.sin(math.tau * i / 256)) for i in range(256)]
    assert list(ARCTANGENT) == [round(math.atan(i / 128) * 4096 / math.tau) for i in range(129)]
    assert list(GAUSSIAN) == [round(1024 * math.exp(-((i / 64) ** 2))) for i in range(192)]


@pytest.mark.parametrize(("function", "reference"), [(fixed.sin, math.sin), (fixed.cos, math.cos)])
def test_sine_and_cosine_error_below_0_013(function, reference):
    angles = range(-8192, 8192)
    assert max(abs(function(a) / 1024 - reference(a * math.tau / 4096)) for a in angles) < 0.013


def test_bearing_error_below_0_3_degrees():
    max_error = max(
        abs(math.remainder(fixed.bearing(x, y) * 360 / 4096 - math.degrees(math.atan2(y, x)), 360))
        for x in GRID
        for y in GRID
    )
    assert max_error < 0.3


def test_length_error_below_1_mm_plus_0_25_percent():
    for x in GRID:
        for y in GRID:
            assert abs(fixed.length(x, y) - math.hypot(x, y)) <= 1 + 0.0025 * math.hypot(x, y)


@pytest.mark.parametrize("width_mm", [1, 20, 141, 707, 2000])
def test_gaussian_error_below_0_008(width_mm):
    for offset_mm in range(-7000, 7000):
        reference = math.exp(-((offset_mm / width_mm) ** 2))
        assert abs(fixed.gaussian(offset_mm, width_mm) / 1024 - reference) < 0.008


def test_wrap_and_clamp_boundary_values():
    assert [fixed.wrap(a) for a in (0, 2047, 2048, 4097, -2049)] == [0, 2047, -2048, 1, 2047]
    assert [fixed.clamp(v, 5) for v in (-9, -5, 3, 9)] == [-5, -5, 3, 5]


def test_crc_matches_ccitt():
    data = bytes(range(256))
    assert compute_crc16(data, 3, 200, 0xBEEF) == binascii.crc_hqx(data[3:200], 0xBEEF)
