"""Settings of the HTTP service."""

from dataclasses import dataclass
from pathlib import Path

from crawler.config import setting


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    token: str = setting("", "Guards every operation. The default is `SITEDEX_TOKEN`.", secret=True)
    search_token: str = setting("", "Read-only: searches private sources too.", secret=True)
    public_url: str = setting("", "The address that people use, when behind a proxy.")
    import_roots: tuple[Path, ...] = setting((), "More directories that runs may be imported from.")
