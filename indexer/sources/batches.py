"""Runs a function over many small inputs in worker processes, so that one bad input fails alone."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

from indexer.model.errors import Aborted, WorkerFailed
from indexer.sources.protocol import Reading

T = TypeVar("T")
R = TypeVar("R")

MOST_ITEMS = 100
MOST_BYTES = 2**20


def in_workers(
    reading: Reading,
    function: Callable[[list[T]], list[R]],
    items: Iterable[T],
    size: Callable[[T], int],
    timeout: float,
) -> Iterator[tuple[T, R | WorkerFailed]]:
    """Each item with its result, in order. A batch that kills or stalls its worker is tried item by item."""

    def results(batch: list[T], future: Future[list[R]]) -> Iterator[tuple[T, R | WorkerFailed]]:
        stop_if_aborted(reading)
        try:
            yield from zip(batch, future.result(), strict=True)
        except WorkerFailed as error:
            if len(batch) == 1:
                yield batch[0], error
                return
            for item in batch:
                yield from results([item], reading.workers.submit(function, [item], timeout=timeout))

    pending: deque[tuple[list[T], Future[list[R]]]] = deque()
    try:
        for batch in _batches(items, size):
            pending.append((batch, reading.workers.submit(function, batch, timeout=timeout)))
            if len(pending) > reading.workers.count + 1:
                yield from results(*pending.popleft())
        while pending:
            yield from results(*pending.popleft())
    finally:
        for _, future in pending:
            future.cancel()


def stop_if_aborted(reading: Reading) -> None:
    if reading.aborted.is_set():
        raise Aborted("the job was aborted")


def _batches(items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size(item)
        if len(batch) == MOST_ITEMS or total >= MOST_BYTES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
