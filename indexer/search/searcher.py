"""Answers searches over one generation."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from indexer.engines.protocol import Index
from indexer.model.errors import UsageError
from indexer.model.query import AnyOf, Filter, Matches, Query, Term, Whole
from indexer.model.record import Key, skus
from indexer.model.result import VISITOR, Access, SearchReply, SearchRequest, Suggestion
from indexer.model.schema import Edition, Field
from indexer.model.tuning import Tuning
from indexer.search import ranking
from indexer.search.facets import plan_facets, read_counts
from indexer.search.filters import Paths, read_filters, read_sort
from indexer.search.hits import make_hit
from indexer.search.interpreter import Interpreter, Meaning
from indexer.search.lexicon import Lexicon
from indexer.search.snippets import Marker
from indexer.search.spelling import as_written
from indexer.search.suggestions import Suggester
from indexer.search.synonyms import Thesaurus
from indexer.search.syntax import within_length, within_limits
from indexer.search.visibility import Visible
from indexer.settings.search import SearchSettings
from indexer.text.analysis import full_tag, whole
from indexer.text.document import translation_id

MOST_SUGGESTIONS = 50
_MOST_PINNED = 100
_MOST_PASSAGE_WORDS = 8
_KEPT_SUGGESTERS = 64
_LONG_TEXTS = {"body", "description"}


class Found(NamedTuple):
    matches: Matches
    relaxed: bool
    pinned: tuple[Key, ...]


class _Tuned(NamedTuple):
    tuning: Tuning
    thesaurus: Thesaurus
    pins: dict[str, tuple[str, ...]]


class Searcher:
    """Safe to use from several threads. It keeps vocabulary, and never results."""

    def __init__(self, index: Index, settings: SearchSettings, tuning: Callable[[], Tuning] = Tuning) -> None:
        self.index = index
        self.settings = settings
        self._tuning = tuning
        self._tuned: _Tuned | None = None
        self._paths = Paths(index.edition)
        self._views: dict[Access, tuple[Visible, Lexicon]] = {}
        self._suggesters: dict[tuple[Access, str], Suggester] = {}

    @property
    def edition(self) -> Edition:
        return self.index.edition

    def fields(self, access: Access = VISITOR) -> dict[str, Field]:
        """Those that the caller may see, the built-in ones too."""
        return dict(self._view(access)[0].fields)

    def facetable(self, access: Access = VISITOR) -> list[Field]:
        """Those that are worth offering as facets."""
        return [field for field in self.fields(access).values() if field.dimension and field.type != "text"]

    def search(self, request: SearchRequest, access: Access = VISITOR) -> SearchReply:
        """Raises UsageError for a bad parameter, but never for what is typed in `q` within the limits."""
        started = time.perf_counter()
        request = self._checked(request)
        interpreter = self.interpreter(access)
        visible = interpreter.visible
        filters = read_filters(request.filters, visible, self._paths)
        sort = read_sort(request.sort, visible)
        facets = plan_facets(request.facets, filters, visible, self._paths, self.settings)
        meaning = interpreter.meaning(request.q, request.lang, prefix=request.prefix)
        query = Query(
            filters=filters,
            language=request.lang,
            facets=tuple(plan.facet for plan in facets),
            sort=sort,
            offset=request.offset,
            limit=request.limit,
            explain=request.explain and visible.scores,
        )
        matches, relaxed, pinned = self.find(meaning, query, access, request.q)
        marker = Marker(meaning.marks, fragments=meaning.fragments)
        hits = tuple(
            make_hit(match, rank, meaning, marker, visible, sort, (match.record.source, match.record.id) in pinned)
            for rank, match in enumerate(matches.matches, request.offset)
        )
        counts, extents = read_counts(facets, matches.facets, matches.total, self.settings.facet_values)
        return SearchReply(
            total=matches.total,
            generation=self.edition.generation,
            took_ms=round((time.perf_counter() - started) * 1000, 2),
            corrected=as_written(meaning.corrected, request.q, matches)
            if meaning.corrected and matches.total
            else None,
            relaxed=relaxed,
            hits=hits,
            facets=counts,
            extents=extents,
        )

    def suggest(self, q: str, access: Access = VISITOR, lang: str = "", limit: int = 8) -> list[Suggestion]:
        if not 0 <= limit <= MOST_SUGGESTIONS:
            raise UsageError(f"limit must be from 0 to {MOST_SUGGESTIONS} for suggestions")
        request = self._checked(SearchRequest(q=q, lang=lang, limit=0))
        interpreter = self.interpreter(access)
        suggester = self._suggesters.get((access, request.lang))
        if suggester is None:
            if len(self._suggesters) > _KEPT_SUGGESTERS:
                self._suggesters = {}
            suggester = Suggester(self.index, interpreter.visible, request.lang)
            self._suggesters[access, request.lang] = suggester
        # `acme ja` names a brand and a product, so when no title has it all, the other short fields count too.
        for within in ({"title", "codes"}, interpreter.visible.weights.keys() - _LONG_TEXTS):
            meaning = interpreter.meaning(request.q, request.lang, prefix=True, within=within)
            if meaning.marks and (suggestions := suggester.suggest(meaning, limit)):
                return suggestions
        return []

    def interpreter(self, access: Access) -> Interpreter:
        visible, lexicon = self._view(access)
        return Interpreter(
            index=self.index,
            settings=self.settings,
            visible=visible,
            lexicon=lexicon,
            thesaurus=self._current(lexicon).thesaurus,
            paths=self._paths,
        )

    def find(self, meaning: Meaning, query: Query, access: Access, typed: str = "") -> Found:
        """Run `query` with the first of the meaning's attempts that has hits, and with the pins of `typed`."""
        visible, lexicon = self._view(access)
        query = replace(
            query,
            filters=query.filters + meaning.filters,
            hidden_sources=visible.hidden_sources,
            boosts=visible.boosts,
            passage_terms=_passage_terms(meaning, lexicon),
            k1=ranking.K1,
            b=ranking.B,
        )
        pins = self._current(lexicon).pins
        targets = pins and not query.sort and (pins.get(whole(typed)) or pins.get(whole(meaning.corrected or "")))
        pinned = self._keys(targets, query) if targets else ()
        probe = replace(query, limit=0, offset=0, facets=()) if pinned else query  # pins would count as hits
        for attempt in meaning.attempts:
            matches = self.index.search(replace(probe, match=attempt.match))
            if matches.total:
                break
        relaxed = attempt.relaxed and matches.total > 0
        if pinned:
            matches = self.index.search(replace(query, match=attempt.match, pinned=pinned))
        return Found(matches, relaxed, pinned)

    def check_page(self, limit: int, offset: int, names: tuple[str, str] = ("limit", "offset")) -> None:
        if not 0 <= limit <= self.settings.max_limit:
            raise UsageError(f"{names[0]} must be from 0 to {self.settings.max_limit:,} (search.max_limit)")
        if not 0 <= offset <= self.settings.max_offset:
            raise UsageError(f"{names[1]} must be from 0 to {self.settings.max_offset:,} (search.max_offset)")

    def checked_list(self, texts: Sequence[str], what: str) -> tuple[str, ...]:
        """Filters or facets within the limits, without the empty ones that a form sends."""
        if len(texts) > self.settings.max_filters:
            raise UsageError(f"a search may have {self.settings.max_filters} {what}s (search.max_filters)")
        return tuple(within_length(text, f"a {what}", self.settings) for text in texts if text.strip())

    def _checked(self, request: SearchRequest) -> SearchRequest:
        self.check_page(request.limit, request.offset)
        return replace(
            request,
            q=within_limits(request.q, self.settings),
            filters=self.checked_list(request.filters, "filter"),
            facets=self.checked_list(request.facets, "facet"),
            sort=within_length(request.sort, "the sort order", self.settings),
            lang=full_tag(within_length(request.lang, "the language", self.settings)),
        )

    def _view(self, access: Access) -> tuple[Visible, Lexicon]:
        if access not in self._views:
            visible = Visible(self.edition, self.settings, access)
            self._views[access] = visible, Lexicon(self.index, visible)
        return self._views[access]

    def _current(self, lexicon: Lexicon) -> _Tuned:
        tuning, tuned = self._tuning(), self._tuned
        if tuned is None or (tuned.tuning is not tuning and tuned.tuning != tuning):
            pins = {whole(pin.query): pin.targets for pin in tuning.pins if whole(pin.query)}
            tuned = self._tuned = _Tuned(tuning, Thesaurus(tuning.synonyms, lexicon.languages.stemmers), pins)
        return tuned

    def _keys(self, targets: Sequence[str], query: Query) -> tuple[Key, ...]:
        """The visible records with these ids, addresses or SKUs, and their translations, in that order."""
        by_sku = (Whole("codes", form) for target in targets if (form := whole(target)))
        match = AnyOf((Filter("id", tuple(targets), boost=2.0), Filter("url", tuple(targets), boost=2.0), *by_sku))
        lookup = Query(match=match, hidden_sources=query.hidden_sources, all_translations=True, limit=_MOST_PINNED)
        records = [found.record for found in self.index.search(lookup).matches]
        keys = (
            (record.source, id)
            for target in targets
            for record in records
            if target.casefold() in map(str.casefold, (record.id, record.url, *skus(record)))
            for id in (record.id, *(translation_id(record.id, language) for language in record.translations))
        )
        return tuple(dict.fromkeys(keys))


def _passage_terms(meaning: Meaning, lexicon: Lexicon) -> tuple[Term, ...]:
    entries = lexicon.load(meaning.marks)
    worth = {word: min(idf, entries[word].idf) for word, idf in meaning.marks.items() if entries[word].records}
    telling = sorted(worth, key=worth.__getitem__, reverse=True)[:_MOST_PASSAGE_WORDS]
    stems = {term.text: worth[word] for word in telling for term in entries[word].terms if term.stemmed}
    return tuple(Term("body", stem, True, idf) for stem, idf in stems.items())
