"""Chooses each hit's passage from the positions of the query's terms, and reads only that much of its body."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.engines.whoosh.arrays import Array, joined
from indexer.engines.whoosh.blocks import POSITION_BITS
from indexer.engines.whoosh.evaluator import occurrences_in
from indexer.engines.whoosh.generation import Generation
from indexer.engines.whoosh.layout import LANDMARK
from indexer.engines.whoosh.postings import Postings
from indexer.engines.whoosh.segment import Segment
from indexer.model.query import Passage, Term
from indexer.model.record import Section
from indexer.text.passage import cut_passage

_CHARACTERS_PER_POSITION = 12  # generous, so that the terms a window was chosen for fit in its passage
_LEAST_SHARE = 0.1  # a term worth less than this much of the best is too common to be worth reading
_FARTHEST_LOSS = 0.3  # of a term's weight, at the far end of the window
_HEADING_GAIN = 0.5  # for a term in its section's heading
_SHORT_HEADING_GAIN = 1.0  # more, divided by the heading's length


class _Outline(NamedTuple):
    """Where one document's sections are."""

    segment: Segment
    document: int  # its number in the segment
    first: int  # and that of its first section
    starts: Array  # as positions
    heading_sizes: Array


def passages(
    generation: Generation, postings: Postings, documents: Sequence[int], terms: Sequence[Term], length: int
) -> list[Passage]:
    outlines = {document: _outline(*generation.home(document)) for document in sorted(documents)}
    origins = np.array(list(outlines), np.int64) << POSITION_BITS
    segments = {outline.segment for outline in outlines.values()}
    least = max((term.boost for term in terms), default=0) * _LEAST_SHARE
    found = [
        (inside, term.boost)
        for term in terms
        if term.boost >= least
        and len(everywhere := postings.body_occurrences(term.stemmed, term.text, segments))
        and len(inside := occurrences_in(everywhere, origins))
    ]
    best: dict[int, int] = {}
    if found:
        window = max(1, length // _CHARACTERS_PER_POSITION)
        starts, scores = _score_windows(found, origins, list(outlines.values()), window)
        edges = [*starts.searchsorted(origins).tolist(), len(starts)]
        for document, start, end in zip(outlines, edges, edges[1:], strict=False):
            if start < end:
                best[document] = int(starts[start + scores[start:end].argmax()]) - (document << POSITION_BITS)
    return [_passage(outlines[document], best.get(document), length) for document in documents]


def _outline(segment: Segment, document: int) -> _Outline:
    start, end = segment.span("section bounds", document)
    starts, sizes = segment.array("section positions"), segment.array("heading sizes")
    return _Outline(segment, document, start, starts[start:end], sizes[start:end])


def _score_windows(
    found: Sequence[tuple[Array, float]], origins: Array, outlines: Sequence[_Outline], window: int
) -> tuple[Array, Array]:
    """Each occurrence, and the weight of the terms in the window that starts there and stays in its section."""
    # A wall is the start of a section or of a document.
    walls = joined([outline.starts for outline in outlines])
    walls += origins.repeat([len(outline.starts) for outline in outlines])
    walls = joined([origins, walls, origins[-1:] + (1 << POSITION_BITS)])
    order = walls.argsort(kind="stable")
    walls = walls.take(order)
    headings = joined([origins * 0, *(outline.heading_sizes for outline in outlines)]).take(order, mode="clip")

    starts = found[0][0] if len(found) == 1 else np.sort(joined([occurrences for occurrences, _ in found]))
    wall = walls.searchsorted(starts, "right") - 1
    room = np.minimum(walls.take(wall + 1) - starts, window)
    heading = headings.take(wall)
    rest_of_heading = walls.take(wall) + heading - starts
    in_heading = 1 + _HEADING_GAIN + _SHORT_HEADING_GAIN / (heading + 1)

    scores = np.zeros(len(starts))
    for occurrences, weight in found:
        distances = np.append(occurrences, walls[-1]).take(occurrences.searchsorted(starts)) - starts
        worth = (distances < room) * (weight - distances * (weight * _FARTHEST_LOSS / window))
        scores += np.where(distances < rest_of_heading, worth * in_heading, worth)
    return starts, scores


def _passage(outline: _Outline, position: int | None, length: int) -> Passage:
    segment = outline.segment
    origin, following = segment.span("body bounds", outline.document)
    size = following - origin - 1
    if not size:
        return Passage()
    at = 0
    if position is not None:
        overall = segment.array("position bounds").item(outline.document) + position
        at = segment.array("landmarks").item(overall // LANDMARK) - origin
    passed = bisect_right(outline.starts, position or 0)
    section = segment.section(outline.first + passed - 1) if passed else Section("", "", 0)
    end = min(segment.section(outline.first + passed).start, size) if passed < len(outline.starts) else size
    return cut_passage(lambda start, stop: segment.text(origin + start, origin + stop), section, end, at, length)
