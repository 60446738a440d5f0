"""A worker thread for disk and terminal writes, which must not delay a radio frame."""

import queue
import threading
from collections.abc import Callable
from typing import Self

from .errors import FieldsideError

_MAX_QUEUED_TASKS = 20_000


class BackgroundWorker:
    """Runs tasks in order. The first exception is raised by a later `submit`, or on exit."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._tasks: queue.Queue[Callable[[], object] | None] = queue.Queue(_MAX_QUEUED_TASKS)
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run_tasks, daemon=True)
        self._thread.start()

    def _run_tasks(self) -> None:
        while task := self._tasks.get():
            try:
                task()
            except Exception as error:
                self._failure = self._failure or error

    def _raise_failure(self) -> None:
        if failure := self._failure:
            self._failure = None
            raise failure

    @property
    def is_idle(self) -> bool:
        """Whether no task is queued."""
        return self._tasks.empty()

    @property
    def is_full(self) -> bool:
        """Whether `submit` would raise because the queue is full."""
        return self._tasks.full()

    def submit(self, task: Callable[[], object]) -> None:
        """Queue `task` without blocking. Raise FieldsideError if the queue is full."""
        self._raise_failure()
        try:
            self._tasks.put_nowait(task)
        except queue.Full:
            raise FieldsideError(
                f"{self._name} queue is full: {_MAX_QUEUED_TASKS} tasks are pending"
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._tasks.put(None)
        self._thread.join()
        self._raise_failure()
