"""Turns the bytes of an HTML page into text and into a tree."""

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode


def decode(content: bytes, encoding: str = "") -> str:
    """In a browser's order: the byte order mark, the header's `encoding`, then the page's own declaration."""
    return html_to_unicode(f"text/html; charset={encoding}" if encoding else None, content)[1]


def parse(content: bytes, encoding: str = "") -> LexborHTMLParser:
    return LexborHTMLParser(decode(content, encoding))
