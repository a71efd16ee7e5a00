import json

import pytest

from indexer.web.server import running
from tests.workshop import SHOP, products

TOKEN = "a-long-enough-token"


@pytest.fixture
def server(workshop, monkeypatch):
    workshop.configure(f'{SHOP}[server]\ntoken = "{TOKEN}"\n[cores.live]\n[cores.main]')
    monkeypatch.setenv("SITEDEX_TOKEN", TOKEN)
    with running(workshop.config, "127.0.0.1", 0) as address:
        yield address


def test_a_deploy_script_can_run_and_steer_jobs_on_a_server(sitedex, workshop, server, monkeypatch):
    def remote(*arguments, status=0):
        return sitedex("--var", "unused", *arguments, "--server", server, status=status)

    workshop.write(products(6))
    assert "6 added" in remote("index").stdout
    assert "p1 is indexed" in remote("why", "p1").stdout
    assert "6 added" in remote("promote", "main", "live").stdout
    workshop.write(products(1))
    remote("index", "shop", status=3)
    remote("publish", "2")
    remote("rollback")
    status = json.loads(remote("status", "--json").stdout)
    assert (status["records"], status["sources"][0]["paused"]) == (6, True)
    assert "Resumed" in remote("resume").stdout
    assert 'no source "nope"' in remote("index", "nope", status=2).stderr
    monkeypatch.delenv("SITEDEX_TOKEN")
    assert "set SITEDEX_TOKEN" in remote("index", status=2).stderr
    assert not (workshop.directory / "unused").exists()


def test_a_crawl_imports_through_the_server_and_waits(sitedex, workshop, server, small_site):
    small_site.fill(3)
    address = f"{server}/solr/main/webdataimport?command=full-import&basePath="
    assert (
        "Added/Updated: 4 documents" in sitedex("crawl", small_site.url, "--import-url", address, "--wait").stdout
    )
    assert workshop.search("topic2").total == 1
    small_site.fill(0)
    assert "would lose 3" in sitedex("crawl", small_site.url, "--import-url", address, "--wait", status=3).stderr


def test_a_token_that_cannot_be_sent_is_refused_without_being_shown(sitedex, small_site, monkeypatch):
    monkeypatch.setenv("SITEDEX_TOKEN", "first\nsecond")
    said = sitedex("status", "--server", small_site.url, status=2).stderr
    assert "SITEDEX_TOKEN must be one line" in said and "first" not in said
