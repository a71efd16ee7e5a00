"""What jobs and searches need from an engine."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from indexer.model.query import Matches, Query, Term
from indexer.model.record import Key
from indexer.model.schema import Edition

if TYPE_CHECKING:  # searching starts sooner without the worker pool
    from crawler.workers import Workers


@dataclass(frozen=True, kw_only=True)
class Build:
    """How to get to a generation. Records come as blobs for `record.unpack`, so that workers open them."""

    edition: Edition
    # The generation's records: all of them, or those of these keys that exist. May be called again.
    records: Callable[[Collection[Key] | None], Iterator[bytes]]
    workers: "Workers"
    base: int | None = None  # a generation with the same fields to start from; None builds everything
    changed: Collection[Key] = ()  # added, changed or removed since `base`
    progress: Callable[[int], None] = lambda done: None  # records indexed so far; raises Aborted to stop


class Index(Protocol):
    """One generation, open for searching. Safe to use from several threads.

    Methods raise EngineUnavailable rather than answer in part.
    """

    @property
    def edition(self) -> Edition: ...

    @property
    def languages(self) -> Collection[str]:
        """The records' language tags; "" stands for records without one."""

    def search(self, query: Query) -> Matches: ...

    def frequencies(self, terms: Collection[Term]) -> list[int]:
        """For each term, about how many records hold it; 0 only if none does."""

    def words(self, field: str, prefix: str = "", limit: int | None = None) -> Mapping[str, int]:
        """A text field's exact terms that start with `prefix`, with about how many records hold each.

        With a limit, only about that many: the first in alphabetical order.
        """


class Engine(Protocol):
    """A job calls `stage` and `check`, commits the store, then calls `publish` and `prune`.

    It holds the core's write lock throughout, and may be killed at any point.
    """

    @property
    def fingerprint(self) -> str:
        """Changes when an existing index stops being usable: its format, the analysis, where it lives."""

    def stage(self, build: Build) -> None:
        """Prepare the generation durably and unseen, replacing what a killed job left under its number."""

    def check(self, build: Build) -> None:
        """Raise unless what was staged is whole and holds `edition.records` records."""

    def publish(self, build: Build) -> None:
        """Do what can only be done once the store has committed. Safe to repeat."""

    def held(self, live: int) -> int | None:
        """The newest generation up to `live` that it holds undamaged, if any."""

    def prune(self, live: int) -> None:
        """Drop what neither `live` nor a search in flight needs."""

    def open(self, generation: int) -> Index:
        """Raises DamagedIndex if it is missing or broken."""

    def close(self) -> None: ...
