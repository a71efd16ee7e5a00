"""Stand-ins for an engine's index."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

import msgspec

from indexer.model.query import Matches, Query, Term
from indexer.model.schema import Edition

if TYPE_CHECKING:
    from indexer.engines.protocol import Index


class _Empty:
    """A core before its first job."""

    edition = Edition(generation=0, records=0)
    languages: Collection[str] = ()

    def search(self, query: Query) -> Matches:
        return Matches(0, facets=((),) * len(query.facets))

    def frequencies(self, terms: Collection[Term]) -> list[int]:
        return [0] * len(terms)

    def words(self, field: str, prefix: str = "", limit: int | None = None) -> Mapping[str, int]:
        return {}


EMPTY: "Index" = _Empty()


class _Guarded:
    def __init__(self, index: "Index", private: set[str]) -> None:
        hidden = tuple(sorted(private.union(index.edition.private_sources)))
        self.edition = msgspec.structs.replace(index.edition, private_sources=hidden)
        self.languages = index.languages
        self.search, self.frequencies, self.words = index.search, index.frequencies, index.words


def guarded(index: "Index", private: set[str]) -> "Index":
    """A source that the settings now call private is hidden at once, not after its next job."""
    return index if private <= set(index.edition.private_sources) else _Guarded(index, private)
