import shutil

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.web.serving import GUARDED, eventually, refusal
from tests.workshop import SHOP, page, products


def metrics(branch):
    families = text_string_to_metric_families(branch.client.get("/metrics").text)
    return {
        " ".join([sample.name, *(value for name, value in sample.labels.items() if name != "core")]): sample.value
        for family in families
        for sample in family.samples
        if sample.labels.get("core", branch.name) == branch.name
    }


def test_a_job_is_queued_followed_and_kept_in_the_history(branch):
    branch.workshop.write(products(3))
    queued = branch.client.post(f"{branch.api}/jobs")
    job = branch.client.json(queued.headers["Location"], wait=100)
    assert (queued.status_code, job["state"], job["counts"]["added"], job["error"]) == (202, "published", 3, None)
    assert job["trigger"] == "api" and job["started"] <= job["ended"]
    assert any(task["records"] == 3 for phase in job["phases"] for task in phase["tasks"])
    assert (branch.job()["state"], branch.job(mode="baseline")["mode"]) == ("unchanged", "baseline")
    assert [job["id"] for job in branch.client.json(f"{branch.api}/jobs", limit=2)["jobs"]] == [3, 2]
    assert [job["id"] for job in branch.client.json(f"{branch.api}/jobs", before=2)["jobs"]] == [1]


def test_a_held_job_lists_its_losses_and_is_discarded_published_or_forced(branch):
    branch.publish(products(9))
    branch.workshop.write(products(4))
    held = f"{branch.api}/jobs/{branch.job()['id']}"
    assert [loss["id"] for loss in branch.client.json(f"{held}/losses", limit=2)["losses"]] == ["p4", "p5"]
    assert metrics(branch)["sitedex_source_held shop"] == metrics(branch)["sitedex_jobs_held"] == 1
    assert branch.client.post(f"{held}/discard").json()["sources"][0]["state"] == "discarded"
    assert (branch.client.post(f"{held}/publish").status_code, len(branch.found())) == (400, 9)
    branch.client.job(f"{branch.api}/jobs/{branch.job()['id']}/publish")
    assert len(branch.found()) == 4
    branch.workshop.write(products(1))
    assert (branch.job(force=True)["state"], branch.found()) == ("published", {"p0"})


def test_a_change_to_a_base_name_is_refused_with_the_cores_of_its_languages(branch):
    catalog = f'{SHOP}core = "Shop"\nlocales = ["en", "de"]\ncore_per_language = true'
    branch.workshop.file.write_text(GUARDED + catalog)
    branch.client.json("/solr/main/dataimport", command="reload-config")
    client, api = branch.client, "/api/cores/Shop"
    replies = [client.post(f"{api}/{operation}") for operation in ("jobs", "rollback", "pause")]
    replies += [client.put(f"{api}/sources/shop/file", data=b"id"), client.delete(f"{api}/sources/shop")]
    replies += [client.get(f"/solr/Shop/dataimport?command={command}") for command in ("full-import", "abort")]
    for reply in replies:
        assert reply.status_code == 400 and "the cores Shopen, Shopde" in reply.text
    assert client.json(f"{api}/jobs")["jobs"] == []
    branch.workshop.write(products(1))
    assert client.job("/api/cores/Shopde/jobs")["state"] == "published"


def test_a_rollback_restores_records_and_pauses_until_resumed(branch):
    branch.publish(products(2))
    branch.publish(products(3))
    branch.client.job(f"{branch.api}/rollback", json={"to": 1})
    assert len(branch.found()) == 2 and branch.client.json(f"{branch.api}/status")["sources"][0]["paused"]
    assert not branch.client.post(f"{branch.api}/resume").json()["sources"][0]["paused"]
    assert branch.client.post(f"{branch.api}/pause").json()["paused"]


def test_promotion_rewrites_addresses_and_removal_drops_a_source(branch):
    branch.publish(products(1, url="https://staging.example.com/p0"))
    body = {"from": branch.name, "from_url": "https://staging.example.com/", "to_url": "https://example.com/"}
    assert branch.client.job("/api/cores/main/promote", json=body)["state"] == "published"
    assert branch.client.json("/api/cores/main/search")["hits"][0]["url"] == "https://example.com/p0"
    assert {"main", branch.name} <= set(branch.client.json("/api/cores")["cores"])
    branch.client.job(f"{branch.api}/sources/shop", "DELETE")
    assert branch.found() == set()


