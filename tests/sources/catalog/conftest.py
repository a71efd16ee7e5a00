import pytest

from tests.sources.catalog.catalogs import Catalog


@pytest.fixture
def catalog(tmp_path, workers):
    return Catalog(tmp_path, workers)
