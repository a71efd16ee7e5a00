"""Makes the engine that a core's settings name. Only that one is imported."""

from typing import TYPE_CHECKING

from indexer.settings.config import Config

if TYPE_CHECKING:
    from indexer.engines.protocol import Engine


def engine_for(config: Config, core: str) -> "Engine":
    from indexer.engines.whoosh.engine import WhooshEngine

    return WhooshEngine(config.core_directory(core) / "index", config.core(core).whoosh)
