"""Counts the records of a selection for each value of a field."""

import numpy as np

from indexer.engines.whoosh.arrays import Array, changes, distinct, mask_of
from indexer.engines.whoosh.columns import Column, column
from indexer.engines.whoosh.generation import Generation
from indexer.engines.whoosh.selection import Selection
from indexer.model.query import Bucket, Facet


def count(generation: Generation, selection: Selection, facet: Facet) -> tuple[Bucket, ...]:
    values = column(generation, facet.field)
    documents, codes = selection.entries(generation, values)
    if facet.ranges:
        spans = [values.within(span) for span in facet.ranges]
        inside = (documents.compress((codes >= span.start) & (codes < span.stop)) for span in spans)
        return tuple(Bucket(place, int(np.count_nonzero(changes(found)))) for place, found in enumerate(inside))
    if facet.extent:
        ends = (int(codes.min()), int(codes.max())) if len(codes) else ()
        return tuple(Bucket(values.value(end), len(distinct(documents[codes == end]))) for end in ends)
    if selection.rows is not None and values.by_row:  # a product counts once, however many variants have the value
        codes = distinct(np.sort(documents.astype(np.int64) << 32 | codes)) & 0xFFFFFFFF
    return _most_frequent(values, np.bincount(codes, minlength=values.size), facet)


def _most_frequent(values: Column, counts: Array, facet: Facet) -> tuple[Bucket, ...]:
    if facet.parents is not None:
        below = [code for parent in facet.parents for code in values.children.get(parent.casefold(), ())]
        counts *= mask_of(np.array(below, np.int64), values.size)
    present = np.flatnonzero(counts)
    best = present.take(np.argsort(-counts.take(present), kind="stable")[: facet.limit])
    return tuple(map(Bucket, map(values.value, best.tolist()), counts.take(best).tolist()))
