from tests.web.serving import MAIN
from tests.web.stock import without_jobs

ALLOWED = "Access-Control-Allow-Origin"
SHOP = {"Origin": "https://shop.example.com"}


def test_any_page_may_search_and_read_the_errors_by_default(visitor):
    for path in (f"{MAIN}/search", f"{MAIN}/search?limit=x", f"{MAIN}/suggest", "/solr/main/select"):
        reply = visitor.get(path, headers=SHOP)
        assert reply.headers[ALLOWED] == "*" and "Access-Control-Allow-Credentials" not in reply.headers


def test_a_preflight_admits_the_search_token(visitor):
    reply = visitor.options(f"{MAIN}/search", headers=SHOP)
    assert (reply.status_code, reply.headers[ALLOWED]) == (204, "*")
    assert "Authorization" in reply.headers["Access-Control-Allow-Headers"]


def test_operations_are_never_shared(owner):
    assert ALLOWED not in owner.get(f"{MAIN}/status").headers
    assert ALLOWED not in owner.options(f"{MAIN}/jobs", headers=SHOP).headers


def test_a_list_of_origins_admits_those_alone_however_they_are_written(stocked):
    with without_jobs(stocked.config, {"cors_origins": ("https://Shop.example.com:443/",)}) as client:
        headers = client.get(f"{MAIN}/search", headers=SHOP).headers
        assert (headers[ALLOWED], headers["Vary"]) == (SHOP["Origin"], "Origin")
        for other in ("http://shop.example.com", "https://shop.example.com.example.org", "null"):
            assert ALLOWED not in client.get(f"{MAIN}/search", headers={"Origin": other}).headers
