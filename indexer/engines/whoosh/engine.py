"""Keeps each generation of a core's index in a directory of its own, which never changes once it has its number."""

import os
from contextlib import suppress
from pathlib import Path
from shutil import rmtree

from indexer.engines.protocol import Build
from indexer.engines.whoosh.index import WhooshIndex
from indexer.engines.whoosh.layout import FORMAT
from indexer.engines.whoosh.manifest import damaged
from indexer.model.errors import EngineUnavailable
from indexer.settings.whoosh import WhooshSettings
from indexer.text import analysis

LIVE = "live"
_STAGING = "staging-"


class WhooshEngine:
    def __init__(self, directory: Path, settings: WhooshSettings) -> None:
        self._directory = directory.absolute()
        self._settings = settings

    @property
    def fingerprint(self) -> str:
        return f"whoosh format {FORMAT}, analysis {analysis.VERSION}"

    def stage(self, build: Build) -> None:
        from indexer.engines.whoosh import staging  # the writer and Whoosh itself

        # The name is new each time, as a killed job's worker may go on writing for a moment.
        unfinished = self._directory / (_STAGING + os.urandom(4).hex())
        finished = self._path(build.edition.generation)
        unfinished.mkdir(parents=True)
        try:
            staging.fill(unfinished, build, None if build.base is None else self._path(build.base))
            rmtree(finished, ignore_errors=True)
            unfinished.rename(finished)
        finally:
            rmtree(unfinished, ignore_errors=True)
        staging.sync(self._directory)
        staging.sync(self._directory.parent)

    def check(self, build: Build) -> None:
        path = self._path(build.edition.generation)
        found = self.open(build.edition.generation).records
        if found != build.edition.records:
            raise damaged(path, f"it holds {found} records, not {build.edition.records}")

    def publish(self, build: Build) -> None:
        self._point_to(build.edition.generation)

    def held(self, live: int) -> int | None:
        for generation in self._generations_up_to(live):
            with suppress(EngineUnavailable):
                self.open(generation)
                return generation
        return None

    def prune(self, live: int) -> None:
        # An open index needs no directory. The one before stays for a search that is just about to open it.
        kept = {LIVE, *map(str, self._generations_up_to(live)[:2])}
        for name in self._names():
            if name not in kept and (name.isdecimal() or name.startswith(_STAGING)):
                rmtree(self._directory / name, ignore_errors=True)
        if str(live) in kept:
            self._point_to(live)

    def open(self, generation: int) -> WhooshIndex:
        return WhooshIndex(self._path(generation), self._settings.cache)

    def close(self) -> None:
        """Nothing to do: each index frees its files when it is no longer used."""

    def _path(self, generation: int) -> Path:
        return self._directory / str(generation)

    def _names(self) -> list[str]:
        return os.listdir(self._directory) if self._directory.is_dir() else []

    def _generations_up_to(self, live: int) -> list[int]:
        return sorted((int(name) for name in self._names() if name.isdecimal() and int(name) <= live), reverse=True)

    def _point_to(self, generation: int) -> None:
        """The link is only for people, so a file system without links does without it."""
        link = self._directory / f"{LIVE}.new"
        with suppress(OSError):
            link.unlink(missing_ok=True)
            link.symlink_to(str(generation), target_is_directory=True)
            link.replace(self._directory / LIVE)
