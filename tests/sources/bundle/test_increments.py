import shutil
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from indexer.model.errors import SourceError
from indexer.model.reading import Failed, Gone, Unchanged
from indexer.sources.protocol import Reading
from tests.sources.bundle.shelf import Shelf, excluding, parts, topic, topics

A, B, C = (f"pumps:IEXML:{name}" for name in "ABC")


def sources_list(path):
    return {one.get("id"): (one.get("action"), [c.text for c in one]) for one in etree.parse(path).getroot()}


def test_a_full_bundle_an_increment_the_same_again_and_exclusions(shelf):
    records = shelf.load(shelf.folder("b0", 0, topics("A", "B") | parts("P-1", "P-2")))
    assert sorted(records) == ["PARTS:P-1", "PARTS:P-2", A, B]
    assert shelf.listed("pumps/b0/IEXML/Update") == ["A", "B"]
    assert shelf.listed("PARTS/Update") == ["P-1", "P-2"]
    loaded_as = sorted(path.name for path in (shelf.output / "pumps/b0/IEXML/Update").iterdir())
    listing = etree.parse(shelf.output / "pumps/b0/IEXML/UpdateHierarchy/UpdateHierarchy.xml")
    assert listing.xpath("//file/@name") == loaded_as
    assert sources_list(shelf.output / "pumps/b0/SourcesList.xml") == dict.fromkeys(records, ("update", ["pumps"]))

    listed = etree.parse(shelf.output / "pumps/b0/SourcesList.xml").xpath("//@file")
    assert [(shelf.output / "pumps/b0" / file).is_file() for file in listed] == [True] * 4

    increment = shelf.zip("b1.zip", 1, topics("A", text="Flush it.", day=2) | topics("B", "C"))
    records = shelf.load(increment)
    assert (shelf.ids(), shelf.ids(Unchanged), records[A].body) == ([A, C], [B], "Flush it.")
    assert shelf.listed("pumps/b1/IEXML/Update") == ["A", "C"]
    assert "b1.zip: IEXML 1 not newer, 2 transformed" in shelf.notes

    tree, state = shelf.tree(), shelf.live.last.state
    assert shelf.load(increment) == records
    assert (shelf.ids(), shelf.ids(Unchanged)) == ([], [A, B, C])
    assert (shelf.tree(), shelf.live.last.state) == (tree, state)

    records = shelf.load(shelf.folder("b2", 2, excluding("B", "P-2", "never-there")))
    assert sorted(records) == ["PARTS:P-1", A, C]
    assert [path.name for path in (shelf.output / "pumps/b2/IEXML/Deleted").iterdir()] == [loaded_as[1]]
    assert (shelf.listed("PARTS/Update"), shelf.listed("PARTS/Deleted")) == (["P-1"], ["P-2"])
    assert sources_list(shelf.output / "pumps/b2/SourcesList.xml")[B] == ("delete", [])
    assert shelf.source().explain("B") == [f"{B} was taken out of pumps (IS) by increment 2."]


def test_a_shared_object_stays_until_its_last_collection_drops_it(shelf):
    shelf.load(shelf.folder("p0", 0, parts("P-1", name="Newer", day=5) | topics("A")))
    records = shelf.load(shelf.folder("f0", 0, parts("P-1", name="Older") | topics("A"), collection="fans"))
    assert sorted(records) == ["PARTS:P-1", "fans:IEXML:A", A]
    assert (records["PARTS:P-1"].title, records["PARTS:P-1"].fields["collection"]) == ("Newer", ("fans", "pumps"))
    assert sources_list(shelf.output / "PARTS/TransformCollectionList.xml") == {
        "PARTS:P-1": (None, ["fans", "pumps"])
    }

    records = shelf.load(shelf.folder("p1", 1, excluding("P-1")))
    assert (records["PARTS:P-1"].fields["collection"], shelf.listed("PARTS/Deleted")) == (("fans",), [])
    assert "PARTS:P-1" not in shelf.load(shelf.folder("f1", 1, excluding("P-1"), collection="fans"))
    assert (shelf.listed("PARTS/Update"), shelf.listed("PARTS/Deleted")) == ([], ["P-1"])


