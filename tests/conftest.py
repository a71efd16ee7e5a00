import pytest
from hypothesis import HealthCheck, settings

from crawler.workers import Workers

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def workers():
    with Workers(2) as pool:
        yield pool


@pytest.fixture(autouse=True)
def _no_token_from_the_shell(monkeypatch):
    monkeypatch.delenv("SITEDEX_TOKEN", raising=False)
