import re
import tomllib

import pytest

from indexer.settings.config import parse_config
from scripts.reference import pages
from tests.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_references_are_current():
    assert {path.name for path, text in pages().items() if path.read_text() != text} == set(), "run `make docs`"


def test_the_readme_lists_every_page():
    assert {page.name for page in PAGES[1:]} <= set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, fragment in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if fragment:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert fragment in {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_whole_configuration_examples_are_valid(page, tmp_path, monkeypatch):
    for text in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL):
        for name in re.findall(r"\$\{(\w+)\}", text):
            monkeypatch.setenv(name, "https://example.com/" if "URL" in name else f"the-value-of-{name}")
        document = tomllib.loads(text)
        whole = set(document) <= {"server", "cores", "sources"}
        if whole and all("type" in source for source in document.get("sources", {}).values()):
            assert set(parse_config(document, None, tmp_path).sources) == set(document.get("sources", {}))
