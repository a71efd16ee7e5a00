"""Keeps a core's live generation open, as the store names it."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from indexer.live.indexes import EMPTY
from indexer.model.errors import DamagedIndex
from indexer.store.pointer import LivePointer

if TYPE_CHECKING:
    from indexer.engines.protocol import Engine, Index

_SWITCH_SECONDS = 30  # allowed between the store's commit and the switch of Solr's alias


class Follower(Protocol):
    def index(self) -> "Index":
        """The same object for as long as the generation is live."""

    def close(self) -> None: ...


class StoreFollower:
    """For an engine that holds a generation before the store names it."""

    def __init__(self, name: str, engine: "Engine", pointer: LivePointer) -> None:
        self._name = name
        self._engine = engine
        self._pointer = pointer
        self._lock = threading.Lock()
        self._index: Index = EMPTY

    def index(self) -> "Index":
        with self._lock:
            while True:
                generation, fingerprint = self._pointer.read()
                if self._index.edition.generation == generation:
                    return self._index
                try:
                    self._index = self._open(generation, fingerprint)
                except DamagedIndex:
                    if self._pointer.read()[0] == generation:  # else jobs overtook us, and pruned it
                        raise

    def close(self) -> None:
        self._index = EMPTY
        self._pointer.close()
        self._engine.close()

    def _open(self, generation: int, fingerprint: str) -> "Index":
        if not generation:
            return EMPTY
        if fingerprint != self._engine.fingerprint:
            raise DamagedIndex(f'the index of core "{self._name}" was built by another engine or version')
        return self._engine.open(generation)


class MovingFollower:
    """While a core moves to another engine, the one that it is leaving answers until the new index is live."""

    def __init__(self, chosen: Follower, former: Callable[[], Follower]) -> None:
        self._chosen = chosen
        self._make_former = former
        self._lock = threading.Lock()
        self._former: Follower | None = None
        self._last: tuple[Index, float] | None = None  # the former engine's, and until when it may stand in

    def index(self) -> "Index":
        try:
            index = self._chosen.index()
        except DamagedIndex:
            if standing_in := self._stand_in():
                return standing_in
            raise
        self._last = None
        return index

    def close(self) -> None:
        self._last = None
        self._chosen.close()
        if self._former:
            self._former.close()

    def _stand_in(self) -> "Index | None":
        with self._lock:
            former = self._former = self._former or self._make_former()
        try:
            self._last = last = former.index(), time.monotonic() + _SWITCH_SECONDS
            return last[0]
        except DamagedIndex:
            kept = self._last
            return kept[0] if kept and time.monotonic() < kept[1] else None
