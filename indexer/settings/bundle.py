"""Settings of a source of publishing bundles."""

from dataclasses import dataclass

from indexer.settings.source import SourceSettings


@dataclass(frozen=True, kw_only=True)
class BundleSettings(SourceSettings):
    type = "bundle"
