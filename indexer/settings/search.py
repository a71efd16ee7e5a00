"""How a core ranks and matches. These take effect without reindexing."""

from dataclasses import dataclass

from crawler.config import setting


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    max_limit: int = setting(1000, "The most hits on one page.", minimum=1)
