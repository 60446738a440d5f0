"""The ends, half and score of a live match, saved so that a restarted host can recover them."""

import hashlib
import logging
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel

from ...background_worker import BackgroundWorker
from ...files import write_atomically

logger = logging.getLogger(__name__)

_MAX_AGE_S = 20 * 60
_SAVE_PERIOD_S = 30


class Checkpoint(BaseModel, frozen=True):
    """The part of a match's state that survives a restart of the host."""

    blue_direction: Literal[-1, 1]
    half: int = 0
    elapsed_s: int = 0  # in this half, at the referee's last command
    goals: tuple[int, int] = (0, 0)
    is_finished: bool = False  # the host exited normally


def get_checkpoint_path(*identity: object) -> Path:
    """Return the file for hosts started in this directory with the same `identity` values."""
    digest = hashlib.sha256(repr((Path.cwd(), identity)).encode()).hexdigest()[:16]
    return platformdirs.user_state_path("fieldside") / f"match-{digest}.json"


class CheckpointStore:
    """`previous` is the recent checkpoint of an earlier host, if there is one."""

    def __init__(self, path: Path, writer: BackgroundWorker) -> None:
        self.previous: Checkpoint | None = None
        with suppress(OSError, ValueError):
            if time.time() - path.stat().st_mtime < _MAX_AGE_S:
                self.previous = Checkpoint.model_validate_json(path.read_bytes())
        self._path, self._writer = path, writer
        self._saved: Checkpoint | None = None
        self._saved_at_s = 0.0
        self._has_failed = False

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Write `checkpoint` in the background if it has changed or the file is 30 s old."""
        if checkpoint != self._saved or time.monotonic() - self._saved_at_s > _SAVE_PERIOD_S:
            self._saved, self._saved_at_s = checkpoint, time.monotonic()
            self._writer.submit(partial(self._write_checkpoint, checkpoint))

    def _write_checkpoint(self, checkpoint: Checkpoint) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, checkpoint.model_dump_json().encode())
        except OSError as error:
            if not self._has_failed:
                logger.error("Cannot save the score in %s: %s.", self._path, error.strerror)
            self._has_failed = True
