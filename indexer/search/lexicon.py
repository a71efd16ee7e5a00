"""What the index knows about words. A generation never changes, so answers are kept."""

import heapq
import math
from bisect import bisect_left
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from indexer.engines.protocol import Index
from indexer.model.query import AnyOf, Node, Phrase, Query, Term
from indexer.search.visibility import Visible
from indexer.text.analysis import stemmer_of, stems

_KEPT_WORDS = 20_000
_KEPT_INITIALS = 200
_MOST_CODES = 200  # looked at to complete one: a short prefix may start every code of a catalog
_LEAST_IDF = 0.01


class Entry(NamedTuple):
    """Where a word or its stem occurs."""

    terms: tuple[Term, ...]
    records: int  # about how many hold it, in the field where it is most common
    idf: float


class Listing(NamedTuple):
    words: list[str]  # sorted
    records: dict[str, int]


class Lexicon:
    """Of the fields that one kind of caller may search. Threads may race to fill it, which is harmless."""

    def __init__(self, index: Index, visible: Visible) -> None:
        self._index = index
        self._visible = visible
        self._size = index.edition.records
        self.stemmers = sorted({stemmer_of(tag) for tag in index.languages}) or [stemmer_of("")]
        # Codes are not words, and there may be millions of them.
        self.prose = tuple(name for name in visible.weights if name not in ("codes", "sku"))
        self._entries: dict[str, Entry] = {}
        self._pairs: dict[tuple[str, str], bool] = {}
        self._listings: dict[tuple[tuple[str, ...], str], Listing] = {}

    def stems(self, word: str) -> list[str]:
        return list(dict.fromkeys(stems([word], stemmer)[0] for stemmer in self.stemmers))

    def load(self, words: Iterable[str]) -> dict[str, Entry]:
        """Look these up in one call to the engine, ahead of `entry`."""
        entries, wanted = {}, {}
        for word in words:
            if known := self._entries.get(word):
                entries[word] = known
            elif word not in wanted:
                wanted[word] = self._terms(word)
        if wanted:
            counts = iter(self._index.frequencies([term for terms in wanted.values() for term in terms]))
            new = {word: self._entry(terms, list(islice(counts, len(terms)))) for word, terms in wanted.items()}
            if len(self._entries) > _KEPT_WORDS:
                self._entries, self._pairs = {}, {}
            self._entries.update(new)
            entries.update(new)
        return entries

    def entry(self, word: str) -> Entry:
        return self._entries.get(word) or self.load([word])[word]

    def holds(self, word: str) -> bool:
        return bool(self.entry(word).records)

    def side_by_side(self, first: str, second: str) -> bool:
        known = self._pairs.get((first, second))
        if known is None:
            fields = self.fields_of((first, second))
            match = AnyOf(tuple(Phrase(field, (first, second)) for field in fields))
            known = self._pairs[first, second] = bool(fields and self.count(match))
        return known

    def fields_of(self, words: Iterable[str]) -> list[str]:
        """The fields in which every one of them occurs just so."""
        holding = ({term.field for term in self.entry(word).terms if not term.stemmed} for word in words)
        return sorted(self._visible.text_fields.intersection(*holding))

    def count(self, match: Node, language: str | None = None) -> int:
        """Of the visible records: all of them, or those that a search in a language ("" for none) would get."""
        hidden = self._visible.hidden_sources
        query = Query(
            match=match, hidden_sources=hidden, language=language or "", all_translations=language is None, limit=0
        )
        return self._index.search(query).total

    def existing(self, words: Collection[str], fields: tuple[str, ...]) -> dict[str, int]:
        """Those that occur just so, in any source. Nothing is kept: most are guesses."""
        terms = [Term(field, word) for word in words for field in fields]
        found: dict[str, int] = {}
        for term, count in zip(terms, self._index.frequencies(terms), strict=True):
            if count:
                found[term.text] = found.get(term.text, 0) + count
        return found

    def listing(self, initial: str, fields: tuple[str, ...]) -> Listing:
        """The words with one first letter, in any source: a small part of even a large vocabulary."""
        listing = self._listings.get((fields, initial))
        if listing is None:
            records: dict[str, int] = {}
            for field in fields:
                for word, count in self._index.words(field, initial).items():
                    if word.isalpha():
                        records[word] = records.get(word, 0) + count
            if len(self._listings) > _KEPT_INITIALS:
                self._listings = {}
            listing = self._listings[fields, initial] = Listing(sorted(records), records)
        return listing

    def completions(self, prefix: str, fields: tuple[str, ...], limit: int) -> list[str]:
        """The most common words that start so, in any source. Use them only to search, never to show."""
        if not prefix.isalpha():
            listed = (self._index.words(field, prefix, _MOST_CODES) for field in fields)
            found = {word: count for words in listed for word, count in words.items()}
            return heapq.nlargest(limit, sorted(found), key=found.__getitem__)
        words, records = self.listing(prefix[0], fields)
        run = words[bisect_left(words, prefix) : bisect_left(words, prefix + "\U0010ffff")]
        return heapq.nlargest(limit, run, key=records.__getitem__)

    def idf(self, records: int) -> float:
        return max(math.log(1 + (max(self._size - records, 0) + 0.5) / (records + 0.5)), _LEAST_IDF)

    def _terms(self, word: str) -> list[Term]:
        fields = sorted(self._visible.text_fields)
        stemmed = [Term(field, stem, True) for stem in self.stems(word) for field in fields if field != "codes"]
        return stemmed + [Term(field, word) for field in fields]

    def _entry(self, terms: list[Term], counts: list[int]) -> Entry:
        """A word that only hidden sources hold is as unknown as any other, or replies would give it away."""
        records = max(counts, default=0)
        found = tuple(term for term, count in zip(terms, counts, strict=True) if count)
        if found and self._visible.hidden_sources:
            records = self.count(AnyOf(found))
        return Entry(found if records else (), records, self.idf(records))
