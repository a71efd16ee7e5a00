"""Turns a batch of texts into postings. Python sees each word once, and analyses each distinct word once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from operator import itemgetter

import numpy as np

from indexer.engines.whoosh.arrays import Array, bounds, changes, distinct, numbered, spread
from indexer.text import analysis
from indexer.text.document import VALUE_GAP


@dataclass(frozen=True)
class Chunks:
    """One field of a batch, split at white space."""

    numbers: Array  # each chunk's number in the Lexicon
    values: Array  # the bounds of each value's chunks
    documents: Array  # the bounds of each document's values


@dataclass(frozen=True)
class Postings:
    """One field's postings, by term and then by document."""

    terms: Array  # indexes into a sorted vocabulary
    edges: Array  # the bounds of each term's postings
    documents: Array
    counts: Array
    positions: Array | None = None  # `counts[i]` of them for posting `i`

    def term_of_each(self) -> Array:
        return self.terms.repeat(np.diff(self.edges))


@dataclass(frozen=True)
class Stemmed:
    """One field's stems. A stem that has the very postings of one exact term shares that term's block."""

    postings: Postings
    sharing: Array  # those stems
    shared: Array  # and their terms
    forms: tuple[Array, Array]  # every stem, in order, beside each term that has it


class Splitter:
    """Numbers the distinct chunks of all fields."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = defaultdict(count().__next__)

    def split(self, documents: Sequence[Sequence[str]]) -> Chunks:
        number = self.numbers.__getitem__
        found: list[int] = []
        ends = [0]
        for text in chain.from_iterable(documents):
            found += map(number, text.split())
            ends.append(len(found))
        return Chunks(np.fromiter(found, np.intp, len(found)), np.array(ends), bounds(map(len, documents)))


class Lexicon:
    """The terms and positions of each distinct chunk."""

    def __init__(self, chunks: Iterable[str]) -> None:
        analysed = list(map(analysis.analyse, chunks))
        token_lists = list(map(itemgetter(0), analysed))
        tokens = list(chain.from_iterable(token_lists))
        self.widths = np.fromiter(map(itemgetter(1), analysed), np.int32, len(analysed))
        self._sizes = np.fromiter(map(len, token_lists), np.intp, len(analysed))
        self._starts = bounds(self._sizes)
        self._offsets = np.fromiter(map(itemgetter(1), tokens), np.int32, len(tokens))
        self.terms, self._terms = _ranked(map(itemgetter(0), tokens))

    def invert(self, chunks: Chunks) -> Postings:
        sizes = self._sizes.take(chunks.numbers)
        tokens = spread(self._starts.take(chunks.numbers), sizes)
        positions = self._positions(chunks).repeat(sizes)
        positions += self._offsets.take(tokens)
        per_document = np.diff(bounds(sizes).take(chunks.values.take(chunks.documents)))
        documents = np.arange(len(per_document), dtype=np.int32).repeat(per_document)

        # Sorting plain numbers is several times as fast as a stable argsort.
        keys = (self._terms << 32).take(tokens)
        keys |= np.arange(len(keys))
        keys.sort()
        order = keys & 0xFFFFFFFF
        keys >>= 32
        documents = documents.take(order)
        firsts = np.flatnonzero(changes(keys) | changes(documents))
        counts = np.diff(firsts, append=len(keys))
        return _grouped(keys.take(firsts), documents.take(firsts), counts, positions.take(order))

    def _positions(self, chunks: Chunks) -> Array:
        """Each chunk's first position in its document."""
        running = bounds(self.widths.take(chunks.numbers))
        first_value = chunks.documents[:-1].repeat(np.diff(chunks.documents))
        shift = (np.arange(len(first_value)) - first_value) * VALUE_GAP - running[chunks.values[first_value]]
        positions: Array = running[:-1] + shift.repeat(np.diff(chunks.values))
        return positions.astype(np.int32)


def stem(
    fields: Mapping[str, Postings], terms: Sequence[str], languages: Iterable[str]
) -> tuple[list[str], dict[str, Stemmed]]:
    """The sorted stems, and each field's postings by stem. `languages` has one tag for each document."""
    tags, tag_of = numbered(languages)
    stemmers, stemmer_of = numbered(map(analysis.stemmer_of, tags))
    rows = stemmer_of.take(tag_of).astype(np.intp) * len(terms)
    cells = {name: rows.take(found.documents) + found.term_of_each() for name, found in fields.items()}
    used = np.zeros(len(stemmers) * len(terms), np.bool_)
    for wanted in cells.values():
        used[wanted] = True
    stems, ranks = _ranked(
        chain.from_iterable(
            analysis.stems([terms[term] for term in np.flatnonzero(row).tolist()], stemmer)
            for stemmer, row in zip(stemmers, used.reshape(len(stemmers), len(terms)), strict=True)
        )
    )
    table = np.zeros(len(used), np.int32)
    table[used] = ranks
    return stems, {name: _by_stem(fields[name], table.take(wanted)) for name, wanted in cells.items()}


def _by_stem(exact: Postings, stems: Array) -> Stemmed:
    """`stems` has one item for each of the exact postings."""
    stems = stems.astype(np.int64)
    pairs = distinct(np.sort(distinct(stems << 32 | exact.term_of_each())))
    pair_stems, pair_terms = pairs >> 32, pairs & 0xFFFFFFFF
    alone = np.bincount(pair_stems).take(pair_stems) == 1
    entire = np.bincount(stems).take(pair_stems) == np.diff(exact.edges).take(exact.terms.searchsorted(pair_terms))
    shares = alone & entire
    needs_block = np.ones(int(stems.max(initial=0)) + 1, np.bool_)
    needs_block[pair_stems[shares]] = False

    count_bits = int(exact.counts.max(initial=0)).bit_length()
    document_bits = int(exact.documents.max(initial=0)).bit_length()
    keys = ((stems << document_bits | exact.documents) << count_bits | exact.counts)[needs_block.take(stems)]
    keys.sort()
    firsts = np.flatnonzero(changes(keys >> count_bits))
    counts = np.add.reduceat(keys & ((1 << count_bits) - 1), firsts)
    keys = keys.take(firsts) >> count_bits
    merged = _grouped(keys >> document_bits, keys & ((1 << document_bits) - 1), counts)
    return Stemmed(merged, pair_stems[shares], pair_terms[shares], (pair_stems, pair_terms))


def _grouped(terms: Array, documents: Array, counts: Array, positions: Array | None = None) -> Postings:
    firsts = np.flatnonzero(changes(terms))
    return Postings(terms.take(firsts), np.append(firsts, len(terms)), documents, counts, positions)


def _ranked(words: Iterable[str]) -> tuple[list[str], Array]:
    """The distinct words in order, and each word's index among them."""
    found, numbers = numbered(words)
    order = sorted(range(len(found)), key=found.__getitem__)
    ranks = np.empty(len(found), np.int64)
    ranks[order] = np.arange(len(found))
    return [found[index] for index in order], ranks.take(numbers)
