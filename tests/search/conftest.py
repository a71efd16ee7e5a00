import pytest

from indexer.model.result import VISITOR, SearchRequest
from indexer.model.tuning import Tuning
from indexer.search.searcher import Searcher
from indexer.settings.search import SearchSettings
from tests.engines.building import build_index
from tests.search.shop import FIELDS, PRIVATE_SOURCES, RECORDS


class Search:
    """Call it with a request's parameters."""

    def __init__(self, index, tuning=Tuning, **settings):
        self.searcher = Searcher(index, SearchSettings(**settings), tuning if callable(tuning) else lambda: tuning)

    def __call__(self, q="", access=VISITOR, **request):
        return self.searcher.search(SearchRequest(q=q, **request), access)

    def using(self, tuning=Tuning, **settings):
        return Search(self.searcher.index, tuning, **settings)


@pytest.fixture(scope="session")
def searching(tmp_path_factory, workers):
    return lambda records, **edition: Search(
        build_index(tmp_path_factory.mktemp("core"), workers, records, **edition)
    )


@pytest.fixture(scope="session")
def shop(searching):
    return searching(RECORDS, fields=FIELDS, private_sources=PRIVATE_SOURCES)
