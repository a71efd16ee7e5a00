import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.model.errors import Unreadable
from indexer.settings.extract import ExtractSettings
from indexer.text.extract import MEDIA_TYPES, extract
from tests.text.samples import docx, package, paragraph, pdf, pptx, xlsx

WHOLE = {
    ".pdf": pdf([["Warranty terms"]]),
    ".docx": docx(paragraph("Warranty terms")),
    ".pptx": pptx([("", {"body": "Warranty terms"})], [0]),
    ".xlsx": xlsx([("Sheet1", "visible", {"A1": "Warranty terms"})]),
    ".txt": b"Warranty terms",
    ".md": b"Warranty *terms*",
}
BINARY = [".pdf", ".docx", ".pptx", ".xlsx"]


def read(extension, content, encoding="", **limits):
    return extract(content, MEDIA_TYPES[extension], encoding, "http://shop.test/file", ExtractSettings(**limits))


def test_a_pdf_has_a_section_for_each_page_with_text():
    info = "/Title(Kettle manual)/Subject(Care)/Keywords(tea, water)/ModDate(D:20240102030405+01'00')"
    found = read(".pdf", pdf([["Café kettle"], [], ["Remove lime-", "scale weekly"]], info, bookmark="Cleaning"))
    assert found.body == "Café kettle\nRemove limescale weekly"
    assert [(s.anchor, s.heading, s.start) for s in found.sections] == [
        ("page=1", "", 0),
        ("page=3", "Cleaning", 12),
    ]
    assert (found.title, found.modified) == ("Kettle manual", "2024-01-02T02:04:05+00:00")
    assert found.fields == {"description": "Care", "keywords": ("tea", "water")}


@pytest.mark.parametrize("title", ["", "untitled", "Microsoft Word - final2.doc", "brochure_v3.indd", "Document1"])
def test_a_scan_with_a_placeholder_title_has_no_title_or_text(title):
    found = read(".pdf", pdf([[]], f"/Title({title})"))
    assert (found.title, found.body, found.sections) == ("", "", ())


def test_an_encrypted_file_says_so():
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>/ID[<33><33>]"
    for extension, content in [(".pdf", pdf([["x"]], trailer=lock)), (".docx", b"\xd0\xcf\x11\xe0" + bytes(600))]:
        with pytest.raises(Unreadable, match="encrypted"):
            read(extension, content)


def test_a_word_document_joins_runs_and_knows_headings_in_any_language():
    table = f"<w:tbl><w:tr><w:tc>{paragraph('rot')}</w:tc><w:tc>{paragraph('blau')}</w:tc></w:tr></w:tbl>"
    deleted = "<w:p><w:del><w:r><w:delText>geheim</w:delText></w:r></w:del></w:p>"
    box = f"<w:p><mc:Choice>{paragraph('Kasten')}</mc:Choice><mc:Fallback>{paragraph('Kasten')}</mc:Fallback></w:p>"
    found = read(".docx", docx(paragraph("Rück", "gabe", style="berschrift1") + table + deleted + box))
    assert found.body == "Rückgabe\nrot\nblau\nKasten"
    assert (found.title, found.language, [s.heading for s in found.sections]) == ("Rückgabe", "de-DE", ["Rückgabe"])


def test_an_office_file_states_its_title_and_date():
    found = read(".docx", docx(paragraph("x"), "<title>Returns</title><modified>2024-03-01T10:00:00Z</modified>"))
    assert (found.title, found.modified) == ("Returns", "2024-03-01T10:00:00+00:00")


