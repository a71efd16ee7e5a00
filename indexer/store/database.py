"""Opens Sitedex's SQLite files, and keeps their formats current."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from indexer.model.errors import SitedexError
from indexer.store.locks import Lock

BUSY_SECONDS = 120


class Database:
    """One connection that threads may share.

    `migrations[n]` is the SQL that takes format n to n + 1. A released one is never edited.
    """

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        self._lock = threading.RLock()
        path.parent.mkdir(parents=True, exist_ok=True)
        self.connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            if self._format(migrations) < len(migrations):
                self._migrate(migrations)
            self.connection.execute("PRAGMA journal_size_limit = 16000000")
        except BaseException as error:
            self.connection.close()
            if isinstance(error, sqlite3.DatabaseError):
                raise SitedexError(f"{path} cannot be opened: {error}") from error
            raise

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self.connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        """The first row's first column, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """Without `durable`, a power cut may undo it, though never in part."""
        with self._lock:
            self.connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self.connection.execute("BEGIN IMMEDIATE")
            with self.connection:
                yield self.connection

    def close(self) -> None:
        with self._lock:
            self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _format(self, migrations: Sequence[str]) -> int:
        return checked_format(self.path, self.value("PRAGMA user_version"), len(migrations))

    def _migrate(self, migrations: Sequence[str]) -> None:
        # Switching to WAL does not wait for other connections, so first openers take turns.
        with Lock(self.path.with_suffix(".lock")):
            self.connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            self.connection.execute("PRAGMA journal_mode = WAL")
            steps = ";".join(migrations[self._format(migrations) :])
            self.connection.executescript(
                f"BEGIN IMMEDIATE; {steps}; PRAGMA user_version = {len(migrations)}; COMMIT"
            )


def checked_format(path: Path, found: int, known: int) -> int:
    if found > known:
        raise SitedexError(f"{path} has format {found}, and this Sitedex reads up to {known}; upgrade Sitedex")
    return found
