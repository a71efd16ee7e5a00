"""Gives what `analysis.analyse` gives, for many chunks at once.

Code and part numbers make most distinct chunks compounds, which are slow to analyse one by one. For plain
ASCII ones the rule is simple enough for arrays: every term is a span of neighbouring parts. The rest go to
`analyse`, and a property test holds the two together.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import itemgetter

import numpy as np

from indexer.engines.whoosh.arrays import Array, Mask, bounds, distinct, joined, numbered, spread
from indexer.text import analysis

_OTHER, _JOINER, _LETTER, _DIGIT = range(4)
_KINDS = np.full(256, _OTHER, np.uint8)
_KINDS[list(b"-_./:'&\\")] = _JOINER
_KINDS[list(b"abcdefghijklmnopqrstuvwxyz")] = _LETTER
_KINDS[list(b"0123456789")] = _DIGIT
_MOST_JOINERS = 4  # between two parts of one compound


class Lexicon:
    """Chunk `i` takes `widths[i]` positions, and has `sizes[i]` tokens from `starts[i]`, in order of position."""

    def __init__(self, chunks: Sequence[str]) -> None:
        text = np.frombuffer(" ".join(["", *chunks, ""]).encode("ascii", "replace").lower(), np.uint8)
        lengths = np.fromiter(map(len, chunks), np.int64, len(chunks))
        edges = bounds(lengths + 1) + 1
        kinds = _KINDS.take(text)
        irregular = ~np.fromiter(map(str.isascii, chunks), np.bool_, len(chunks)) | (
            lengths > analysis.LONGEST_TERM
        )
        irregular[edges.searchsorted(np.flatnonzero(_special(text, kinds)), "right") - 1] = True
        others = np.flatnonzero(irregular)
        kinds[spread(edges.take(others), lengths.take(others))] = _OTHER

        part_starts, part_ends = _parts(kinds)
        firsts, counts = _spans(text, kinds, part_starts, part_ends)
        part_edges = part_starts.searchsorted(edges)
        token_edges = firsts.searchsorted(part_edges)
        self.widths, self.sizes, self.starts = np.diff(part_edges), np.diff(token_edges), token_edges[:-1]
        offsets = firsts - part_edges[:-1].repeat(self.sizes)
        words = _words(text.compress(kinds >= _LETTER), bounds(part_ends - part_starts), firsts, counts)

        analysed = [analysis.analyse(chunks[number]) for number in others.tolist()]
        tokens = list(chain.from_iterable(map(itemgetter(0), analysed)))
        self.widths[others] = [width for _, width in analysed]
        self.sizes[others] = [len(found) for found, _ in analysed]
        self.starts[others] = bounds(self.sizes.take(others))[:-1] + len(words)
        self.offsets = joined([offsets, np.fromiter(map(itemgetter(1), tokens), np.int32)], np.int32)
        self.terms, self.ranks = ranked(chain(words, map(itemgetter(0), tokens)))


def _special(text: Array, kinds: Array) -> Mask:
    """The signs with rules of their own: those of `C++`, `C#`, `3.5`, `1,000` and `__init__`."""
    special: Mask = (text == ord("+")) | (text == ord("#"))
    inner, lesser = text[1:-1], np.minimum(kinds[:-2], kinds[2:])
    special[1:-1] |= ((inner == ord(".")) | (inner == ord(","))) & (lesser == _DIGIT)
    special[1:-1] |= (inner == ord("_")) & (lesser < _LETTER)
    return special


def _parts(kinds: Array) -> tuple[Array, Array]:
    """Where each run of letters and each run of digits starts, and where it ends."""
    differs = kinds[1:] != kinds[:-1]
    return np.flatnonzero(differs & (kinds[1:] >= _LETTER)) + 1, np.flatnonzero(
        differs & (kinds[:-1] >= _LETTER)
    ) + 1


def _spans(text: Array, kinds: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """The first part and the number of parts of each term: parts, `p53`, `put_nowait` and `os.path.join`."""
    gaps = starts[1:] - ends[:-1]
    breaks = (kinds == _OTHER).cumsum(dtype=np.int32)
    in_run = gaps == 0
    in_name = in_run | (text.take(ends[:-1]) == ord("_"))
    in_compound = (gaps <= _MOST_JOINERS) & (breaks.take(starts[1:]) == breaks.take(ends[:-1] - 1))
    spans = [np.arange(len(starts)) << 8 | 1]
    for linked in (in_run, in_name, in_compound):
        edges = np.flatnonzero(np.concatenate([[True], ~linked, [True]]))
        counts = np.diff(edges)
        spans.append((edges[:-1] << 8 | counts).compress(counts > 1))
    found = distinct(np.sort(joined(spans)))
    return found >> 8, found & 255


def _words(letters: Array, part_edges: Array, firsts: Array, counts: Array) -> list[str]:
    starts = part_edges.take(firsts)
    sizes = part_edges.take(firsts + counts) - starts + 1
    spaced = letters.take(spread(starts, sizes), mode="clip")
    spaced[sizes.cumsum() - 1] = ord(" ")
    return spaced.tobytes().decode().split()


def ranked(words: Iterable[str]) -> tuple[list[str], Array]:
    """The distinct words in order, and each word's index among them."""
    found, numbers = numbered(words)
    order = sorted(range(len(found)), key=found.__getitem__)
    ranks = np.empty(len(found), np.int64)
    ranks[order] = np.arange(len(found))
    return [found[index] for index in order], ranks.take(numbers)