@pytest.mark.parametrize(
    ("increment", "day", "reason"),
    [
        (3, 20, "it is increment 3 of pumps .*expected increment 2"),
        (1, 20, "it is increment 1 of pumps .*expected increment 2"),
        (2, 2, "from before the last full bundle.*expected increment 2"),
        (0, 2, "older than what is loaded; expected increment 2"),
    ],
)
def test_a_bundle_out_of_order_is_refused_with_the_expected_number(shelf, increment, day, reason):
    shelf.load(shelf.folder("b0", 0, topics("A"), day=10), shelf.folder("b1", 1, topics("B"), day=11))
    tree = shelf.tree()
    with pytest.raises(SourceError, match=reason):
        shelf.load(shelf.folder("late", increment, topics("C"), day=day))
    assert shelf.tree() == tree


def test_an_increment_needs_a_full_bundle_first(shelf):
    with pytest.raises(SourceError, match="expected increment 0"):
        shelf.load(shelf.folder("b1", 1, topics("A")))


def test_force_loads_an_older_full_bundle_and_its_increments_follow(shelf):
    shelf.load(shelf.folder("new", 0, topics("A"), day=10))
    assert list(shelf.load(shelf.folder("old", 0, topics("B"), day=2), force=True)) == [B]
    assert sorted(shelf.load(shelf.folder("next", 1, topics("C"), day=3))) == [B, C]


def test_a_full_bundle_replaces_only_its_own_collection_and_category(shelf):
    shelf.load(
        first := shelf.folder("b0", 0, topics("A", "B")),
        shelf.folder("bom", 0, parts("P-1") | topics("C"), category="BOM"),
        shelf.folder("fans", 0, topics("B"), collection="fans"),
    )
    assert "no type of the category BOM reads topics/C.xml" in shelf.notes
    records = shelf.load(shelf.folder("again", 0, topics("A"), day=9))
    assert sorted(records) == ["PARTS:P-1", "fans:IEXML:B", A]
    assert shelf.live.of(Gone) == [Gone(B, "the full bundle again no longer holds it")]
    assert shelf.load(first) == records


def test_reading_old_bundles_again_undoes_no_later_one(shelf):
    bundles = [
        shelf.folder("b0", 0, topics("A", "B")),
        shelf.folder("b1", 1, excluding("A", "B") | topics("C")),
        shelf.folder("b2", 2, topics("A")),
    ]
    records, state = shelf.load(*reversed(bundles)), shelf.live.last.state
    assert sorted(records) == [A, C]
    for bundle in bundles:
        assert (shelf.load(bundle), shelf.live.last.state) == (records, state)


def test_changed_content_needs_a_newer_timestamp_unless_it_has_none(shelf):
    undated = '<topic id="B"><p>{}</p></topic>'.format
    shelf.load(shelf.folder("b0", 0, topics("A", text="old") | {"topics/b.xml": undated("old")}))
    records = shelf.load(shelf.folder("b1", 1, topics("A", text="new") | {"topics/b.xml": undated("new")}))
    assert (records[A].body, records[B].body) == ("old", "new")
    assert "the content differs but the timestamp does not" in shelf.notes


def test_each_language_is_an_object_of_its_own(shelf):
    files = {f"topics/{tag}.xml": topic("A", extra=f'xml:lang="{tag}"') for tag in ("en", "de", "pt_br")}
    assert {r.language for r in shelf.load(shelf.folder("b0", 0, files)).values()} == {"en", "de", "pt-BR"}
    german = {"excludedObjects.xml": '<excludedObjects><object id="A" language="DE"/></excludedObjects>'}
    assert sorted(shelf.load(shelf.folder("b1", 1, german))) == [f"{A}:en", f"{A}:pt-BR"]
    assert shelf.load(shelf.folder("b2", 2, excluding("A"))) == {}


def test_a_job_that_does_not_publish_advances_nothing(shelf):
    shelf.load(shelf.folder("b0", 0, parts("P-1")))
    source = shelf.source(shelf.folder("b1", 1, parts("P-1", "P-2", name="Unpublished", day=2)))
    source.prepare(Reading(workers=shelf.workers))
    with pytest.raises(SourceError, match="expected increment 1"):
        shelf.load(shelf.folder("b2", 2, topics("A")))
    assert shelf.load(shelf.folder("other", 1, topics("A")))["PARTS:P-1"].title == "Gasket"
    assert shelf.listed("PARTS/Update") == ["P-1"]
    assert not any(b"Unpublished" in content for content in shelf.tree().values())


