import pytest

from indexer.web.pages.rendering import safe_url


@pytest.mark.parametrize("url", ["https://example.com/a?b#c", "HTTP://example.com", "/help", "//example.com/a.png"])
def test_web_addresses_and_paths_are_kept(url):
    assert safe_url(url) == url


@pytest.mark.parametrize(
    "url",
    ["javascript:x", " JaVaScRiPt:x", "java\tscript:x", "\x01javascript:x", "data:text/html,x", "http://[", 7],
)
def test_what_a_browser_would_run_or_cannot_read_is_dropped(url):
    assert safe_url(url) == ""
