"""Turns a visitor's query into the nodes to try, from the strictest to the loosest."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from indexer.engines.protocol import Index
from indexer.model.errors import UsageError
from indexer.model.query import AnyOf, Everything, Filter, Node
from indexer.search.filters import Paths, combine, read_filter
from indexer.search.lexicon import Lexicon
from indexer.search.pieces import fragments, marks_of, pieces, terms_of
from indexer.search.ranking import NOTHING, Ranking, all_of, any_of
from indexer.search.slots import Slot, fill_slots
from indexer.search.spelling import correct, typos
from indexer.search.synonyms import Thesaurus
from indexer.search.syntax import Clause, parse
from indexer.search.visibility import Visible
from indexer.settings.search import SearchSettings
from indexer.text.analysis import Compound, compounds

SENTENCE_SHARE = 0.2  # of a sentence's words that a hit must hold


class Attempt(NamedTuple):
    match: Node
    relaxed: bool = False


class _Parts(NamedTuple):
    words: list[Compound]  # they may be relaxed; the rest may not
    required: list[Node]
    without: list[Node]
    filters: list[Filter]
    marks: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Meaning:
    attempts: tuple[Attempt, ...]
    filters: tuple[Filter, ...] = ()  # from `field:value`
    marks: dict[str, float] = field(default_factory=dict)  # words to show in a snippet, with their idf
    fragments: frozenset[str] = frozenset()  # marks that count only beside another
    words: str = ""  # the query without its exclusions and fields
    corrected: str | None = None


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    """For one kind of caller, and one state of the synonyms."""

    index: Index
    settings: SearchSettings
    visible: Visible
    lexicon: Lexicon
    thesaurus: Thesaurus
    paths: Paths

    def meaning(
        self,
        query: str,
        language: str = "",
        *,
        prefix: bool = False,
        mend: bool = True,
        within: Container[str] = (),
    ) -> Meaning:
        """`prefix` takes the last word as unfinished, and `within` looks for words in those fields alone."""
        ranking = Ranking(
            self.lexicon, {f: w for f, w in self.visible.weights.items() if not within or f in within}
        )
        slight = self.lexicon.languages.stop_words(language)
        clauses = parse(query, self.visible.fields.keys() | self.visible.text_fields)
        prefix = prefix and bool(clauses) and clauses[-1].plain and not query[-1].isspace()
        meaning, unmet = self._read(clauses, ranking, slight, prefix)
        if mend and self.settings.typos and unmet:
            mended = self._mended(query, clauses, unmet, ranking, slight, language)
            if mended != query:
                again = self.meaning(mended, language, prefix=prefix, mend=False, within=within)
                return replace(again, corrected=mended)
        return meaning

    def _read(
        self, clauses: Sequence[Clause], ranking: Ranking, slight: frozenset[str], prefix: bool
    ) -> tuple[Meaning, set[str]]:
        """Also the words that nothing holds, completes or stands in for."""
        parts = self._sorted(clauses, ranking)
        text = " ".join(clause.text for clause in clauses if not (clause.field or clause.excluded))
        sentence = self.settings.relax and len(parts.words) >= self.settings.long_query
        ranking = ranking.for_sentence() if sentence else ranking
        # Words with only punctuation between them count as one for the query's limit.
        words = pieces(parts.words, sentence)[: 2 * self.settings.max_query_words]
        slots = fill_slots(words, ranking, self.thesaurus.expand(words), slight, prefix) if words else []
        if slots:
            loose = self._attempts(slots, words, text, ranking, sentence)
            attempts = [
                Attempt(all_of([match, *parts.required], parts.without), relaxed) for match, relaxed in loose
            ]
        else:
            attempts = [Attempt(self._wordless(parts, text, ranking))]
        meaning = Meaning(
            attempts=tuple(attempts),
            filters=combine(parts.filters, self.visible),
            marks=parts.marks | {term: slot.idf for slot in slots if not slot.optional for term in slot.marks},
            fragments=fragments(words),
            words=text,
        )
        return meaning, {
            p for word, slot in zip(words, slots, strict=True) if slot.node is NOTHING for p in word.parts
        }

    def _sorted(self, clauses: Sequence[Clause], ranking: Ranking) -> _Parts:
        parts = _Parts([], [], [], [], {})
        self.lexicon.load(term for c in clauses if not c.plain for w in compounds(c.text) for term in terms_of(w))
        for clause in clauses:
            written = compounds(clause.text)
            node = None if clause.plain else self._clause(clause, written, ranking)
            if node is None:
                parts.words.extend([] if clause.excluded else written)
            elif clause.excluded:
                parts.without.append(node)
            elif isinstance(node, Filter):
                parts.filters.append(node)
            else:
                parts.required.append(node)
                parts.marks.update((term, ranking.idf(word)) for word in written for term in marks_of(word))
        return parts

    def _wordless(self, parts: _Parts, text: str, ranking: Ranking) -> Node:
        """An empty query matches everything, and mere punctuation nothing."""
        if parts.required:
            idf = sum(parts.marks.values())
            return all_of(parts.required, parts.without, ranking.named(text, idf) + ranking.known_as(text, idf))
        if not (parts.without or parts.filters or text.strip() in ("", "*", "*:*")):
            return NOTHING
        boosts = self.visible.boosts  # they multiply a score, so with them every record needs one
        return all_of(
            [Filter("source", boost=1.0) if boosts.fields or boosts.sources else Everything()], parts.without
        )

    def _attempts(
        self, slots: Sequence[Slot], words: Sequence[Compound], text: str, ranking: Ranking, sentence: bool
    ) -> list[Attempt]:
        needed = tuple(dict.fromkeys(slot.node for slot in slots if not slot.optional and slot.node is not NOTHING))
        missing = sum(slot.node is NOTHING for slot in slots if not slot.optional)
        idf = sum(slot.idf for slot in slots)
        bonus = [*(slot.node for slot in slots if slot.optional and not sentence), *ranking.closeness(words)]
        # A code or a title is found whole however it is spaced, even if its words alone would miss.
        named = ranking.named(text, idf)
        bonus += [*ranking.known_as(text, idf), ranking.defining(text, idf)]

        def attempt(match: Node, relaxed: bool) -> Attempt:
            return Attempt(all_of([any_of([match, *named])], bonus=bonus), relaxed)

        count = len(needed) + missing
        attempts = [] if sentence else [attempt(NOTHING if missing else all_of(needed), False)]
        if self.settings.relax and needed and (count > 1 or sentence):
            shares = (max(int(count * SENTENCE_SHARE), 1),) if sentence else (count - 1, math.ceil(count / 2))
            minimums = dict.fromkeys(min(share, len(needed)) for share in (*shares, 1))
            attempts += [attempt(AnyOf(needed, minimum), True) for minimum in minimums]
        return attempts or [attempt(NOTHING, False)]

    def _clause(self, clause: Clause, words: Sequence[Compound], ranking: Ranking) -> Node | None:
        """None if it is only words after all."""
        if clause.field:
            if node := self._filter(clause):
                return node
            if clause.field not in self.visible.text_fields:
                return None
            ranking = Ranking(self.lexicon, {clause.field: 1.0})
        if not words:
            return None
        return ranking.quoted(words) if clause.quoted else all_of([ranking.compound(word) for word in words])

    def _filter(self, clause: Clause) -> Filter | None:
        """`brand:acme` is a filter if Acme is a brand, and otherwise a word to find in brands."""
        field = self.visible.fields.get(clause.field)
        if field is None or field.type == "text" or field.name == "title":
            return None
        try:
            chosen = read_filter(field, clause.text, self.paths)
        except UsageError:
            return None
        return chosen if not field.searchable or self._has_hits(chosen) else None

    def _mended(
        self,
        query: str,
        clauses: Sequence[Clause],
        unmet: set[str],
        ranking: Ranking,
        slight: frozenset[str],
        language: str,
    ) -> str:
        found = [typo for typo in typos(clauses, self.lexicon) if typo.word in unmet]
        if not found or self._has_hits(any_of(ranking.named(query, 1.0))):
            return query
        sound = [w for c in clauses if c.plain for w in compounds(c.text) if unmet.isdisjoint(w.parts)]
        context = [ranking.compound(word) for word in sound if word.joined not in slight]
        if len(sound) >= self.settings.long_query or not (context or language):
            return correct(query, found, self.lexicon, None)
        return correct(
            query,
            found,
            self.lexicon,
            lambda mended: self._has_hits(all_of([*context, *map(ranking.word, mended.split())]), language),
        )

    def _has_hits(self, match: Node, language: str | None = None) -> bool:
        return match is not NOTHING and self.lexicon.count(match, language) > 0
