"""Holds finished records on disk until the whole site is known, so that memory does not grow with it."""

import os
import tempfile
from pathlib import Path
from typing import IO

import msgspec

from indexer.model.record import Packed
from indexer.sources.site.records import Made

_decode = msgspec.msgpack.Decoder(Packed).decode


class Spool:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._file: IO[bytes] | None = None
        self._made: dict[str, tuple[Made, int, int]] = {}
        self._end = 0

    def put(self, made: Made) -> None:
        if self._file is None:  # it has no name, so even a kill leaves nothing behind
            self._directory.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=self._directory)  # noqa: SIM115
        size = self._file.write(msgspec.msgpack.encode(made.packed)) if made.packed else 0
        self._made[made.id] = Made(made.id, made.fact, None, made.fault), self._end, size
        self._end += size

    def made(self, id: str, fingerprint: str) -> Made | None:
        """What was made of that very input, without its record."""
        made = self._made[id][0] if id in self._made else None
        return made if made and made.fact.fingerprint == fingerprint else None

    def record(self, id: str) -> Packed:
        assert self._file is not None
        _, offset, size = self._made[id]
        self._file.flush()
        return _decode(os.pread(self._file.fileno(), size, offset))

    def close(self) -> None:
        if self._file:
            self._file.close()
