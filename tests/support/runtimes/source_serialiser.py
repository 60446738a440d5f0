"""Writes the firmware's plain objects as Python source, which needs no parser on the board."""

from array import array
from collections.abc import Iterator
from typing import Any


def _generate_assignments(name: str, value: Any, default: Any) -> Iterator[str]:
    if isinstance(value, bytearray):
        yield f"{name} = {bytes(value)!r}"
    elif isinstance(value, array):
        if value != default:
            yield f"{name} = array('i', {value.tobytes()!r})"
    elif isinstance(value, int):
        yield f"{name} = {value}"
    elif not callable(value):
        for field, part in vars(value).items():
            yield from _generate_assignments(f"{name}.{field}", part, getattr(default, field))


def serialise_objects(**objects: Any) -> str:
    """Return a module that rebuilds each of `objects` under its keyword's name."""
    lines = ["from array import array"]
    for name, value in objects.items():
        object_type = type(value)
        module = object_type.__module__.removeprefix("fieldside.")
        lines += [
            f"from {module} import {object_type.__name__}",
            f"{name} = {object_type.__name__}()",
        ]
        lines += _generate_assignments(name, value, object_type())
    return "\n".join(lines) + "\n"
