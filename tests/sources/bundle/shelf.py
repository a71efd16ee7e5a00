"""Writes bundles, and reads them as a job would."""

import zipfile

import pytest

from crawler.config import load
from indexer.model.reading import Failed
from indexer.model.record import Packed
from indexer.settings.bundle import BundleSettings
from indexer.sources.bundle.source import BundleSource
from indexer.sources.protocol import Place, Reading
from tests.reading import MemoryLive


def topic(id, text="Drain the tank.", day=1, extra=""):
    return f'<topic id="{id}" modified="2026-01-{day:02}" {extra}><title>Topic {id}</title><p>{text}</p></topic>'


def topics(*ids, **how):
    return {f"topics/{id}.xml": topic(id, **how) for id in ids}


def parts(*numbers, name="Gasket", day=1):
    each = "".join(f'<part number="{n}" modified="2026-01-{day:02}"><name>{name}</name></part>\n' for n in numbers)
    return {"referencedParts.xml": f"<parts>\n{each}</parts>"}


def excluding(*ids):
    each = "".join(f'<object id="{id}"/>' for id in ids)
    return {"excludedObjects.xml": f"<excludedObjects>{each}</excludedObjects>"}


def stylesheet(body, match="/*"):
    return (
        '<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">'
        f'<xsl:template match="{match}">{body}</xsl:template></xsl:stylesheet>'
    )


class Shelf:
    def __init__(self, root, workers):
        self.root, self.workers = root, workers
        self.live = MemoryLive()
        self.table = {}
        self.output = root / "var/cores/main/sources/manuals/output"

    def folder(self, name, increment, files, collection="pumps", day=None, category="IS"):
        job = f'increment="{increment}" incremental="{str(increment > 0).lower()}"'
        info = (
            f'<PublishInfo collection="{collection}" category="{category}">'
            f'<JobSpecification date="2026-02-{day or increment + 1:02} 10:00:00:250" {job}/></PublishInfo>'
        )
        for file, content in {"PublishInfo.xml": info, **files}.items():
            path = self.root / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.root / name

    def zip(self, name, *args, spelled=lambda name: name, **kwargs):
        folder = self.folder(f"unzipped/{name}", *args, **kwargs)
        (self.root / name).parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(self.root / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(folder.rglob("*.*")):
                archive.writestr(spelled(file.relative_to(folder).as_posix()), file.read_bytes())
        return self.root / name

    def source(self, *paths):
        settings = load(BundleSettings, {**self.table, "path": list(map(str, paths))}, "sources.manuals", self.root)
        return BundleSource(settings, Place(name="manuals", core="main", var=self.root / "var", live=self.live))

    def load(self, *paths, **reading):
        return self.live.apply(self.source(*paths), Reading(workers=self.workers, **reading)).records

    def ids(self, kind=Packed):
        return sorted(event.id for event in self.live.of(kind))

    @property
    def failures(self):
        return [f"{event.where}: {event.message}" for event in self.live.of(Failed)]

    @property
    def notes(self):
        return "\n".join(self.live.last.notes)

    def listed(self, directory):
        """The identities of the documents in a directory of the output tree."""
        return sorted(path.name.split(".")[0] for path in (self.output / directory).glob("*.xml"))

    def tree(self):
        return {path: path.read_bytes() for path in self.output.rglob("*") if path.is_file()}


@pytest.fixture
def shelf(tmp_path, workers):
    return Shelf(tmp_path, workers)
