"""Chooses each hit's passage from the positions of the query's terms, and reads only that much of its body."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from indexer.engines.whoosh.arrays import Array, distinct, joined
from indexer.engines.whoosh.evaluator import occurrences_in
from indexer.engines.whoosh.generation import Generation
from indexer.engines.whoosh.layout import LANDMARK
from indexer.engines.whoosh.postings import POSITION_BITS, Postings
from indexer.engines.whoosh.segment import Segment
from indexer.model.query import Passage, Term
from indexer.model.record import Section
from indexer.text.passage import cut_passage

_CHARACTERS_PER_POSITION = 12  # generous, so that the terms a window was chosen for fit in its passage
_FARTHEST_LOSS = 0.3  # of a term's weight, at the far end of the window
_HEADING_POSITIONS = 8
_HEADING_GAIN = 0.25  # for a window at the start of a section, where its heading is


def passages(
    generation: Generation, postings: Postings, documents: Sequence[int], terms: Sequence[Term], length: int
) -> list[Passage]:
    homes = {document: generation.home(document) for document in sorted(documents)}
    sections = {document: _section_positions(*home) for document, home in homes.items()}
    numbers = np.array(list(homes), np.int64)
    found = [
        (inside, term.boost)
        for term in terms
        if len(everywhere := postings.occurrences("body", term.stemmed, term.text))
        and len(inside := occurrences_in(everywhere, numbers))
    ]
    best = _best_positions(found, sections, max(1, length // _CHARACTERS_PER_POSITION)) if found else {}
    return [_passage(*homes[document], sections[document], best.get(document), length) for document in documents]


def _section_positions(segment: Segment, document: int) -> Array:
    start, end = segment.span("section bounds", document)
    return segment.array("section positions")[start:end]


def _best_positions(
    found: Sequence[tuple[Array, float]], sections: dict[int, Array], window: int
) -> dict[int, int]:
    """For each document, the occurrence from which a window inside one section holds the most weight of terms."""
    origins = np.array(list(sections), np.int64) << POSITION_BITS
    walls = joined(list(sections.values())) + origins.repeat([len(starts) for starts in sections.values()])
    walls = np.sort(joined([walls, origins, origins[-1:] + (1 << POSITION_BITS)]))
    starts = distinct(np.sort(joined([occurrences for occurrences, _ in found])))
    next_wall = walls.searchsorted(starts, "right")
    room = np.minimum(walls.take(next_wall) - starts, window)

    scores = np.zeros(len(starts))
    for occurrences, weight in found:
        distances = occurrences.take(occurrences.searchsorted(starts), mode="clip") - starts
        scores += ((distances >= 0) & (distances < room)) * (
            weight - distances * (weight * _FARTHEST_LOSS / window)
        )
    depth = np.minimum(starts - walls.take(next_wall - 1), _HEADING_POSITIONS)
    scores *= 1 + _HEADING_GAIN - depth * (_HEADING_GAIN / _HEADING_POSITIONS)

    edges = [*starts.searchsorted(origins).tolist(), len(starts)]
    return {
        document: int(starts[start + scores[start:end].argmax()]) - (document << POSITION_BITS)
        for document, start, end in zip(sections, edges, edges[1:], strict=False)
        if start < end
    }


def _passage(segment: Segment, document: int, sections: Array, position: int | None, length: int) -> Passage:
    origin, following = segment.span("body bounds", document)
    size = following - origin - 1
    if not size:
        return Passage()
    at = 0
    if position is not None:
        overall = segment.span("position bounds", document)[0] + position
        at = int(segment.array("landmarks")[overall // LANDMARK]) - origin
    first = segment.span("section bounds", document)[0]
    passed = bisect_right(sections, position or 0)
    section = segment.section(first + passed - 1) if passed else Section("", "", 0)
    end = min(segment.section(first + passed).start, size) if passed < len(sections) else size
    return cut_passage(lambda start, stop: segment.text(origin + start, origin + stop), section, end, at, length)
