import pytest

from tests.postgres import postgres_database, postgres_url  # noqa: F401
from tests.sources.cms.town import Renderer, Town


@pytest.fixture
def lite_town(tmp_path, workers):
    with Renderer() as server:
        yield Town(tmp_path, workers, server, f"sqlite:///{tmp_path}/cms.db")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def town(request, tmp_path, workers):
    lite = request.param == "sqlite"
    database = f"sqlite:///{tmp_path}/cms.db" if lite else request.getfixturevalue("postgres_database")
    with Renderer() as server:
        yield Town(tmp_path, workers, server, database)
