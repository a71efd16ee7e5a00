import gzip
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.needs import ROOT
from tests.web.serving import TOKEN, eventually, refusal
from tests.workshop import SHOP, products

CSV = b"sku,name,price\nA1,Teapot,12\nA2,Kettle,30\n"


def upload(branch, data, source="shop", **options):
    return branch.client.job(f"{branch.api}/sources/{source}/file", "PUT", data=data, **options)


def kept(branch):
    return list(branch.workshop.var.glob(f"cores/{branch.name}/uploads/*"))


@pytest.mark.parametrize(
    "options",
    [
        {"data": CSV},
        {"data": CSV, "params": {"filename": "../../Export (2).CSV"}},
        {"data": gzip.compress(CSV), "headers": {"Content-Encoding": "gzip", "Content-Type": "text/csv"}},
        {"data": iter(CSV.splitlines(keepends=True))},
        {"data": b'[{"sku": "A1", "name": "Teapot"}, {"sku": "A2", "name": "Kettle"}]'},
    ],
    ids=["unnamed", "named", "compressed", "chunked", "json"],
)
def test_an_uploaded_catalog_is_indexed(branch, options):
    assert (upload(branch, **options)["state"], branch.found("kettle")) == ("published", {"A2"})


def test_an_upload_meets_the_loss_guard_unless_it_is_forced(branch):
    branch.publish(products(5))
    assert (upload(branch, CSV)["state"], len(branch.found())) == ("held", 5)
    assert (upload(branch, CSV, params={"force": "true"})["state"], branch.found()) == ("published", {"A1", "A2"})


def test_an_uploaded_zip_makes_a_bundle_source(branch, tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "pumps", "zip", ROOT / "conf/examples/bundle/bundles/pumps-0"))
    job = upload(branch, archive.read_bytes(), "manuals", headers={"Content-Type": "application/zip"})
    assert (job["state"], job["sources"][0]["type"]) == ("published", "bundle") and branch.found("GK-2210")


@pytest.mark.parametrize(
    ("source", "options", "status", "words"),
    [
        ("shop", {"data": b""}, 400, "empty"),
        ("shop", {"files": {"file": CSV}}, 415, "--upload-file"),
        ("shop", {"data": CSV * 100}, 413, "max_upload_size"),
        ("shop", {"data": gzip.compress(CSV * 9000), "headers": {"Content-Encoding": "gzip"}}, 413, "1,500 bytes"),
        ("shop", {"data": CSV, "headers": {"Content-Encoding": "gzip"}}, 400, "encoding"),
        ("help", {"data": CSV}, 400, "site source"),
        ("..%2Fx", {"data": CSV}, 400, "cannot name a source"),
    ],
)
def test_a_refused_upload_leaves_nothing_behind(branch, small_site, source, options, status, words):
    branch.configure(SHOP + small_site.source(), server="max_upload_size = 1500")
    found, message = refusal(branch.client.put(f"{branch.api}/sources/{source}/file", **options))
    assert (found, words in message, kept(branch)) == (status, True, [])


def test_an_upload_that_stalls_or_breaks_off_is_never_indexed(branch):
    head = f"PUT {branch.api}/sources/shop/file HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    half = f"{head}Content-Length: 9999\r\n\r\n".encode() + CSV
    with branch.client.connect() as connection:
        connection.sendall(half)
        eventually(lambda: kept(branch))
    eventually(lambda: not kept(branch))
    branch.configure(SHOP, server="body_timeout = 0.05")
    status, text = branch.client.raw(half)
    assert (status, "body_timeout" in text, kept(branch)) == (408, True, [])
    assert branch.client.json(f"{branch.api}/jobs") == {"jobs": []}


def test_a_change_notice_reindexes_the_item_and_what_depends_on_it(branch):
    def execute(script):
        with closing(sqlite3.connect(branch.workshop.directory / "cms.db")) as database:
            database.executescript(script)

    execute((ROOT / "conf/examples/cms/cms.sql").read_text())
    branch.configure((ROOT / "conf/examples/cms/sitedex.toml").read_text())
    branch.client.post(f"{branch.api}/pause")
    branch.job()
    notices = {"plums": {"json": {"items": [77]}}, "figs": {"json": ["77"]}, "limes": {"params": {"item": "77,21"}}}
    for word, options in notices.items():
        execute(f"UPDATE Contents SET Body = 'We also sell {word} at the desk.' WHERE Nr = 77")
        job = branch.client.job(f"{branch.api}/sources/town/changed", **options)
        assert (job["counts"]["changed"], branch.found(word)) == (2, {"WWW:10", "WWW:11"})
    assert "name the items" in refusal(branch.client.post(f"{branch.api}/sources/town/changed"))[1]


def test_only_a_cms_takes_change_notices(branch):
    assert "only a CMS source" in refusal(branch.client.post(f"{branch.api}/sources/shop/changed", json=[1]))[1]
