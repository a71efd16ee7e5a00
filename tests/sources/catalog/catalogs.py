"""Catalog files in a directory, read as a job reads them."""

import csv
import io
import json
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

from indexer.model.reading import Failed, Skipped
from indexer.settings.config import parse_config
from indexer.sources.catalog.source import CatalogSource
from indexer.sources.protocol import Place, Reading
from tests.reading import MemoryLive

SAMPLES = Path(__file__).with_name("samples")


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def table(text, delimiter=","):
    return list(csv.reader(io.StringIO(text), delimiter=delimiter))


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    """The bytes of an XLSX file. A row that is empty is absent, as in Excel's files."""

    def cell(column, row, value):
        if isinstance(value, str):
            return f'<c r="{chr(65 + column)}{row}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{chr(65 + column)}{row}"><v>{value}</v></c>'

    schemas, content = "http://schemas.openxmlformats.org", io.BytesIO()
    relation = f"{schemas}/officeDocument/2006/relationships"
    with zipfile.ZipFile(content, "w") as book:
        listed = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>' for n, name in enumerate(sheets, 1))
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{relation}"><sheets>{listed}</sheets></workbook>')
        links = ""
        for n, rows in enumerate(sheets.values(), 1):
            links += f'<Relationship Id="r{n}" Type="{relation}/worksheet" Target="worksheets/sheet{n}.xml"/>'
            data = "".join(
                f'<row r="{r}">{"".join(cell(c, r, value) for c, value in enumerate(row) if value != "")}</row>'
                for r, row in enumerate(rows, 1)
                if row
            )
            book.writestr(f"xl/worksheets/sheet{n}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>")
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        root = f'<Relationship Id="r" Type="{relation}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
    return content.getvalue()


class Catalog:
    """One source. What a reading leaves is live for the next, until `forget`."""

    def __init__(self, directory, workers):
        self.directory, self.workers, self.live = directory, workers, MemoryLive()

    def forget(self):
        self.live = MemoryLive()
        return self

    def write(self, name, content):
        """Text, bytes, or data to save as JSON."""
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (self.directory / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def source(self, core_language="", **settings):
        document = {"sources": {"shop": {"type": "catalog", **settings}}}
        config = parse_config(document, self.directory / "sitedex.toml", self.directory / "var")
        place = Place(name="shop", core="main", var=self.directory / "var", live=self.live, language=core_language)
        return CatalogSource(config.sources["shop"], place)

    def read(self, content=None, name="", baseline=False, **settings):
        """The live records afterwards, by id."""
        if content is not None:
            usual = "shop.csv" if isinstance(content, str | bytes) else "shop.json"
            settings["path"] = self.write(name or usual, content)
        return self.live.apply(self.source(**settings), Reading(workers=self.workers, baseline=baseline)).records

    def sample(self, name, **settings):
        return self.read(sample(name), name, **settings)

    @property
    def failures(self):
        return [f"{failed.where}: {failed.message}" for failed in self.live.of(Failed)]

    @property
    def skipped(self):
        return {skipped.id: skipped.message for skipped in self.live.of(Skipped)}

    @property
    def notes(self):
        return "\n".join(self.live.last.notes)

    @property
    def fields(self):
        return {field.name: field for field in self.live.last.fields}

    def dimension(self, name):
        return {value.spec: value for value in self.live.last.dimensions if value.dimension == name}


def variants(record, *names):
    """Each variant's values of these fields, its own or inherited."""
    return {one.id: tuple((record.fields | one.fields).get(name) for name in names) for one in record.variants}
