"""Keeps a core's live generation open, as the store names it."""

import threading
from typing import TYPE_CHECKING, Protocol

from indexer.live.indexes import EMPTY
from indexer.model.errors import DamagedIndex
from indexer.store.pointer import LivePointer

if TYPE_CHECKING:
    from indexer.engines.protocol import Engine, Index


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
