"""Turns text into terms, the same way for indexing and searching, and for every engine.

Text is split at white space into chunks, and each chunk is analysed alone, so a writer can analyse each
distinct chunk once. A chunk's parts take one position each; a compound such as `wi-fi` also gives its
joined form, at its first part's position.
"""

import re
import threading
import unicodedata
from collections.abc import Sequence

import Stemmer

VERSION = 1  # raise it with any change to the terms: indexes are then rebuilt
LONGEST_TERM = 64

Token = tuple[str, int]  # an exact term, and its position within the chunk

_PART = re.compile(r"[^\W_]+(?:\+\+|#)?")
_ACCENTS = re.compile("[\u0300-\u036f]")
_stemmers = threading.local()  # a Stemmer must not be shared between threads


def fold(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))


def analyse(chunk: str) -> tuple[list[Token], int]:
    """The tokens of one item of `text.split()` in order of position, and how many positions it takes."""
    parts = [part[:LONGEST_TERM] for part in _PART.findall(fold(chunk))]
    tokens = [(part, position) for position, part in enumerate(parts)]
    if len(parts) > 1:
        tokens.insert(1, ("".join(parts)[:LONGEST_TERM], 0))
    return tokens, len(parts)


def whole(text: str) -> str:
    """One term for a whole title, heading or code, whatever its spacing and punctuation."""
    return "".join(_PART.findall(fold(text)))[: 4 * LONGEST_TERM]


def stemmer_of(language: str) -> str:
    """The name of the stemmer for a record's language tag; "" if words are left as they are."""
    primary = language.partition("-")[0].lower() or "en"
    return {"en": "english", "de": "german", "fr": "french", "es": "spanish"}.get(primary, "")


def stems(terms: Sequence[str], stemmer: str) -> list[str]:
    """One stem for each exact term."""
    if not stemmer:
        return list(terms)
    if not hasattr(_stemmers, stemmer):
        setattr(_stemmers, stemmer, Stemmer.Stemmer(stemmer, 0))
    stemmed: list[str] = getattr(_stemmers, stemmer).stemWords(terms)
    return stemmed
