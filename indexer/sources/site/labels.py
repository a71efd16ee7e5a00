"""Chooses the link text that names a file."""

import re
from collections.abc import Iterable

from indexer.sources.site.state import Fact

_SAYS_NOTHING = re.compile(
    r"(?i)(?:\W|\d|\b(?:click|here|download|view|open|read|more|now|this|the|file|link|document|as|pdf|docx|xlsx|pptx"
    r"|[km]i?b)\b)*"
)


def best_labels(facts: Iterable[Fact]) -> dict[str, str]:
    """For each linked file the longest text that says something, or "" if none does."""
    best: dict[str, str] = {}
    for fact in facts:
        for url, label in fact.labels.items():
            other = best.setdefault(url, "")
            if (len(label), label) > (len(other), other) and not _SAYS_NOTHING.fullmatch(label):
                best[url] = label
    return best
