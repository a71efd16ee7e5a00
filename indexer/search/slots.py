"""A slot is one word of the query, with everything that can stand in for it."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from indexer.model.query import Node, Term
from indexer.search.lexicon import Lexicon
from indexer.search.ranking import NOTHING, Ranking, any_of
from indexer.search.synonyms import Expansion
from indexer.text.analysis import Compound, compounds

STAND_IN = 0.8  # a synonym, or `wifi` for `wi fi`
COMPLETION = 0.7
_COMPLETIONS = 20
_SHORTEST_CODE_PREFIX = 4  # fewer characters may start most of a catalog's codes
_LONGEST_SPLIT = 7
_BREAKS = re.compile(r"[-/]")


class Slot(NamedTuple):
    node: Node
    idf: float
    marks: tuple[str, ...]  # the words to mark in a snippet
    optional: bool


def pieces(words: Sequence[Compound], sentence: bool) -> list[Compound]:
    """Unspaced text becomes its bigrams. In a sentence, `p53-dependent` is two words."""
    found = []
    for word in words:
        if not word.joined and len(word.parts) > 2:
            found += [Compound(word.parts[n : n + 2], "", word.text[n : n + 2]) for n in range(len(word.parts) - 1)]
        elif sentence and len(word.parts) > 1:
            found += compounds(_BREAKS.sub(" ", word.text))
        else:
            found.append(word)
    return found


def fill_slots(
    words: Sequence[Compound],
    ranking: Ranking,
    expansions: Sequence[Expansion],
    slight: Container[str],
    prefix: bool,
) -> list[Slot]:
    """What stands in for several words fills each of their slots, for a share of its score."""
    respacings = list(_respacings(words, slight))
    wordings = [words, *(wording for stand_in in (*respacings, *expansions) for wording in stand_in.wordings)]
    ranking.lexicon.load(term for wording in wordings for word in wording for term in terms_of(word))

    ways = [[ranking.compound(word)] for word in words]
    if prefix and len(words[-1].joined) == 1:
        ways[-1] = [ranking.compound(words[-1], COMPLETION / 2)]  # more likely a start than the s of "men's"
    marks = [list(terms_of(word)) for word in words]
    for start, end, _, replaces in expansions:
        if replaces:
            ways[start:end] = [[] for _ in range(start, end)]
    for start, end, stood_for, _ in [
        *filter(lambda each: _occurs(each, words, ranking.lexicon), respacings),
        *expansions,
    ]:
        for wording in stood_for:
            node = ranking.wording(
                wording, STAND_IN * _no_rarer(wording, words[start:end], ranking) / (end - start)
            )
            if node is not NOTHING:
                marks[start] += [term for word in wording for term in terms_of(word)]
                for n in range(start, end):
                    ways[n].append(node)
    if prefix and words[-1].joined:
        node, completions = _completed(words[-1], ranking)
        ways[-1].append(node)
        marks[-1] += completions

    optional = [word.joined in slight for word in words]
    optional[-1] &= not prefix
    return [
        Slot(any_of(ways[n], tie=0), ranking.idf(word), tuple(marks[n]), optional[n] and not all(optional))
        for n, word in enumerate(words)
    ]


def terms_of(word: Compound) -> tuple[str, ...]:
    return tuple(dict.fromkeys((word.joined or word.text, *word.parts)))


def _respacings(words: Sequence[Compound], slight: Container[str]) -> Iterator[Expansion]:
    """Neighbours written as one word, and a short word cut after its first letter or two (`e mail`)."""
    for start, word in enumerate(words):
        text = word.joined
        if not text or text in slight:
            continue
        for end in range(start + 2, min(start + 3, len(words)) + 1):
            run = [each.joined for each in words[start:end]]
            if all(run) and not all(map(str.isdigit, run)):
                yield Expansion(start, end, ((_plain("".join(run)),),), False)
        if len(word.parts) == 1 and text.isalpha() and 4 <= len(text) <= _LONGEST_SPLIT:
            halves = [(text[:cut], text[cut:]) for cut in (1, 2)]
            splits = [(_plain(head), _plain(tail)) for head, tail in halves if head not in slight]
            yield from (Expansion(start, start + 1, (split,), False) for split in splits)


def _occurs(respacing: Expansion, words: Sequence[Compound], lexicon: Lexicon) -> bool:
    """As a word of its own: `model s` is not `models`."""
    terms = [word.joined for word in respacing.wordings[0]]
    if len(terms) > 1:
        return lexicon.side_by_side(*terms)
    first = words[respacing.start].joined
    return lexicon.holds(terms[0]) and set(lexicon.stems(terms[0])).isdisjoint(lexicon.stems(first))


def _plain(text: str) -> Compound:
    return Compound((text,), text, text)


def _no_rarer(wording: Sequence[Compound], typed: Sequence[Compound], ranking: Ranking) -> float:
    """The factor that keeps a rare stand-in from outranking what was typed."""
    return min(1.0, sum(map(ranking.idf, typed)) / sum(map(ranking.idf, wording)))


def _completed(word: Compound, ranking: Ranking) -> tuple[Node, list[str]]:
    """Words that start like this one. They share one idf, so a rare completion gains nothing."""
    lexicon = ranking.lexicon
    fields = tuple(field for field in lexicon.prose if field in ranking.weights)
    if not word.joined.isalpha() and len(word.joined) < _SHORTEST_CODE_PREFIX:
        fields = tuple(field for field in fields if field == "title")
    elif not word.joined.isalpha() and "codes" in ranking.weights:
        fields += ("codes",)
    completions = lexicon.completions(word.joined, fields, _COMPLETIONS)
    idf = min([ranking.idf(word), *(entry.idf for entry in lexicon.load(completions).values())])
    terms = [
        Term(term.field, term.text, False, COMPLETION * ranking.weights[term.field], idf)
        for completion in completions
        for term in lexicon.entry(completion).terms
        if term.field in fields and not term.stemmed
    ]
    return any_of(terms, tie=0), completions
