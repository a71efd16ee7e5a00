import pytest

from indexer.model.errors import SourceError, UsageError
from indexer.model.reading import Gone, Unchanged

QUERY = """
SELECT Nr, {channel.nr} AS Channel, ActivationDate, ContentType FROM Contents -- the editors' choice
WHERE Status = 'active' AND '{channel.code}' = 'WWW' AND Title NOT LIKE '%a :b%' AND Nr <> 20;
"""


def by_query(town):
    town.table |= {"query": QUERY, "channels": {"WWW": {"nr": 7}, "APP": {"nr": 8}}}


def by_folders(town):
    town.table["folders"] = ["services"]


@pytest.mark.parametrize("mode", [by_folders, by_query])
@pytest.mark.parametrize("job", [lambda town: town.discover(), lambda town: town.notice(10, 11, 12, 20, 77, 404)])
def test_new_modified_and_removed_items_are_found(town, mode, job):
    mode(town)
    assert sorted(town.discover()) == ["WWW:10", "WWW:11"]
    town.discover()
    assert (town.rendered, town.ids(Unchanged)) == ([], ["WWW:10", "WWW:11"])

    town.add(12, parent=11)
    town.edit(10, "Title = 'Passports'")
    town.sql("UPDATE Contents SET Status = 'expired' WHERE Nr = 11")
    records = job(town)
    assert (sorted(records), town.rendered, records["WWW:10"].title) == (
        ["WWW:10", "WWW:12"],
        [10, 12],
        "Passports",
    )
    assert (town.discover(), town.rendered) == (records, [])
    assert town.discover(baseline=True) == records


def test_a_folder_is_indexed_with_all_below_it_even_in_a_cycle(town):
    town.sql("UPDATE Contents SET Parent = 20 WHERE Nr = 2")
    town.table |= {"folders": [2], "content_types": []}
    assert {id: record.type for id, record in town.discover().items()} == {"WWW:2": "FLD", "WWW:20": "NWS"}
    town.sql("UPDATE Contents SET Parent = 3 WHERE Nr = 20")
    assert (list(town.notice(20)), town.ids(Gone)) == (["WWW:2"], ["WWW:20"])


def test_an_item_has_a_record_in_each_channel_where_it_is_live(town):
    town.sql("CREATE VIEW vwActive_APP AS SELECT Nr FROM Contents WHERE Nr = 10")
    town.table |= {
        "channels": {"WWW": {}, "APP": {"language": "nl", "default_document": "app.net"}},
        "content_types": 2,
    }
    records = town.discover()
    assert sorted(records) == ["APP:10", "WWW:10", "WWW:11"]
    assert (records["APP:10"].language, records["APP:10"].url) == ("nl", f"{town.server.url}/app.net?id=10")
    town.notice(10)
    assert town.ids() == ["APP:10", "WWW:10"]


def test_a_query_alone_can_name_the_channels(town):
    town.table |= {
        "channels": [],
        "query": "SELECT Nr, Department AS Channel, ActivationDate, ContentType"
        " FROM vwActive_WWW WHERE Parent IN (1, 2)",
    }
    assert sorted(town.discover()) == ["Civil affairs:10", "Traffic:11", "Traffic:20"]
    town.sql("DELETE FROM Contents WHERE Nr = 20")
    assert sorted(town.notice(20)) == ["Civil affairs:10", "Traffic:11"]


def test_any_schema_fits_with_quoted_names_and_keys_that_are_not_numbers(town):
    kind = "TEXT" if town.database.startswith("sqlite") else "UUID"
    key = "6f1c1f0e-8a51-4c0b-9d55-3f0a2b7c9e11"
    town.sql(
        f'CREATE TABLE "BlogPosts" ("Key" {kind}, "order" TEXT, "Changed" INTEGER, html TEXT);'
        f"""INSERT INTO "BlogPosts" VALUES ('{key}', 'Hello', 1767225600, '<p>First post</p>')"""
    )
    lacking = dict.fromkeys(["view", "code", "parent", "content_type", "description", "author", "created"], "")
    schema = {
        "table": "blogposts",
        "nr": "key",
        "title": "ORDER",
        "activated": "changed",
        "body": "HTML",
        **lacking,
    }
    town.table |= {"schema": schema, "body": "column", "content_types": [], "url": "/p/{item.nr}"}
    record = town.discover()[f"WWW:{key}"]
    assert (record.title, record.body, record.modified) == ("Hello", "First post", "2026-01-01T00:00:00+00:00")
    town.sql("""UPDATE "BlogPosts" SET html = 'Edited'""")
    assert town.notice(key, "nonsense")[f"WWW:{key}"].body == "Edited"


def test_a_notice_may_hold_anything(town):
    records = town.discover()
    assert (town.notice("010", "1; DROP TABLE Contents", 2**40, 10**30, ""), town.rendered) == (records, [10])


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"folders": ["SERVISES"]}, 'no folder with the number or code "SERVISES"'),
        ({"content_types": ["NEWS"]}, 'no content type "news"; did you mean "nws"'),
        ({"channels": ["WEB"]}, 'vwActive_WEB.*did you mean "vwactive_www"'),
        ({"schema": {"author": "Writer"}}, 'Contents has no column "Writer"'),
        ({"query": "SELECT Nr FROM Contents"}, 'the discovery query has no column "Channel"'),
        ({"query": "SELEKT"}, "the discovery query failed"),
    ],
)
def test_a_wrong_name_fails_the_source_instead_of_emptying_it(town, table, complaint):
    town.table |= table
    with pytest.raises(SourceError, match=complaint):
        town.discover()


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"channels": []}, "name the channels"),
        ({"base_url": ""}, 'rendering needs "base_url"'),
        ({"folders": [1], "query": "SELECT 1"}, "not both"),
        ({"body": "custom_url"}, '"body_url" go together'),
        ({"body_url": "/r?id={item.number}"}, 'did you mean "item.nr"'),
        ({"body_url": "/r?c={channel.nr}"}, "give channels.WWW.nr"),
        ({"body_query": "SELECT 1 WHERE Code LIKE '{item.code}%'"}, "bound parameter"),
        ({"fields": {"title": {}}}, "built in"),
    ],
)
def test_settings_that_cannot_work_are_refused(lite_town, table, complaint):
    lite_town.table |= table
    with pytest.raises(UsageError, match=complaint):
        lite_town.source()


def test_why_an_item_is_not_indexed_is_explained(lite_town):
    lite_town.discover()
    assert "is live in the CMS" in lite_town.explain("WWW:10")
    assert "No channel's view holds item 21" in lite_town.explain("21")
    assert "outside `folders` or `content_types`" in lite_town.explain("WWW:77")
    assert "Contents has no item 5" in lite_town.explain("WWW:5")
    assert lite_town.explain("https://example.com/a") == ""
