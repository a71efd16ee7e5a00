import re

import pytest

from tests.web.serving import eventually, refusal
from tests.workshop import SHOP, products

PAGES = ["returns", "shipping", "warranty"]
MOMENT = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"


def imported(branch, run, command="full-import", **params):
    path = f"{branch.solr}/webdataimport"
    return branch.client.json(path, command=command, basePath=f"{run}/", synchronous="true", **params)


def titles(branch):
    return sorted(id.rpartition("/")[2] for id in branch.found())


def test_an_import_answers_at_once_and_ends_with_true_counts_in_solrs_words(branch):
    handler, run = f"{branch.solr}/webdataimport", branch.run([*PAGES, "lost"])
    (run / "3.html").unlink()
    assert '"status":"idle"' in branch.client.get(handler).text
    form = {"command": "full-import", "basePath": f"{run}/", "optimize": "true", "storeId": "10001"}
    assert branch.client.post(handler + "/", data=form).json()["responseHeader"]["status"] == 0
    messages = branch.idle("webdataimport")["statusMessages"]
    assert re.fullmatch(r"\d+:\d+:\d+\.\d+", messages.pop("Time taken"))
    assert all(re.fullmatch(MOMENT, messages.pop(key)) for key in ("Full Dump Started", "Committed"))
    assert messages == {
        "Total Rows Fetched": "4",
        "Total Documents Processed": "3",
        "Total Documents Skipped": "0",
        "Total Documents Failed": "1",
        "": "Indexing completed. Added/Updated: 3 documents. Deleted 0 documents.",
    }
    assert '<str name="status">idle</str>' in branch.client.get(handler, params={"wt": "xml"}).text
    assert titles(branch) == PAGES


def test_only_a_clean_import_removes_pages_and_never_another_sources_records(branch):
    branch.publish(products(1))
    imported(branch, branch.run(PAGES))
    fewer = branch.run(PAGES[:2], "2")
    assert "Delta Dump started" in imported(branch, fewer, "delta-import")["statusMessages"]
    imported(branch, fewer, clean="false")
    assert "Dry run" in imported(branch, fewer, commit="false")["statusMessages"]
    assert titles(branch) == ["p0", *PAGES]
    assert "Deleted 1 documents" in imported(branch, fewer, "import")["statusMessages"][""]
    imported(branch, branch.run(["news"], "3"), source="blog")
    assert titles(branch) == ["news", "p0", *PAGES[:2]]


def test_a_held_import_is_reported_as_rolled_back_until_it_is_forced(branch):
    imported(branch, branch.run(PAGES))
    run = branch.run(PAGES[:1], "2")
    messages = imported(branch, run)["statusMessages"]
    assert "force=true" in messages["Full Import failed"] and "Rolledback" in messages
    assert (messages[""], titles(branch)) == ("Indexing failed. Rolled back all changes.", PAGES)
    assert "Committed" in imported(branch, run, force="true")["statusMessages"]
    assert titles(branch) == PAGES[:1]


def test_a_failed_import_leaves_no_lock_and_entity_picks_sources(branch):
    branch.configure(SHOP + SHOP.replace("shop", "missing"))
    branch.workshop.write(products(2))
    handler, params = f"{branch.solr}/dataimport", {"command": "delta-import", "synchronous": "true"}
    failed = branch.client.json(handler, entity="missing", **params)["statusMessages"]
    assert "missing.jsonl" in failed["Delta Import Failed"] and "Rolledback" in failed
    partly = branch.client.json(handler, **params)["statusMessages"]
    assert "Delta Import Failed" in partly and "Rolledback" not in partly
    assert branch.found() == {"p0", "p1"}


def test_status_is_busy_while_searches_go_on_and_a_second_import_waits_until_both_are_aborted(branch, small_site):
    small_site.fill(2)
    small_site.gate.clear()
    branch.configure(SHOP + small_site.source())
    branch.publish(products(1))
    handler = f"{branch.solr}/dataimport"
    branch.client.json(handler, command="full-import", entity="help")
    eventually(small_site.asked.is_set)
    status = branch.client.json(handler, command="status")
    assert (status["status"], "Time Elapsed" in status["statusMessages"], branch.found()) == ("busy", True, {"p0"})
    assert branch.client.json(f"{branch.solr}/webdataimport")["status"] == "idle"
    assert "queued as job 3" in branch.client.json(handler, command="full-import", entity="help")["importResponse"]
    assert branch.client.json(handler, command="abort")["importResponse"] == "Aborting job 2, 3."
    assert "Aborted" in branch.idle("dataimport")["statusMessages"]
    assert branch.client.json(handler, job=2)["jobState"] == "aborted"


def test_nothing_outside_the_allowed_roots_is_imported(branch, tmp_path):
    run, outside = branch.run(PAGES), branch.run(PAGES, "2").rename(tmp_path / "outside")
    (run.parent / "link").symlink_to(outside)
    (run / "link.html").symlink_to(outside / "0.html")

    def attempt(path):
        return branch.client.get(
            f"{branch.solr}/webdataimport", params={"command": "full-import", "basePath": path}
        )

    for path in (outside, run.parent / "link", f"{run}/{'../' * 30}{outside}"):
        status, message = refusal(attempt(path))
        assert status == 400 and "allowed roots" in message
    for file in (outside / "0.html", f"{'../' * 30}{outside}/0.html", "link.html"):
        (run / "manifest.txt").write_text(f"1,https://example.com/a,{file},text/html,UTF-8,A,1\n")
        assert attempt(run).status_code == 400
    assert branch.client.json(f"{branch.api}/jobs") == {"jobs": []}
    branch.configure(SHOP, server=f'import_roots = ["{tmp_path}"]')
    assert imported(branch, outside)["jobState"] == "published"


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("command=ful-import", "full-import"),
        ("command=full-import", "basePath="),
        ("command=full-import&basePath={crawls}", "manifest.txt"),
        ("command=full-import&basePath={crawls}/%00", "manifest.txt"),
        ("command=full-import&basePath={run}&source=shop", "only feed a site"),
        ("command=full-import&basePath={run}&source=../x", "cannot name a source"),
        ("command=full-import&basePath={run}&clean=flase", "clean must be true or false"),
    ],
)
def test_a_bad_command_queues_nothing(branch, query, words):
    run = branch.run(PAGES)
    reply = branch.client.get(f"{branch.solr}/webdataimport?{query.format(run=run, crawls=run.parent)}")
    assert reply.status_code == 400 and words in reply.json()["error"]["msg"]
    assert branch.client.json(f"{branch.api}/jobs") == {"jobs": []}


def test_a_broken_configuration_is_not_loaded(branch):
    branch.workshop.file.write_text("[server]\ntokn = 1")
    assert "tokn" in refusal(branch.client.get(f"{branch.solr}/dataimport?command=reload-config"))[1]
    assert list(branch.client.json(f"{branch.solr}/dataimport", command="show-config")["config"]["sources"]) == [
        "shop"
    ]
