import pytest

from indexer.model.reading import Failed
from tests.sources.cms.town import document


@pytest.fixture
def related(town):
    town.table["relation_types"] = ["INCLUDES"]
    town.add(30, 31)
    town.server.replies[30] = document("<doc_body>Desk</doc_body>", depends_on=[77, 99])
    town.discover()
    return town


@pytest.mark.parametrize("job", [lambda town: town.discover(), lambda town: town.notice(77)])
@pytest.mark.parametrize(
    "change",
    [
        lambda town: town.edit(77),
        lambda town: town.sql("UPDATE Contents SET Status = 'expired' WHERE Nr = 77"),
        lambda town: town.sql("DELETE FROM Contents WHERE Nr = 77"),
    ],
)
def test_changing_an_item_reindexes_exactly_those_that_depend_on_it(related, change, job):
    change(related)
    records = job(related)
    assert (related.rendered, related.ids()) == ([10, 11, 30], ["WWW:10", "WWW:11", "WWW:30"])
    assert (records["WWW:10"].dependencies, records["WWW:30"].dependencies) == (("77",), ("77", "99"))
    related.discover()
    assert related.rendered == []


def test_a_notice_counts_though_no_date_changed_even_in_a_discovery(related):
    related.notice(77)
    assert related.rendered == [10, 11, 30]
    related.discover(dirty=("77",))
    assert related.rendered == [10, 11, 30]


def test_a_notice_reads_nothing_else_and_hides_nothing_from_discovery(related):
    related.edit(77)
    related.edit(20)
    related.notice(10)
    assert related.rendered == [10]
    related.discover()
    assert related.rendered == [10, 11, 20, 30]


def test_dependencies_follow_the_latest_relations_and_replies(related):
    related.sql("DELETE FROM Relations WHERE FromNr = 10; INSERT INTO Relations VALUES (31, 77, 'INCLUDES')")
    related.discover()
    assert related.rendered == [10, 31]
    related.server.replies[30] = document("<doc_body>Desk</doc_body>", depends_on=[20])
    related.notice(30)
    for edited, rendered in ((77, [11, 31]), (20, [20, 30])):
        related.edit(edited)
        related.discover()
        assert related.rendered == rendered


def test_an_item_that_did_not_exist_yet_is_watched_too(related):
    related.add(99)
    related.discover()
    assert related.rendered == [30, 99]


@pytest.mark.parametrize(
    ("depth", "rendered"), [(1, [10, 11, 30]), (2, [10, 11, 30, 31]), (9, [10, 11, 20, 30, 31])]
)
def test_a_change_spreads_as_far_as_is_set_and_ends_in_a_cycle(related, depth, rendered):
    related.sql("INSERT INTO Relations VALUES (31, 30, 'INCLUDES'), (20, 31, 'INCLUDES'), (77, 20, 'INCLUDES')")
    related.table["dependency_depth"] = depth
    related.discover()
    for job in (related.discover, lambda: related.notice(77)):
        related.edit(77)
        job()
        assert related.rendered == rendered


def test_a_dependant_that_fails_is_tried_again_after_its_dependency_has_settled(related):
    related.edit(77)
    related.server.replies[10] = 500, "text/html", ""
    related.discover()
    assert related.ids(Failed) == ["WWW:10"]
    del related.server.replies[10]
    related.discover()
    assert related.rendered == [10]
