"""A core's searcher, kept at the live generation."""

from indexer.engines.choice import engine_for, solr_engine
from indexer.live.followers import Follower, StoreFollower
from indexer.live.indexes import guarded
from indexer.model.errors import UsageError
from indexer.search.searcher import Searcher
from indexer.search.tuning import TuningFiles
from indexer.settings.config import Config
from indexer.store.pointer import LivePointer


class LiveCore:
    """Picks up what any process publishes. Safe to use from several threads.

    With `search_only` everything comes from Solr, synonyms and pins too, and nothing from the core's directory.
    """

    def __init__(self, config: Config, name: str, *, search_only: bool = False) -> None:
        self.name = name
        self.settings = config.core(name)
        self.tuning = TuningFiles(self.settings.search, config.core_directory(name))
        self._private = {source for source, settings in config.sources.items() if settings.public is False}
        self._tuning = self.tuning.__call__
        self._current: tuple[object, Searcher] | None = None
        self._follower: Follower
        pointer = LivePointer(config.core_directory(name))
        if self.settings.engine == "solr":
            from indexer.live.solr import SolrFollower

            engine, refresh = solr_engine(config, name), self.settings.solr.refresh
            self._follower = follower = SolrFollower(engine, None if search_only else pointer, refresh)
            if search_only:
                self._tuning = follower.tuning
        elif search_only:
            raise UsageError(f'--search-only answers from Solr, but core "{name}" does not have engine = "solr"')
        else:
            self._follower = StoreFollower(name, engine_for(config, name), pointer)

    def searcher(self) -> Searcher:
        """Use one searcher for one request: it is a single generation.

        Raises DamagedIndex when the index must be rebuilt, which a job of kind `rebuild` does.
        """
        index, current = self._follower.index(), self._current
        if current is None or current[0] is not index:
            searcher = Searcher(guarded(index, self._private), self.settings.search, self._tuning)
            current = self._current = index, searcher
        return current[1]

    def close(self) -> None:
        self._current = None
        self._follower.close()
