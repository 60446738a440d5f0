"""Size-limited reads and atomic writes."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import FieldsideError


def read_file_with_limit(path: Path, max_bytes: int) -> bytes:
    """Return the contents of `path`. Raise FieldsideError if it exceeds `max_bytes`."""
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise FieldsideError(f"{path} is over the limit of {max_bytes // 1024} KB")
    return data


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` with `data`, so that a crash leaves either the old or the new contents."""
    partial_path = path.with_name(f"{path.name}.partial")
    with partial_path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial_path.replace(path)


@contextmanager
def create_output_file(path: Path, overwrite: bool) -> Iterator[io.BytesIO]:
    """Yield a buffer that is written to `path` on success, replacing a file only if `overwrite`."""

    def check_path() -> None:
        if path.is_dir():
            raise FieldsideError(f"{path} is a directory; give a file name for --out")
        if not path.parent.is_dir():
            raise FieldsideError(f"cannot write {path}: there is no directory {path.parent}")
        if path.exists() and not overwrite:
            raise FieldsideError(f"{path} already exists; give another --out, or --overwrite")

    check_path()
    buffer = io.BytesIO()
    yield buffer
    check_path()  # the file may have been created meanwhile
    write_atomically(path.resolve(), buffer.getvalue())
