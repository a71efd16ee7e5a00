"""Words too slight to be required of a hit. They are indexed, and count in phrases and for closeness."""

from collections.abc import Iterable

from indexer.text.analysis import primary

# In folded form. Words that turn a meaning round (no, not, without) are not here.
_WORDS = {
    "en": "a an and are as at be by can do does for from how i in is it my of on or that the this to was were what"
    " when where which with",
    "de": "am das dem den der des die ein eine einem einen einer fur ich im in ist mit oder und von wie zu zum zur",
    "fr": "a au aux avec comment dans de des du en est et je la le les ou par pour sur un une",
    "es": "a al como con de del el en es la las los o para por que un una y",
    "it": "a al come con da dei del della di e gli i il in la le lo o per un una",
    "pt": "a ao as com como da das de do dos e em o os ou para por que um uma",
    "nl": "de een en het hoe ik in is met naar of op te van voor",
}


def stop_words(languages: Iterable[str]) -> frozenset[str]:
    return frozenset(word for tag in languages for word in _WORDS.get(primary(tag) or "en", "").split())
