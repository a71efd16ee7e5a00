from contextlib import closing
from itertools import count

import pytest

from indexer.engines.solr.engine import SolrEngine
from indexer.engines.whoosh.engine import WhooshEngine
from indexer.settings.solr import SolrSettings
from indexer.settings.whoosh import WhooshSettings
from tests import needs, solr

_numbers = count()


@pytest.fixture(scope="session")
def _cloud(tmp_path_factory):
    if not solr.installed():
        needs.missing("Solr (scripts/solr install)")
    with solr.Cloud(tmp_path_factory.mktemp("solr")) as started:
        yield started


@pytest.fixture
def cloud(_cloud):
    """Two running nodes, whatever the test before did to them."""
    _cloud.start()
    return _cloud


@pytest.fixture
def alias(cloud):
    """A name for this test's collections."""
    name = f"test{next(_numbers)}"
    yield name
    cloud.start()
    cloud.forget(name)


@pytest.fixture
def whoosh_engine(tmp_path):
    return WhooshEngine(tmp_path / "index", WhooshSettings())


@pytest.fixture
def solr_engine(tmp_path, cloud, alias):
    with closing(SolrEngine("main", tmp_path, cloud.urls, SolrSettings(collection=alias, shards=2))) as made:
        yield made


@pytest.fixture(params=["whoosh", pytest.param("solr", marks=pytest.mark.solr)])
def engine(request):
    """An empty engine of each kind. A kind is the fixture named `<kind>_engine`."""
    opened = request.getfixturevalue(f"{request.param}_engine")
    yield opened
    opened.close()
