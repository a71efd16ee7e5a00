"""Cuts a passage out of a body, the same way for every engine."""

import re
from collections.abc import Callable

from indexer.model.query import Passage
from indexer.model.record import Section

_LONGEST_WORD = 24  # past this, as in Chinese, a cut falls inside the word
_SENTENCE_START = re.compile(r"(?s).*(?:\n|[.!?]\s|[。！？])")
_FIRST_WORD = re.compile(rf"\S{{0,{_LONGEST_WORD}}}\s")
_LAST_WORD = re.compile(r"(?s).*\s")


def cut_passage(read: Callable[[int, int], str], section: Section, end: int, at: int, length: int) -> Passage:
    """Up to `length` characters of the section that ends at `end`, from a little before the offset `at`.

    `read(start, stop)` gives that slice of the body, so that an engine need not load all of it.
    """
    first = max(section.start, 0)
    at = min(max(at, first), end)
    start = max(first, min(at - length // 6, end - length))
    text = read(start, min(end, start + length + 1))
    cut_before, cut_after = start > first, len(text) > length
    if cut_after:
        whole_words = _LAST_WORD.match(text, max(length - _LONGEST_WORD, at - start))
        text = text[: whole_words.end() if whole_words else length]
    if cut_before and (
        lead := _SENTENCE_START.match(text, 0, at - start) or _FIRST_WORD.match(text, 0, at - start)
    ):
        text = text[lead.end() :]
    return Passage(text.strip(), section.anchor, section.heading, cut_before, cut_after)