def test_waiting_ends_when_the_time_is_up_and_a_running_job_can_be_aborted(branch, small_site):
    small_site.fill(1)
    small_site.gate.clear()
    branch.configure(small_site.source())
    assert branch.client.job(f"{branch.api}/jobs", params={"wait": 0.05})["state"] in ("queued", "running")
    eventually(small_site.asked.is_set)
    assert metrics(branch)["sitedex_jobs_running"] == 1
    assert branch.client.post(f"{branch.api}/jobs/1/abort?wait=100").json()["state"] == "aborted"


def test_only_refreshes_some_pages_and_why_and_problems_explain_the_rest(branch, small_site):
    small_site.fill(3)
    del small_site.pages["/page2.html"]
    branch.configure(small_site.source())
    branch.job()
    (problem,) = branch.client.json(f"{branch.api}/sources/help/problems")["problems"]
    assert problem["url"] == f"{small_site.url}page2.html"
    gone, there = (branch.client.json(f"{branch.api}/why", target=f"{small_site.url}page{n}.html") for n in (2, 1))
    assert (gone["indexed"], "404" in " ".join(gone["sentences"]), there["indexed"]) == (False, True, True)
    small_site.pages |= {f"/page{n}.html": page(f"Edit {n}", "Now about quinces and their uses.") for n in (0, 1)}
    branch.job(only=[f"{small_site.url}page0"])
    assert branch.found("quinces") == {f"{small_site.url}page0.html"}


def test_metrics_give_the_age_of_the_last_success_and_count_jobs_and_searches(branch):
    before = metrics(branch)
    assert before["sitedex_last_success_age_seconds"] == float("inf")
    branch.publish(products(2))
    branch.found("lamp")
    after = metrics(branch)
    assert 0 <= after["sitedex_last_success_age_seconds"] < 100
    assert (after["sitedex_records"], after["sitedex_jobs_total published"]) == (2, 1)
    assert after["sitedex_search_duration_seconds_count"] == before["sitedex_search_duration_seconds_count"] + 1


def test_one_damaged_core_does_not_hide_the_others_metrics(branch):
    damaged = branch.workshop.var / "cores/damaged"
    damaged.mkdir()
    (damaged / "store.db").write_text("not a database" * 100)
    try:
        text = branch.client.get("/metrics").text
    finally:
        shutil.rmtree(damaged, ignore_errors=True)
    assert 'sitedex_up{core="damaged"} 0.0' in text and f'sitedex_up{{core="{branch.name}"}} 1.0' in text


def test_a_search_that_finds_its_index_gone_has_it_rebuilt(branch):
    branch.publish(products(2))
    shutil.rmtree(branch.workshop.var / "cores" / branch.name / "index")
    reply = branch.client.get(f"{branch.api}/search")
    assert reply.ok or (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
    assert eventually(lambda: branch.client.get(f"{branch.api}/search").json().get("total")) == 2
    assert branch.client.json(f"{branch.api}/jobs")["jobs"][0]["request"]["kind"] == "rebuild"


@pytest.mark.parametrize(
    ("route", "body", "status", "words"),
    [
        ("POST /jobs", '{"source": "shop"}', 400, "source"),
        ("POST /jobs", '{"sources": ["shpo"]}', 404, "shop"),
        ("POST /jobs", '{"mode": "full"}', 400, "mode"),
        ("POST /jobs", '{"only": "/help"}', 400, "no site"),
        ("POST /jobs", '{"run": "/"}', 400, "run"),
        ("POST /jobs", '{"sources": "\\ud800"}', 400, "JSON"),
        ("POST /jobs", "mode=baseline", 400, "JSON"),
        ("POST /jobs", "[" * 100_000, 400, "body"),
        ("POST /jobs", " " * (2**20 + 1), 413, "max_request_size"),
        ("POST /jobs?force=true", "", 400, "JSON body"),
        ("POST /jobs?wait=soon", "", 400, "seconds"),
        ("POST /pause?source=shop", "", 400, "JSON body"),
        ("POST /rollback", "", 400, "no earlier generation"),
        ("POST /promote", "", 400, "from"),
        ("GET /jobs/7", "", 404, "7"),
        ("GET /why", "", 400, "target="),
        ("DELETE /sources/other", "", 404, "other"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_names_its_fault_and_queues_nothing(branch, route, body, status, words):
    method, path = route.split()
    found, message = refusal(branch.client.request(method, branch.api + path, data=body))
    assert found == status and words in message
    assert branch.client.json(f"{branch.api}/jobs") == {"jobs": []}


def test_a_body_saved_with_a_byte_order_mark_is_read(branch):
    branch.workshop.write(products(1))
    job = branch.client.job(f"{branch.api}/jobs", data='\ufeff{"dry_run": true, "sources": "shop"}\r\n'.encode())
    assert (job["counts"]["added"], branch.found()) == (1, set())
