from xml.etree import ElementTree

import pysolr
import pytest

from tests.web.serving import SEARCH_TOKEN, refusal
from tests.web.stock import FOR_ALL, MARKUP


@pytest.fixture
def solr(visitor):
    client = pysolr.Solr(f"{visitor.url}/solr/main", timeout=60)
    with client.get_session() as session:
        session.trust_env = False
        yield client


def ids(results):
    return [doc["id"] for doc in results]


def test_pysolr_searches_sorts_and_pages(solr):
    results = solr.search("*:*", sort="price desc", start=1, rows=2, fl="id,price")
    assert (results.hits, results.docs) == (4, [{"id": "shirt", "price": 45}, {"id": "lamp", "price": 30}])
    assert ids(solr.search("desk")) == ["desk", "lamp"]
    assert ids(solr.search('"linen shirt" OR (brand:Acme AND NOT oak)', sort="price asc")) == ["lamp", "shirt"]
    assert solr.search("brass", fl="id score").docs[0]["score"] > 0


def test_pysolr_filters(solr):
    assert ids(solr.search("*:*", fq=["brand:Acme", "price:[10 TO 50]"])) == ["lamp"]
    assert ids(solr.search("*:*", fq="color:Red")) == ["shirt"]


def test_pysolr_reads_facets(solr):
    options = {"facet.field": ["brand", "color"], "facet.mincount": 1, "facet.limit": 2}
    counted = solr.search("*:*", facet="on", **options).facets["facet_fields"]
    assert counted == {"brand": ["Acme", 2, "A&B", 1], "color": ["Blue", 1, "Red", 1]}


def test_pysolr_reads_highlights(solr):
    marked = solr.search("brass", hl="true", **{"hl.fl": "title"}).highlighting
    assert marked == {"lamp": {"title": ["<em>Brass</em> lamp"]}}


def test_pysolr_posts_a_long_query(solr):
    assert ids(solr.search("oak", fq=["brand:Acme" + " " * 600] * 2)) == ["desk"]


@pytest.mark.parametrize(
    ("q", "options", "words"),
    [("lamp~2", {}, "~"), ("nosuch:1", {}, "nosuch"), ("lamp", {"group": "true"}, "group"), ("(lamp", {}, r"\(")],
)
def test_pysolr_raises_an_error_that_names_what_is_unsupported(solr, q, options, words):
    with pytest.raises(pysolr.SolrError, match=rf"HTTP 400\): \[Reason: .*{words}"):
        solr.search(q, **options)


def test_pysolr_pings_and_logs_in(solr):
    assert '"status":"OK"' in solr.ping()
    solr.auth = ("shop", SEARCH_TOKEN)
    assert set(ids(solr.search("*:*"))) == FOR_ALL | {"rota"}


def test_pysolr_is_told_that_documents_cannot_be_sent(solr):
    with pytest.raises(pysolr.SolrError, match=r"HTTP 404\): \[Reason: there is no such route"):
        solr.add([{"id": "x"}])


def test_xml_has_solrs_elements_and_keeps_text_as_text(visitor):
    form = {"q": "mice", "wt": "xml", "facet": "true", "facet.field": "brand", "facet.mincount": 1}
    root = ElementTree.fromstring(visitor.post("/solr/main/select/", data=form).content)
    assert root.find("result").get("numFound") == "1"
    assert MARKUP in root.findtext("result/doc/str[@name='body']")
    assert root.findtext("lst[@name='facet_counts']/lst/lst[@name='brand']/int[@name='A&B']") == "1"


def test_an_error_comes_in_the_format_that_was_asked_for(visitor):
    reply = visitor.post("/solr/main/select", data={"rows": "<x>", "wt": "xml"})
    assert reply.status_code == 400
    assert "<x>" in ElementTree.fromstring(reply.content).findtext("lst[@name='error']/str[@name='msg']")
    assert "wt=javabin" in visitor.get("/solr/main/select?wt=javabin").json()["error"]["msg"]
    assert refusal(visitor.post("/solr/main/select", json={"query": "lamp"}))[0] == 415


def test_ping_answers_a_load_balancer_for_a_core_that_exists(visitor):
    assert [visitor.head(f"/solr/{core}/admin/ping").status_code for core in ("main", "other")] == [200, 404]
    assert visitor.get("/solr/main/admin/ping?action=disable").status_code == 400
