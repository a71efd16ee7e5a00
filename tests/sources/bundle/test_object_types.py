import re

import pytest

from crawler.workers import Workers
from indexer.model.errors import UsageError
from indexer.model.reading import Skipped
from indexer.model.schema import Field
from tests.needs import ROOT
from tests.sources.bundle.shelf import parts, stylesheet, topic, topics

EXAMPLE = ROOT / "conf/examples/bundle/bundles/pumps-0"
A, B = "pumps:IEXML:A", "pumps:IEXML:B"


def styled(shelf, setting="xslt", *args, **kwargs):
    (shelf.root / f"{setting}.xsl").write_text(stylesheet(*args, **kwargs))
    shelf.table.setdefault("types", {}).setdefault("IEXML", {})[setting] = f"{setting}.xsl"


def test_the_built_in_types_read_their_documented_formats(shelf):
    shelf.table = {"url": "https://example.com/{collection}/{type}/{language}/{id}?f={file}"}
    records = shelf.load(EXAMPLE)
    assert shelf.failures == []
    seal = records["pumps:IEXML:T-100:en"]
    assert seal.body.splitlines() == [
        "Close both valves and let the casing cool.",
        "Fit the new seal",
        "Fit seal SL-4400 and tighten the bolts to 18 Nm.",
    ]
    assert [(s.anchor, seal.body[s.start :][:7]) for s in seal.sections] == [("fit", "Fit the")]
    assert (seal.modified, seal.fields["parts"]) == ("2026-02-20T09:30:00+00:00", "SL-4400")
    assert seal.url == "https://example.com/pumps/IEXML/en/T-100?f=topics/seal.xml"
    assert records["pumps:PDFM:D-3:en"].url.endswith("?f=pdfs/datasheet.pdf")
    assert "Suction lift" in records["pumps:PDFM:D-3:en"].body
    assert records["pumps:PARTSLIST:L-7:en"].body == "GK-2210 Cover gasket\nSL-4400 Shaft seal"
    assert records["pumps:IS:S-1:en"].fields["refers_to"] == ("T-100", "L-7")
    assert records["pumps:GRAPHIC:G-10:en"].title == "Casing, exploded view"
    assert records["PARTS:SL-4400:en"].fields == {"sku": "SL-4400", "replaces": "SL-4100", "collection": ("pumps",)}
    assert [path.name for path in shelf.output.glob("pumps/pumps-0/GRAPHIC/Images/*/*")] == ["casing.svg"]


def test_notes_between_authors_are_not_indexed(shelf):
    text = "Drain the tank.<draft-comment>Ask legal</draft-comment><required-cleanup>Old</required-cleanup>"
    assert shelf.load(shelf.folder("b0", 0, topics("A", text=text)))[A].body == "Drain the tank."


def test_an_edited_stylesheet_transforms_its_type_again(shelf):
    (shelf.root / "base.xsl").write_text(stylesheet("<document><title>One</title></document>"))
    (shelf.root / "own.xsl").write_text(
        stylesheet("", match="x").replace("><xsl:t", '><xsl:import href="base.xsl"/><xsl:t')
    )
    shelf.table = {"types": {"IEXML": {"xslt": "own.xsl"}}}
    assert shelf.load(shelf.folder("b0", 0, topics("A") | parts("P-1")))[A].title == "One"
    (shelf.root / "base.xsl").write_text(stylesheet("<document><title>Two</title></document>"))
    assert (shelf.load()[A].title, shelf.ids()) == ("Two", [A])
    shelf.table = {"types": {"IEXML": {"enabled": False}}}
    assert list(shelf.load()) == ["PARTS:P-1"]


def test_fields_are_typed_and_declared_by_the_stylesheet(shelf):
    styled(
        shelf,
        "xslt",
        '<document><field name="kg" type="float" public="false"><xsl:value-of select="p"/></field></document>',
    )
    records = shelf.load(shelf.folder("b0", 0, topics("A", text="2.5") | topics("B", text="heavy")))
    assert (list(records), records[A].fields["kg"]) == ([A], 2.5)
    assert shelf.failures == ['b0: topics/B.xml line 1: the field "kg": "heavy" is not of the type float']
    shelf.load(shelf.folder("b1", 1, parts("P-1")))
    assert Field("kg", "float") in shelf.live.last.fields


def test_an_object_that_fails_to_transform_keeps_its_record_and_its_old_timestamp(shelf):
    stop = """<xsl:if test="p = 'bad'"><xsl:message terminate="yes">no good</xsl:message></xsl:if>"""
    styled(shelf, "xslt", stop + '<document><body><xsl:value-of select="p"/></body></document>')
    shelf.load(shelf.folder("b0", 0, topics("A", text="first")))
    assert shelf.load(shelf.folder("b1", 1, topics("A", text="bad", day=5)))[A].body == "first"
    assert "no good" in shelf.failures[0]
    assert shelf.load(shelf.folder("b2", 2, topics("A", text="mended", day=5)))[A].body == "mended"


