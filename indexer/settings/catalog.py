"""Settings of a product catalog."""

from dataclasses import dataclass

from indexer.settings.source import SourceSettings


@dataclass(frozen=True, kw_only=True)
class CatalogSettings(SourceSettings):
    type = "catalog"