def test_malformed_xml_is_reported_with_file_and_line_and_removes_nothing(shelf):
    records = shelf.load(shelf.folder("b0", 0, topics("A", "B") | parts("P-1", "P-2")))
    broken = {"topics/B.xml": '<topic id="B">\n\n<p></topic>', "referencedParts.xml": "<parts>\n<part"}
    assert shelf.load(shelf.folder("full", 0, topics("A") | broken, day=5)) == records
    assert shelf.ids(Failed) == ["", B]
    assert sorted(failure.partition(": not well")[0] for failure in shelf.failures) == [
        "full: referencedParts.xml line 2",
        "full: topics/B.xml line 3",
    ]
    mended = shelf.load(shelf.folder("full", 0, topics("B", text="Mended.", day=3) | parts("P-1"), day=5))
    assert (sorted(mended), mended[B].body) == (["PARTS:P-1", A, B], "Mended.")


def test_an_unreadable_file_under_a_new_name_may_be_any_object(shelf):
    records = shelf.load(shelf.folder("b0", 0, topics("A", "B")))
    assert shelf.load(shelf.folder("full", 0, topics("A") | {"topics/renamed.xml": "<topic"}, day=5)) == records


def test_a_baseline_needs_no_old_bundle_even_after_pruning(shelf):
    bundles = shelf.folder("b0", 0, topics("A", "B") | parts("P-1")), shelf.folder("b1", 1, topics("A", day=3))
    records = shelf.load(*bundles)
    for bundle in bundles:
        shutil.rmtree(bundle)
    shelf.source().prune(time.time() + 60)
    assert not (shelf.output / "pumps/b0").exists()
    assert shelf.load(baseline=True) == records
    assert shelf.ids() == sorted(records)


def test_pruning_keeps_what_a_rollback_can_reach_and_no_more(shelf):
    shelf.load(shelf.folder("b0", 0, topics("A", text="First.")))
    earlier = dict(shelf.live.packed), shelf.live.last
    shelf.load(shelf.folder("b1", 1, topics("A", text="Second.", day=2)))
    later = shelf.live.packed, shelf.live.last
    for before, transformed in ((time.time() - 60, [A]), (time.time() + 60, [])):
        shelf.live.packed, shelf.live.last = later
        shelf.source().prune(before)
        shelf.live.packed, shelf.live.last = dict(earlier[0]), earlier[1]
        assert (shelf.load(baseline=True)[A].body, shelf.ids()) == ("First.", transformed)


CHANGES = st.tuples(
    st.sampled_from(["pumps", "fans"]),
    st.booleans(),
    st.sets(st.sampled_from("ABC")),
    st.sets(st.sampled_from("ABC")),
)


@settings(max_examples=12)
@given(st.lists(CHANGES, min_size=2, max_size=6))
def test_any_history_leaves_what_its_bundles_say_and_what_a_baseline_gives(tmp_path_factory, workers, history):
    shelf, held, increments, bundles = Shelf(tmp_path_factory.mktemp("history"), workers), {}, {}, []
    for day, (name, full, added, excluded) in enumerate(history, 1):
        increments[name] = 0 if full or name not in increments else increments[name] + 1
        held[name] = (added | (held[name] if increments[name] else set())) - excluded
        files = topics(*added, day=day) | parts(*sorted(added), day=day) | excluding(*excluded)
        bundles.append(shelf.folder(f"b{day}", increments[name], files, collection=name, day=day))
        records = shelf.load(bundles[-1])
    expected = {f"{name}:IEXML:{id}": (name,) for name, ids in held.items() for id in ids}
    expected |= {
        f"PARTS:{id}": tuple(sorted(n for n in held if id in held[n])) for ids in held.values() for id in ids
    }
    assert {id: record.fields["collection"] for id, record in records.items()} == expected
    assert shelf.load(baseline=True) == records
    assert shelf.load(*bundles) == records
    assert Shelf(tmp_path_factory.mktemp("at-once"), workers).load(*bundles) == records
