"""How a core uses SolrCloud."""

from dataclasses import dataclass

from crawler.config import setting


@dataclass(frozen=True, kw_only=True)
class SolrSettings:
    shards: int = setting(1, "Shards of the collection.", minimum=1)
