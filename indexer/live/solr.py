"""Keeps open the generation that Solr has acknowledged, which may for a while be behind the store's."""

import threading
import time
from typing import TYPE_CHECKING, NamedTuple

from indexer.engines.solr.engine import Published, SolrEngine
from indexer.engines.solr.index import SolrIndex
from indexer.live.indexes import EMPTY
from indexer.model.errors import DamagedIndex, EngineUnavailable
from indexer.model.tuning import Tuning
from indexer.store.pointer import LivePointer

if TYPE_CHECKING:
    from indexer.engines.protocol import Index


class _Sight(NamedTuple):
    asked: float
    published: Published
    opened: SolrIndex
    tuning: Tuning


class SolrFollower:
    """No search waits for another's request to Solr. Without a pointer there is no store to compare with."""

    def __init__(self, engine: SolrEngine, pointer: LivePointer | None, refresh: float) -> None:
        self._engine = engine
        self._pointer = pointer
        self._refresh = refresh
        self._lock = threading.Lock()
        self._sight: _Sight | None = None

    def index(self) -> "Index":
        wanted = 0
        if self._pointer:
            wanted, fingerprint = self._pointer.read()
            if not wanted:
                return EMPTY
            if fingerprint != self._engine.fingerprint:
                raise DamagedIndex("the core's index was built by another engine or version")
        sight = self._sight
        if sight and sight.published.state.generation >= wanted and time.monotonic() - sight.asked < self._refresh:
            return sight.opened
        try:
            return self._look(sight).opened
        except DamagedIndex:
            self._sight = None
            raise

    def tuning(self) -> Tuning:
        """What was published in Solr."""
        sight = self._sight
        return sight.tuning if sight else Tuning()

    def close(self) -> None:
        if self._pointer:
            self._pointer.close()
        self._engine.close()

    def _look(self, last: _Sight | None) -> _Sight:
        engine, asked = self._engine, time.monotonic()
        published = engine.published()
        if published is None and self._pointer is None:
            raise EngineUnavailable(f'Solr has no "{engine.alias}" yet; run a job where the core\'s store is')
        if published is None:
            raise DamagedIndex(f'the Solr alias "{engine.alias}" has gone')
        state = published.state
        index = last.opened if last and last.published.state == state else self._open(published)
        tuning = last.tuning if last else Tuning()
        if self._pointer is None and (last is None or last.published.tuning_digest != published.tuning_digest):
            tuning = engine.tuning(state.collection) or Tuning()
        with self._lock:
            newest = self._sight
            if newest is None or newest.asked < asked:
                shared = newest.opened if newest and newest.published.state == state else index
                newest = self._sight = _Sight(asked, published, shared, tuning)
            return newest

    def _open(self, published: Published) -> SolrIndex:
        state = published.state
        if self._pointer and not self._engine.owns(state):
            raise DamagedIndex(f'"{self._engine.alias}" in Solr belongs to another installation')
        if self._pointer and state.generation > self._pointer.read()[0]:
            raise DamagedIndex(f"Solr holds generation {state.generation}, which the store does not have")
        return self._engine.open_state(state)