def test_an_office_file_cannot_pull_in_a_local_file(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    prologue = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    assert read(".docx", docx(paragraph("open &e;"), prologue=prologue)).body == "open"


def test_slides_come_in_the_order_shown_without_hidden_ones():
    slides = [
        ("", {"body": "Ships in May", "title": "Dates", "sldNum": "2"}),
        ('show="0"', {"title": "Margins"}),
        ("", {"ctrTitle": "Spring range"}),
    ]
    found = read(".pptx", pptx(slides, [2, 1, 0]))
    assert (found.title, found.body) == ("Spring range", "Spring range\nDates\nShips in May")
    assert [(s.heading, s.start) for s in found.sections] == [("Spring range", 0), ("Dates", 13)]


def test_a_workbook_gives_the_rows_of_its_visible_sheets():
    prices = {"A1": "00123", "C1": 4006381333931, "A2": "Kettle", "B2": 19.9}
    found = read(
        ".xlsx", xlsx([("Prices", "visible", prices), ("Cost", "hidden", {"A1": 7}), ("Empty", "visible", {})])
    )
    assert found.body == "Prices\n00123 | 4006381333931\nKettle | 19.9"


def test_a_stray_far_cell_is_refused_before_the_sheet_is_allocated():
    with pytest.raises(Unreadable, match=r"extract\.max_cells"):
        read(".xlsx", xlsx([("S", "visible", {"A1": 1, "XFD1048576": 2})]))


@pytest.mark.parametrize("extension", [".docx", ".pptx", ".xlsx"])
def test_a_file_that_unpacks_past_the_limit_is_refused(extension):
    with pytest.raises(Unreadable, match=r"extract\.max_inflated"):
        read(extension, package("a.xml", {"a.xml": " " * 100_000}), max_inflated=50_000)


@pytest.mark.parametrize("extension", WHOLE)
def test_text_up_to_the_limit_is_read_and_more_is_refused(extension):
    assert read(extension, WHOLE[extension], max_text=16).body == "Warranty terms"
    with pytest.raises(Unreadable, match=r"extract\.max_text"):
        read(extension, WHOLE[extension], max_text=13)


@pytest.mark.parametrize("extension", BINARY)
def test_a_file_cut_short_or_of_another_kind_is_unreadable(extension):
    others = [WHOLE[other] for other in BINARY if other != extension]
    for content in (b"", WHOLE[extension][:150], b"<html>Please log in</html>", *others):
        with pytest.raises(Unreadable):
            read(extension, content)


@settings(max_examples=300)
@given(st.sampled_from(BINARY), st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), max_size=3))
def test_damage_raises_nothing_but_unreadable(extension, damage):
    content = bytearray(WHOLE[extension])
    for place, byte in damage:
        content[int(place * len(content))] = byte
    try:
        found = read(extension, bytes(content))
    except Unreadable:
        assert damage
    else:
        assert damage or found.body == "Warranty terms"


@pytest.mark.parametrize(
    ("saved", "stated"), [("utf-8", ""), ("utf-8-sig", ""), ("utf-16", ""), ("cp1252", "latin1")]
)
def test_plain_text_is_the_same_however_it_was_saved(saved, stated):
    content = "Größe  und Maße\r\n\r\n<b> \x1b[32mkostet 5 €\r\n".encode(saved)
    assert read(".txt", content, stated).body == "Größe und Maße\n<b> kostet 5 €"


def test_markdown_gives_its_front_matter_tables_and_code():
    text = '---\r\ntitle: "Set up"\r\nlang: en\r\ntags: [a, b]\r\n---\r\n'
    text += "## Install\n|x|y|\n|-|-|\n|1|2|\n\n    pip <it>\n"
    found = read(".md", text.encode("utf-8-sig"))
    assert (found.title, found.language, found.fields) == ("Set up", "en", {"keywords": ("a", "b")})
    assert found.body == "Install\nx\ny\n1\n2\npip <it>"


def test_the_extension_decides_when_the_server_does_not_know():
    plain = ExtractSettings()
    assert extract(WHOLE[".pdf"], "application/octet-stream", "", "http://a.test/x.PDF?v=1", plain).sections
    assert extract(b"# Returns", "text/plain", "", "http://a.test/x.md", plain).title == "Returns"
    with pytest.raises(Unreadable, match="image/png"):
        extract(b"", "image/png", "", "http://a.test/x.png", plain)
