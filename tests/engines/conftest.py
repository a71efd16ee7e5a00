import pytest

from indexer.engines.whoosh.engine import WhooshEngine
from indexer.settings.whoosh import WhooshSettings


@pytest.fixture
def whoosh_engine(tmp_path):
    return WhooshEngine(tmp_path / "index", WhooshSettings())


@pytest.fixture(params=["whoosh"])
def engine(request):
    """An empty engine of each kind. A kind is the fixture named `<kind>_engine`."""
    opened = request.getfixturevalue(f"{request.param}_engine")
    yield opened
    opened.close()
