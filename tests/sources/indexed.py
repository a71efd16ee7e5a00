"""A configuration file with real jobs and a real index behind it."""

from contextlib import closing

from indexer.jobs.core import Core
from indexer.live.core import LiveCore
from indexer.model.job import JobRequest
from indexer.model.result import SearchRequest
from indexer.settings.config import load_config


class Indexed:
    def __init__(self, file, workers, core="main"):
        self.file, self.workers, self.name = file, workers, core

    @property
    def config(self):
        return load_config(self.file, self.file.parent / "var")

    def core(self):
        return Core(self.config, self.name)

    def run(self, **request):
        with self.core() as core:
            return core.run(JobRequest(**request), "test", self.workers)

    def search(self, q="", **request):
        with closing(LiveCore(self.config, self.name)) as live:
            return live.searcher().search(SearchRequest(q=q, limit=100, **request))

    def found(self, q="", **request):
        return sorted(hit.id for hit in self.search(q, **request).hits)
