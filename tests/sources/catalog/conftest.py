import msgspec
import pytest

from indexer.sources.catalog.batch import Batch, build_apart, frozen
from tests.sources.catalog.catalogs import Catalog


@pytest.fixture
def catalog(tmp_path, workers, monkeypatch):
    """However small the file, its plan, rows and records are serialised as a large one's are for the workers."""

    def build_as_a_worker_does(plan, groups, now):
        return msgspec.msgpack.decode(build_apart(frozen(plan), msgspec.msgpack.encode(groups), now), type=Batch)

    monkeypatch.setattr("indexer.sources.catalog.source.build", build_as_a_worker_does)
    return Catalog(tmp_path, workers)