def test_a_type_can_bring_identity_validation_and_exclusion_stylesheets(shelf):
    styled(shelf, "identity_xslt", "<identity id=\"{substring-after(@id, 'x-')}\"/>")
    styled(
        shelf,
        "validation_xslt",
        """<xsl:if test="p = 'draft'"><skip>a draft</skip></xsl:if>
        <xsl:if test="p = ''"><invalid>empty</invalid></xsl:if>""",
    )
    styled(shelf, "exclusion_xslt", '<excludedObjects><object id="{withdrawn}"/></excludedObjects>')
    files = topics("x-A", "x-B") | topics("x-C", text="draft") | topics("x-D", text="")
    assert sorted(shelf.load(shelf.folder("b0", 0, files | parts("B")))) == ["PARTS:B", A, B]
    assert (shelf.ids(Skipped), shelf.failures) == (["pumps:IEXML:C"], ["b0: topics/x-D.xml line 1: empty"])
    own_format = {"excludedObjects.xml": "<list><withdrawn>B</withdrawn></list>"}
    assert sorted(shelf.load(shelf.folder("b1", 1, own_format))) == ["PARTS:B", A]


def test_neither_entities_nor_stylesheets_read_other_files(shelf):
    secret = shelf.root / "secret.xml"
    secret.write_text("<a>private</a>")
    xml = f'<!DOCTYPE topic [<!ENTITY x SYSTEM "{secret.as_uri()}"><!ENTITY eacute "e">]>' + topic(
        "A", "caf&eacute;&x;!"
    )
    assert shelf.load(shelf.folder("b0", 0, {"topics/a.xml": xml}))[A].body == "café !"
    styled(
        shelf,
        "xslt",
        f"""<document><body><xsl:value-of select="document('{secret.as_uri()}')"/></body></document>""",
    )
    assert shelf.load()[A].body == "café !"
    assert "xslt.xsl failed" in shelf.failures[0]


def test_objects_that_share_an_identity_are_reported_with_both_places(shelf):
    records = shelf.load(
        shelf.folder("b0", 0, {"topics/1.xml": topic("A", "old"), "topics/2.xml": topic("A", "new", 2)})
    )
    assert records[A].body == "new"
    assert shelf.failures == ['b0: topics/1.xml line 1: "A" is also at topics/2.xml line 1, which was used']


def test_a_missing_pdf_fails_its_object_and_a_missing_image_is_noted(shelf):
    files = {"pdfs/a.xml": '<pdf id="D" href="a.pdf"/>', "graphics/g.xml": '<graphic id="G" href="g.png"/>'}
    assert list(shelf.load(shelf.folder("b0", 0, files))) == ["pumps:GRAPHIC:G"]
    assert shelf.failures == ["b0: pdfs/a.xml line 1: the bundle has no pdfs/a.pdf"]
    assert "it lacks the image graphics/g.png" in shelf.notes


def test_the_mime_map_says_which_files_are_objects(shelf):
    files = {"notes/a 100%.pdf": (EXAMPLE / "pdfs/datasheet.pdf").read_bytes(), "notes/b.note": "Oil the hinge."}
    shelf.table = {"types": {"NOTES": {"files": "notes/*"}}}
    bundle = shelf.folder("b0", 0, files)
    assert [record.body[:12] for record in shelf.load(bundle).values()] == ["Maximum head"]
    shelf.table["mime_types"] = {".note": "text/plain"}
    assert shelf.load(bundle)["pumps:NOTES:notes/b.note"].body == "Oil the hinge."


def test_the_documented_transformer_is_found_by_entry_point_and_a_crash_fails_one_object(shelf, monkeypatch):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/bundles.md").read_text(), re.DOTALL)[1]
    crash = "\n\ndef risky(element, context):\n    context['id'] == 'C' and __import__('os')._exit(1)\n"
    (shelf.root / "pump_plugin.py").write_text(code + crash + "    return transform(element, context)\n")
    (shelf.root / "pump_plugin-1.dist-info").mkdir()
    (shelf.root / "pump_plugin-1.dist-info/METADATA").write_text("Name: pump_plugin\nVersion: 1\n")
    (shelf.root / "pump_plugin-1.dist-info/entry_points.txt").write_text(
        "[sitedex.transformers]\nown = pump_plugin:risky"
    )
    monkeypatch.syspath_prepend(shelf.root)
    shelf.table = {"types": {"IEXML": {"transformer": "own"}}}
    files = topics("B", "C") | {"topics/A.xml": '<s id="A"><name>Hum</name><cause>Loose foot</cause></s>'}
    with Workers(1) as shelf.workers:
        records = shelf.load(shelf.folder("b0", 0, files))
    assert [(record.title, record.body) for record in records.values()] == [("Hum", "Loose foot")]
    died, raised = shelf.failures
    assert "topics/C.xml" in died and "died" in died and "TypeError" in raised


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"types": {"NEW": {"identity": "@code"}}}, 'needs "files"'),
        ({"types": {"IEXML": {"identity": "@@"}}}, 'XPath "@@"'),
        ({"types": {"IEXML": {"xslt": "missing.xsl"}}}, "missing.xsl: No such file"),
        ({"types": {"IEXML": {"xslt": "bad.xsl"}}}, "bad.xsl is not a usable XSLT"),
        ({"types": {"IEXML": {"transformer": "none"}}}, "sitedex.transformers"),
        ({"url": "/{colection}"}, 'did you mean "collection"'),
    ],
)
def test_a_bad_type_is_explained_before_any_bundle_is_read(shelf, table, complaint):
    (shelf.root / "bad.xsl").write_text(stylesheet("<xsl:value-of/>"))
    shelf.table = table
    with pytest.raises(UsageError, match=complaint):
        shelf.source().preview()
