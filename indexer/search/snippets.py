"""Marks the query's words in a text, and escapes the rest."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from html import escape

from indexer.text.analysis import analyse, fold, stemmer_of, stems

_RUN = re.compile(
    r"(?:[^\W_]|[\u00ad\u0300-\u036f\u0900-\u0963\u0971-\u0df3\u200b-\u200d\u2060])+(?:\+\+|#(?!\w))?"
)
_LONGEST_KEPT = 40


class Marker:
    def __init__(self, words: Collection[str], before: str = "<mark>", after: str = "</mark>") -> None:
        self._words = list(words)
        self._before, self._after = before, after
        self._stems: dict[str, frozenset[str]] = {}
        self._done: dict[str, dict[str, str]] = {}  # for each stemmer, the chunks met so far as HTML

    def mark(self, text: str, language: str) -> str:
        """HTML on one line."""
        stemmer = stemmer_of(language)
        wanted = self._stems.get(stemmer)
        if wanted is None:
            wanted = self._stems[stemmer] = frozenset(stems(self._words, stemmer))
        done = self._done.setdefault(stemmer, {})
        chunks = text.split()
        for chunk in set(chunks).difference(done):
            if wanted.isdisjoint(_stems_of(chunk, stemmer)):
                done[chunk] = chunk if chunk.isalnum() else escape(chunk)
            elif chunk.isascii() and chunk.isalpha():
                done[chunk] = self._before + chunk + self._after
            else:
                done[chunk] = self._chunk(chunk, wanted, stemmer)
        return " ".join(map(done.__getitem__, chunks))

    def _chunk(self, chunk: str, wanted: frozenset[str], stemmer: str) -> str:
        spans: list[list[int]] = []
        for start, end in _spans(chunk, wanted, stemmer):
            if spans and start <= spans[-1][1] + (chunk[start - 1] in "-_./'"):
                spans[-1][1] = max(end, spans[-1][1])
            else:
                spans.append([start, end])
        shown, done = [], 0
        for start, end in spans:
            shown += [escape(chunk[done:start]), self._before, escape(chunk[start:end]), self._after]
            done = end
        return "".join(shown) + escape(chunk[done:])


def _spans(chunk: str, wanted: frozenset[str], stemmer: str) -> Iterator[tuple[int, int]]:
    """The runs that match; within unspaced text, just the characters; for a joined form, all of it."""
    runs = list(_RUN.finditer(chunk))
    matching = [run for run in runs if not wanted.isdisjoint(_stems_of(run[0], stemmer))]
    if runs and not matching:
        yield runs[0].start(), runs[-1].end()
    for run in matching:
        text = run[0]
        if text.isascii() or analyse(text)[1] == 1:
            yield run.span()
            continue
        pairs = [(n, n + 2) for n in range(len(text) - 1) if fold(text[n : n + 2]) in wanted]
        others = [match.span() for match in re.finditer(r"[\da-zA-Z]+|.", text) if fold(match[0]) in wanted]
        for start, end in pairs or others or [(0, len(text))]:
            yield run.start() + start, run.start() + end


def _stems(chunk: str, stemmer: str) -> tuple[str, ...]:
    return tuple(stems([term for term, _ in analyse(chunk)[0]], stemmer))


_kept_stems = lru_cache(maxsize=32_768)(_stems)


def _stems_of(chunk: str, stemmer: str) -> tuple[str, ...]:
    return _kept_stems(chunk, stemmer) if len(chunk) <= _LONGEST_KEPT else _stems(chunk, stemmer)
