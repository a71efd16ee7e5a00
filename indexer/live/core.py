"""A core's searcher, kept at the live generation."""

import threading
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

import msgspec

from indexer.engines.choice import engine_for
from indexer.model.errors import DamagedIndex
from indexer.model.query import Matches, Query, Term
from indexer.model.schema import Edition
from indexer.search.searcher import Searcher
from indexer.search.tuning import TuningFiles
from indexer.settings.config import Config
from indexer.store.pointer import LivePointer

if TYPE_CHECKING:
    from indexer.engines.protocol import Index


class LiveCore:
    """Picks up what any process publishes. Safe to use from several threads."""

    def __init__(self, config: Config, name: str) -> None:
        self.name = name
        self.settings = config.core(name)
        self.tuning = TuningFiles(self.settings.search, config.core_directory(name))
        self._private = {source for source, settings in config.sources.items() if settings.public is False}
        self._pointer = LivePointer(config.core_directory(name))
        self._engine = engine_for(config, name)
        self._lock = threading.Lock()
        self._searcher: Searcher | None = None

    def searcher(self) -> Searcher:
        """Use one searcher for one request: it is a single generation.

        Raises DamagedIndex when the index must be rebuilt, which a job of kind `rebuild` does.
        """
        with self._lock:
            while True:
                generation, fingerprint = self._pointer.read()
                if self._searcher and self._searcher.edition.generation == generation:
                    return self._searcher
                try:
                    self._searcher = Searcher(
                        self._open(generation, fingerprint), self.settings.search, self.tuning
                    )
                except DamagedIndex:
                    if self._pointer.read()[0] == generation:  # else jobs overtook us, and pruned it
                        raise

    def close(self) -> None:
        self._searcher = None
        self._pointer.close()
        self._engine.close()

    def _open(self, generation: int, fingerprint: str) -> "Index":
        if not generation:
            return _Empty()
        if fingerprint != self._engine.fingerprint:
            raise DamagedIndex(f'the index of core "{self.name}" was built by another engine or version')
        index = self._engine.open(generation)
        # A source that the settings now call private is hidden at once, not after its next job.
        return index if self._private <= set(index.edition.private_sources) else _Guarded(index, self._private)


class _Empty:
    """A core before its first job."""

    edition = Edition(generation=0, records=0)
    languages: Collection[str] = ()

    def search(self, query: Query) -> Matches:
        return Matches(0, facets=((),) * len(query.facets))

    def frequencies(self, terms: Collection[Term]) -> list[int]:
        return [0] * len(terms)

    def words(self, field: str, prefix: str = "") -> Mapping[str, int]:
        return {}


class _Guarded:
    def __init__(self, index: "Index", private: set[str]) -> None:
        hidden = tuple(sorted(private.union(index.edition.private_sources)))
        self.edition = msgspec.structs.replace(index.edition, private_sources=hidden)
        self.languages = index.languages
        self.search, self.frequencies, self.words = index.search, index.frequencies, index.words
