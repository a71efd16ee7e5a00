import shutil

import pytest

from tests.crawler.server import page
from tests.needs import ROOT
from tests.sources.indexed import Indexed

PUBLIC = "https://shop.example/help/"


@pytest.fixture
def build(source):
    source.configure(start=None, path="public", base_url=PUBLIC.rstrip("/"))

    def write(files):
        for name, text in files.items():
            file = source.directory / "public" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        return source.directory / "public"

    return write


def test_every_page_is_read_under_its_public_address(source, build):
    root = build(
        {
            "index.html": page("Home", "terms.txt"),
            "guide/index.html": page("Guide"),
            "a b#é.html": page("Unlinked"),
            "terms.txt": "Terms",
            "_sources/index.txt": "The home page's source",
            "404.html": page("Lost"),
            "draft.html": page("Draft", head="<meta name=robots content=noindex>"),
            ".git/a.html": page("Hidden"),
            "../private.html": page("Private"),
            "style.css": "p {}",
        }
    )
    (root / "leak.html").symlink_to(root.parent / "private.html")
    (root / "loop").symlink_to(root)
    source.run()
    assert source.ids == {PUBLIC + path for path in ("", "guide/", "a%20b%23%C3%A9.html", "terms.txt")}
    answers = {
        "guide/index.html": "It is read from",
        "404.html": "error page",
        "draft.html": "noindex",
        "leak.html": "outside",
        "_sources/index.txt": "no page links to it",
        "style.css": "not a page or a file of a kind",
        "new.html": "has no such page",
    }
    for path, part in answers.items():
        assert part in source.why(PUBLIC + path)


def test_only_touches_just_its_pages_and_a_full_job_the_rest(source, build):
    root = build({f"{name}.html": page(name) for name in ("index", "docs/a", "docs/b", "news", "old")})
    source.run()
    source.run("unchanged")
    build({"docs/a.html": page("Awls"), "docs/c.html": page("Chisels"), "news.html": page("Nails")})
    for name in ("docs/b.html", "old.html"):
        (root / name).unlink()
    counts = source.run(only=(PUBLIC + "docs/",)).counts
    assert (counts.added, counts.changed, counts.removed) == (1, 1, 1)
    assert not source.found("nails") and PUBLIC + "old.html" in source.ids
    counts = source.run().counts
    assert (counts.added, counts.changed, counts.removed) == (0, 1, 1)


def test_an_empty_or_missing_build_fails_and_removes_nothing(source, build):
    root = build({"index.html": page("Home")})
    source.run()
    for remove in ((root / "index.html").unlink, root.rmdir):
        remove()
        assert "has the site been built?" in source.run("failed").error
    assert source.ids == {PUBLIC}


def test_a_page_past_the_size_limit_fails_alone(source, build):
    build({"index.html": page("Home"), "big.html": page("Big", text="word " * 500)})
    source.configure(start=None, path="public", max_page_size="1 KB")
    assert "max_page_size" in source.run().sources[0].failures[0]
    assert source.ids == {"/"}


def test_the_example_works(tmp_path, workers):
    example = Indexed(shutil.copytree(ROOT / "conf/examples/site", tmp_path / "site") / "sitedex.toml", workers)
    assert example.run().counts.added == 4
    assert example.found("refund") == ["https://example.com/help/returns.html"]
    assert example.found(filters=("language:de",)) == ["https://example.com/help/de/"]
