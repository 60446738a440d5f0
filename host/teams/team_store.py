"""Writes team files under a lock, atomically, and without overwriting concurrent changes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import FieldsideError
from ..files import read_file_with_limit, write_atomically
from .team import Team
from .team_file import MAX_FILE_BYTES, parse_team, serialise_team


class TeamStore:
    """A locked team file. The caller must resume `existing_team`, if any, or not save."""

    def __init__(self, path: Path) -> None:
        self.path = path
        data = self._expected_data = self._backup_data = self._read_data()
        self.existing_team = None if data is None else parse_team(data, path)

    def _read_data(self) -> bytes | None:
        return read_file_with_limit(self.path, MAX_FILE_BYTES) if self.path.exists() else None

    def save(self, team: Team) -> None:
        """Write `team`. The first save keeps the old contents as PATH.previous."""
        data = serialise_team(team).encode()
        if self._read_data() not in (self._expected_data, None):
            conflict_path = self.path.with_stem(
                f"{self.path.stem}-{time.strftime('%Y%m%d-%H%M%S')}"
            )
            write_atomically(conflict_path, data)
            raise FieldsideError(
                f"{self.path} was changed meanwhile, so this team is in {conflict_path}"
            )
        if self._backup_data is not None:
            write_atomically(self.path.with_name(f"{self.path.name}.previous"), self._backup_data)
            self._backup_data = None
        write_atomically(self.path, data)
        self._expected_data = data


@contextmanager
def open_store(path: Path) -> Iterator[TeamStore]:
    """Lock the team file at `path`, which need not exist, and yield its store."""
    if path.is_symlink():  # write through the link, under the same lock as its other names
        path = path.resolve()
    if path.is_dir():
        raise FieldsideError(f"{path} is a directory, not a team file")
    try:
        lock = FileLock(path.with_name(f"{path.name}.lock"), timeout=0).acquire()
    except Timeout:
        raise FieldsideError(f"{path} is being written by another Fieldside") from None
    with lock:
        yield TeamStore(path)
