import pytest

from tests.web.serving import refusal
from tests.workshop import page

START = "/search/admin/resources/crawler"


@pytest.fixture
def droid(branch, small_site):
    small_site.pages = {f"/{store}/": page(f"Store {store}", "Opening hours and more.") for store in (10, 20)}
    (branch.workshop.directory / "droidConfig.xml").write_text(
        f"<DroidConfiguration><initialLocations><location>{small_site.url}${{storeId}}/</location>"
        "</initialLocations></DroidConfiguration>"
    )
    return '[sources.content]\ntype = "site"\ndroid_config = "droidConfig.xml"\n'


def test_the_callers_values_fill_the_crawlers_variables(branch, droid, small_site):
    branch.configure(droid)
    (job,) = branch.client.json(START, action="start", langId=-1, storeId=20, catalogId="", wait=100)["jobs"]
    assert (job["state"], job["trigger"], branch.found()) == ("published", "websphere", {f"{small_site.url}20/"})


def test_a_store_starts_only_the_sources_that_are_set_up_for_it(branch, droid, small_site):
    stores = (droid.replace("content", f"s{n}") + f'droid_variables = {{ storeId = "{n}" }}\n' for n in (10, 20))
    branch.configure("".join(stores))
    (job,) = branch.client.json(START, action="start", storeId=10, wait=100)["jobs"]
    assert (job["request"]["sources"], branch.found()) == (["s10"], {f"{small_site.url}10/"})
    assert refusal(branch.client.get(f"{START}?action=start&storeId=30"))[0] == 404


@pytest.mark.parametrize(
    "query", ["action=stop", "storeId=10", "action=start&storeId=../20", "action=start&langId=${x}"]
)
def test_other_actions_and_values_that_could_change_an_address_are_refused(branch, droid, query):
    branch.configure(droid)
    assert refusal(branch.client.get(f"{START}?{query}"))[0] == 400
