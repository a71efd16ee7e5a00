"""Decodes a term's postings from all segments into one array, and scores them with BM25."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from indexer.engines.whoosh import layout
from indexer.engines.whoosh.arrays import NOTHING, Array, bounds, distinct, joined
from indexer.engines.whoosh.generation import Generation
from indexer.engines.whoosh.segment import Segment


class Scored(NamedTuple):
    documents: Array  # ascending
    scores: Array

    @property
    def nbytes(self) -> int:
        return self.documents.nbytes + self.scores.nbytes


class Words(dict[str, int]):
    @property
    def nbytes(self) -> int:
        return 120 * len(self)


NO_MATCH = Scored(NOTHING, np.zeros(0))
POSITION_BITS = 32  # an occurrence is one number: its document, and below that its position


class Postings:
    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self._cached = generation.cache.get

    def scored(self, field: str, stemmed: bool, text: str, k1: float, b: float) -> Scored:
        """BM25 without its measure of rarity, which is a factor of its own."""
        return self._cached(("scored", field, stemmed, text, k1, b), self._score, field, stemmed, text, k1, b)

    def saturated(self, field: str, documents: Array, counts: Array, k1: float, b: float) -> Scored:
        norms = self._cached(("norms", field, k1, b), self._norms, field, k1, b).take(documents)
        return Scored(documents, counts * (k1 + 1) / (counts + norms))

    def rarity(self, term: Scored) -> float:
        """As in `whoosh.scoring.BM25F`: deleted documents count until they are merged away."""
        return math.log(self._generation.size / (len(term.documents) + 1)) + 1

    def occurrences(self, field: str, stemmed: bool, text: str) -> Array:
        """In ascending order. Of the stemmed terms, only the body's have them."""
        read = self._stem_occurrences if stemmed else self._occurrences
        return self._cached(("occurrences", field, stemmed, text), read, field, text)

    def whole(self, field: str, text: str) -> Array:
        return self._cached(("whole", field, text), self._whole, field, text)

    def frequency(self, field: str, stemmed: bool, text: str) -> int:
        return int(self._cached(("frequency", field, stemmed, text), self._frequency, field, stemmed, text))

    def words(self, field: str, prefix: str) -> Words:
        return self._cached(("words", field, prefix), self._words, field, prefix)

    def _key(self, field: str, stemmed: bool, text: str) -> bytes | None:
        prefix = self._generation.key_prefixes.get((field, stemmed))
        return prefix and prefix + text.encode(errors="replace")

    def _extents(self, field: str, stemmed: bool, text: str) -> Iterator[tuple[Segment, int, tuple[int, int]]]:
        if key := self._key(field, stemmed, text):
            checksum = zlib.crc32(key)
            for segment, base in self._generation.placed():
                if entry := segment.find(key, checksum):
                    yield segment, base, segment.extent(entry, len(key))

    def _score(self, field: str, stemmed: bool, text: str, k1: float, b: float) -> Scored:
        blocks = [(base, segment.block(*extent)) for segment, base, extent in self._extents(field, stemmed, text)]
        if not blocks:
            return NO_MATCH
        documents = joined([_documents(gaps, base) for base, (gaps, _, _) in blocks])
        counts = joined([counts for _, (_, counts, _) in blocks], np.float32)
        return self.saturated(field, documents, counts, k1, b)

    def _norms(self, field: str, k1: float, b: float) -> Array:
        segments = self._generation.segments
        average = sum(segment.info.lengths[field] for segment in segments) / self._generation.size
        table = (k1 * (1 - b + b * layout.FIELD_LENGTHS / average)).astype(np.float32)
        norms: Array = table.take(joined([segment.array(f"lengths {field}") for segment in segments]))
        return norms

    def _occurrences(self, field: str, text: str) -> Array:
        blocks = [(s, base, *s.block(*extent)) for s, base, extent in self._extents(field, False, text)]
        documents = joined([_documents(gaps, base) for _, base, gaps, _, _ in blocks])
        counts = joined([counts for _, _, _, counts, _ in blocks])
        running = bounds(joined([segment.position_gaps(at, counts) for segment, _, _, counts, at in blocks]))
        occurrences: Array = ((documents << POSITION_BITS) - running.take(bounds(counts)[:-1])).repeat(counts)
        occurrences += running[1:]
        return occurrences

    def _stem_occurrences(self, field: str, text: str) -> Array:
        key = self._key(field, True, text) or b""
        checksum = zlib.crc32(key)
        forms = {form for s in self._generation.segments if (at := s.find(key, checksum)) for form in s.forms(at)}
        found = joined([self.occurrences(field, False, form[2:].decode()) for form in forms])
        found.sort(kind="stable")  # merges the sorted runs
        return found

    def _whole(self, field: str, text: str) -> Array:
        found = self._generation.lookup(f"whole {field}", text.encode(errors="replace")) if text else NOTHING
        return distinct(np.sort(found))

    def _frequency(self, field: str, stemmed: bool, text: str) -> np.int64:
        return np.int64(
            sum(
                self._count_live(segment, base, *extent) if segment.info.deleted else extent[0]
                for segment, base, extent in self._extents(field, stemmed, text)
            )
        )

    def _count_live(self, segment: Segment, base: int, size: int, offset: int) -> int:
        documents = _documents(segment.block(size, offset)[0], base)
        return int(np.count_nonzero(self._generation.live.take(documents)))

    def _words(self, field: str, prefix: str) -> Words:
        words: Counter[str] = Counter()
        if key := self._key(field, False, prefix):
            for segment, base in self._generation.placed():
                terms, infos = segment.terms(key)
                counts = self._about_live(segment, base, infos) if segment.info.deleted else infos["documents"]
                words.update({term: count for term, count in zip(terms, counts.tolist(), strict=True) if count})
        return Words(words)

    def _about_live(self, segment: Segment, base: int, infos: Array) -> Array:
        """Only a term whose first and last documents are both deleted can have left the index."""
        live = self._generation.live[base:]
        counts: Array = infos["documents"].astype(np.int64)
        suspect = ~(live.take(infos["first"]) | live.take(infos["last"]))
        counts[suspect & (counts <= 2)] = 0
        for index in np.flatnonzero(suspect & (counts > 2)).tolist():
            counts[index] = self._count_live(segment, base, int(counts[index]), int(infos["offset"][index]))
        return counts


def _documents(gaps: Array, base: int) -> Array:
    documents = gaps.astype(np.int64)
    documents[0] += base
    return documents.cumsum(out=documents)
