"""Conversion of plain objects to NumPy records with the same fields."""

from array import array
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np


def _build_dtype(value: Any) -> np.dtype[Any]:
    if isinstance(value, int | FunctionType):  # a function becomes an address
        return np.dtype(np.int64)
    if isinstance(value, float):
        return np.dtype(np.float64)
    if isinstance(value, bytearray):
        return np.dtype((np.int16, (len(value),)))
    if isinstance(value, array):
        return np.dtype((np.int32, (len(value),)))
    if isinstance(value, list):
        return np.dtype((_build_dtype(value[0]), (len(value),)))
    assert not vars(value).keys() & dir(np.record), "NumPy's own attribute would hide a field"
    fields = [(name, _build_dtype(field)) for name, field in vars(value).items()]
    return np.dtype(fields, align=True)


def _extract_values(value: Any) -> Any:
    if isinstance(value, int | float):
        return value
    if isinstance(value, FunctionType):
        return 0
    if isinstance(value, array | bytearray):
        return np.asarray(memoryview(value))
    if isinstance(value, list):
        return [_extract_values(element) for element in value]
    return tuple(_extract_values(field) for field in vars(value).values())


@cache
def _get_record_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return one object for equal types, which avoids a deep comparison at every numba call."""
    return np.dtype((np.record, dtype))


def convert_to_records(value: Any) -> np.ndarray[Any, Any]:
    """Return a one-element array whose record has `value`'s fields, nested in the same way."""
    dtype = _build_dtype(value)
    return np.array([_extract_values(value)], dtype).view(_get_record_type(dtype))


def copy_numbers(source: object, record: Any) -> None:
    """Copy `source`'s numeric fields to `record`, which is far faster than a conversion."""
    for name, value in vars(source).items():
        if isinstance(value, int | float):
            record[name] = value
