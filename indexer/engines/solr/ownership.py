"""Tells this installation's collections from those of another that has a core of the same name."""

import os
import socket
from hashlib import blake2b
from pathlib import Path

OWNER_FILE = "solr-owner"


class Owner:
    """The file goes along when the core is moved or restored; without it, the same place is the same owner."""

    def __init__(self, core_directory: Path) -> None:
        self._file = core_directory / OWNER_FILE

    def mark(self) -> str:
        """A part of each collection's name."""
        try:
            name = self._file.read_bytes().strip()
        except FileNotFoundError:
            name = self._place()
        return blake2b(name, digest_size=4).hexdigest()

    def record(self) -> None:
        if not self._file.exists():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            draft = self._file.with_suffix(".new")
            with draft.open("wb") as file:
                file.write(self._place() + b"\n")
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._file)

    def _place(self) -> bytes:
        return os.fsencode(f"{socket.gethostname()}:{self._file.parent.resolve()}").strip()
