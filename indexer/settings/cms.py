"""Settings of a CMS database."""

from dataclasses import dataclass

from indexer.settings.source import SourceSettings


@dataclass(frozen=True, kw_only=True)
class CmsSettings(SourceSettings):
    type = "cms"
