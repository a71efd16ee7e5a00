"""Settings of a crawled site or a directory of pages."""

from dataclasses import dataclass

from indexer.settings.source import SourceSettings


@dataclass(frozen=True, kw_only=True)
class SiteSettings(SourceSettings):
    type = "site"
