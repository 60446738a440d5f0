"""Streams the vision packets of an SSL or VSSS log file."""

import gzip
import struct
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from ..errors import FieldsideError

MAX_RECORD_BYTES = 65535  # each is one datagram
_SSL_MAGIC = b"SSL_LOG_FILE"
_SSL_VERSION = 1
_SSL_VISION, _SSL_INDEX = (2, 4), 6
_VSSS_REFEREE, _VSSS_VISION, _VSSS_NULL = 0, 1, -1
_RECORD = struct.Struct(">qii")


class Datagram(NamedTuple):
    """One logged vision packet."""

    arrival_s: float
    protocol: str
    data: bytes


def _read_records(
    file: BufferedIOBase, path: Path, is_ssl: bool
) -> Iterator[tuple[int, int, bytes]]:
    """Yield (timestamp, type, data).

    A truncated record, as from a killed recorder, ends the log.
    """
    while len(header := file.read(_RECORD.size)) == _RECORD.size:
        timestamp, record_type, size = _RECORD.unpack(header)
        if is_ssl and record_type == _SSL_INDEX:
            return
        if not is_ssl and record_type not in (_VSSS_REFEREE, _VSSS_VISION):
            raise FieldsideError(f"{path} is not a valid SSL log, VSSS log or recording")
        if not is_ssl and size == _VSSS_NULL:
            continue
        if not 0 <= size <= MAX_RECORD_BYTES:
            raise FieldsideError(
                f"{path} is corrupt: it claims a record of {size} bytes, "
                f"expected 0 to {MAX_RECORD_BYTES}"
            )
        if len(data := file.read(size)) == size:
            yield timestamp, record_type, data


def _read_datagrams(file: BufferedIOBase, path: Path) -> Iterator[Datagram]:
    if file.read(len(_SSL_MAGIC)) == _SSL_MAGIC:
        if (version := int.from_bytes(file.read(4))) != _SSL_VERSION:
            raise FieldsideError(f"{path} is an SSL log of unknown version {version}")
        for time_ns, record_type, data in _read_records(file, path, is_ssl=True):
            if record_type in _SSL_VISION:
                yield Datagram(time_ns / 1e9, "ssl", data)
        return
    file.seek(0)
    for time_ms, record_type, data in _read_records(file, path, is_ssl=False):
        if record_type == _VSSS_VISION:
            # The log omits the protocol. Only an SSL packet starts with a nested message.
            yield Datagram(time_ms / 1000, "ssl" if data.startswith(b"\n") else "fira", data)


def read_log(path: Path) -> Iterator[Datagram]:
    """Yield the vision packets of the log at `path`, which may be gzipped."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        try:
            yield from _read_datagrams(file, path)
        except EOFError:
            return
        except (zlib.error, gzip.BadGzipFile) as error:
            raise FieldsideError(f"{path} is corrupt: {error}") from None
