from dataclasses import dataclass

import pytest

from crawler.config import load
from crawler.crawl import CrawlReport, crawl
from crawler.manifest import read_errors, read_manifest
from crawler.settings import CrawlSettings
from tests.crawler.server import Server


@dataclass
class Crawled:
    report: CrawlReport
    pages: set  # as paths, where they are the site's own
    errors: dict


@pytest.fixture
def site():
    with Server() as server:
        yield server


@pytest.fixture
def other():
    with Server() as server:
        yield server


@pytest.fixture
def crawled(site, tmp_path, workers):
    """Crawls `site` with the settings given."""

    def run(only=(), aborted=None, **table):
        settings = load(CrawlSettings, {"start": site.url, "retry_wait": "1 ms", **table}, "site", tmp_path)
        report = crawl(settings, "site", tmp_path / "crawls", workers, only=only, aborted=aborted)
        rows = () if report.failure else read_manifest(report.run)
        errors = {row.url.removeprefix(site.origin): row for row in read_errors(report.run)}
        return Crawled(report, {row.url.removeprefix(site.origin) for row in rows}, errors)

    return run
