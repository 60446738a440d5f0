"""Assigns each field and array of the controller's objects an offset in two flat memory blocks."""

from array import array
from collections.abc import Iterator
from typing import Any

Buffer = array | bytes | bytearray  # type: ignore[type-arg]


def _iterate_object_ids(value: Any) -> Iterator[int]:
    yield id(value)
    for part in getattr(value, "__dict__", {}).values():
        if not isinstance(part, int):
            yield from _iterate_object_ids(part)


class MemoryLayout:
    """Allocates offsets on first use. The fields of `constants` need none."""

    def __init__(self, constants: tuple[object, ...]) -> None:
        self.words = array("i")
        self.byte_block = bytearray()
        self._constant_ids = {part for value in constants for part in _iterate_object_ids(value)}
        self._offsets: dict[tuple[int, str], int] = {}

    def is_constant(self, owner: object) -> bool:
        """Return whether `owner` is one of the constant objects, or is nested in one."""
        return id(owner) in self._constant_ids

    def get_field_offset(self, owner: object, field: str) -> int:
        """Return the offset in `words` of `owner`'s `field`."""
        if (id(owner), field) not in self._offsets:
            self._offsets[id(owner), field] = len(self.words)
            self.words.append(getattr(owner, field))
        return self._offsets[id(owner), field]

    def get_array_offset(self, items: Buffer) -> int:
        """Return the offset of `items`: in `words` for an array, and in `byte_block` for bytes."""
        block = self.words if isinstance(items, array) else self.byte_block
        if (id(items), "") not in self._offsets:
            self._offsets[id(items), ""] = len(block)
            block.extend(list(items))
        return self._offsets[id(items), ""]

    def serialise_memory(self) -> bytes:
        """Return the initial contents of both blocks."""
        return self.words.tobytes() + self.byte_block
