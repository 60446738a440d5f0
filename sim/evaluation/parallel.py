"""Parallel map over this computer's cores or a Dask cluster."""

import hashlib
import os
import pickle
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from itertools import batched
from pathlib import Path
from typing import Any

from ... import host, robot
from ...host.errors import FieldsideError, require_extra

_QUEUED_PER_WORKER = 512
_TASKS_PER_WORKER = 8  # few enough that each task outweighs its scheduling
_TIMEOUT_S = 10
_POLL_INTERVAL_S = 1.0
_VERSION_MISMATCH = "a Dask worker has another version of Fieldside or pymunk than this computer"


class Cluster:
    """A Dask cluster. It reruns a lost worker's tasks, which depend only on their seeds."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._address = client.scheduler.address

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker:
            raise FieldsideError(
                f"the Dask workers at {self._address} crashed repeatedly"
            ) from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise FieldsideError(f"lost the Dask scheduler at {self._address}") from None

    def _count_threads(self) -> int:
        return sum(self._client.nthreads(callback_timeout=_TIMEOUT_S).values())

    def _wait_for_result(self, future: Any) -> Any:
        """Return `future`'s result. Unlike Dask, time out if the cluster has no workers."""
        deadline_s = time.monotonic() + _TIMEOUT_S
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=_POLL_INTERVAL_S)
            if self._count_threads():
                deadline_s = time.monotonic() + _TIMEOUT_S
            elif time.monotonic() > deadline_s:
                raise FieldsideError(
                    f"lost the last Dask worker at {self._address}, "
                    f"and none joined within {_TIMEOUT_S} s"
                )

    @property
    def worker_count(self) -> int:
        """The number of worker threads, at least 1."""
        with self._translate_errors():
            return max(self._count_threads(), 1)

    def map_items[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Yield `function` of each item, in order, computed in chunks on the workers."""
        chunk_size = -(-len(items) // (_TASKS_PER_WORKER * self.worker_count))
        chunks = batched(items, chunk_size, strict=False)
        with self._translate_errors():
            # As a task, and not as scattered data, it is recomputed if its worker dies.
            function_future = self._client.submit(
                _deserialise_value, _serialise_value(function), pure=False
            )
            for future in [
                self._client.submit(
                    _run_chunk,
                    function_future,
                    _serialise_value(chunk),
                    compute_source_digest(),
                    pure=False,
                )
                for chunk in chunks
            ]:
                yield from self._wait_for_result(future)


def _serialise_value(value: object) -> bytes:
    import cloudpickle

    return zlib.compress(cloudpickle.dumps(value), 1)  # a match's state is mostly zeros


def _deserialise_value(data: bytes) -> Any:
    return pickle.loads(zlib.decompress(data))


def _run_chunk(function: Callable[[Any], Any], items: bytes, expected_digest: str) -> list[Any]:
    if compute_source_digest() != expected_digest:  # a worker may join after the initial check
        raise FieldsideError(_VERSION_MISMATCH)
    return [function(item) for item in _deserialise_value(items)]


Workers = Cluster | int | None  # a number of local cores, or None for all of them


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: Workers
) -> Iterator[Result]:
    """Yield `function` of each item, in order. Threads scale, as compiled code releases the GIL."""
    if isinstance(workers, Cluster):
        for item_batch in batched(items, workers.worker_count * _QUEUED_PER_WORKER, strict=False):
            yield from workers.map_items(function, item_batch)
        return
    worker_count = workers or os.process_cpu_count() or 1
    if worker_count == 1:  # on this thread, where Ctrl-C can reach it
        yield from map(function, items)
        return
    with ThreadPoolExecutor(worker_count) as pool:
        yield from pool.map(function, items, buffersize=worker_count * _QUEUED_PER_WORKER)


@contextmanager
def open_workers(worker_count: int | None, scheduler: str | None) -> Iterator[Workers]:
    """Yield the cluster at `scheduler`, after checking its version, or else `worker_count`."""
    if not scheduler:
        yield worker_count
        return
    with require_extra("Dask", "cluster"):
        from distributed import Client
    try:
        client = Client(scheduler, timeout=_TIMEOUT_S, set_as_default=False)
    except OSError, ValueError:
        raise FieldsideError(f"no Dask scheduler responds at {scheduler}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_TIMEOUT_S)
        except TimeoutError:
            raise FieldsideError(f"the scheduler at {scheduler} has no workers") from None
        if set(client.run(compute_source_digest).values()) != {compute_source_digest()}:
            raise FieldsideError(_VERSION_MISMATCH)
        yield Cluster(client)


@cache
def compute_source_digest() -> str:
    """Return a hash of the code that determines a match's result."""
    root = Path(__file__).parents[1]
    directories = (root, *(Path(package.__file__ or "").parent for package in (host, robot)))
    texts = (
        path.read_text("utf-8")
        for directory in directories
        for path in sorted(directory.rglob("*.py"))
    )
    return hashlib.sha256("".join((*texts, version("pymunk"))).encode()).hexdigest()
