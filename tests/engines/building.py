"""Builds indexes for tests, with a dictionary in place of the store."""

from indexer.engines.protocol import Build
from indexer.engines.whoosh.engine import WhooshEngine
from indexer.model.record import pack
from indexer.model.schema import Edition
from indexer.settings.whoosh import WhooshSettings


class Shelf:
    """Takes an engine from one generation to the next, as jobs do."""

    def __init__(self, engine, workers, fields=(), dimensions=(), private_sources=()):
        self.engine = engine
        self.workers = workers
        self.published = {
            "fields": tuple(fields),
            "dimensions": tuple(dimensions),
            "private_sources": tuple(private_sources),
        }
        self.records = {}
        self.generation = 0

    def plan(self, records=(), removed=(), baseline=False, **options):
        """The Build for the next generation, with these records added or replaced and these keys removed."""
        changed = {(record.source, record.id): record for record in records}
        self.records.update(changed)
        for key in removed:
            self.records.pop(key, None)
        self.generation += 1
        return Build(
            edition=Edition(generation=self.generation, records=len(self.records), **self.published),
            records=self._blobs,
            workers=self.workers,
            base=None if baseline or self.generation == 1 else self.generation - 1,
            changed={*changed, *removed},
            **options,
        )

    def publish(self, records=(), removed=(), baseline=False):
        build = self.plan(records, removed, baseline)
        self.engine.stage(build)
        self.engine.check(build)
        self.engine.publish(build)
        self.engine.prune(self.generation)
        return self.engine.open(self.generation)

    def _blobs(self, keys):
        return (pack(record).blob for key, record in self.records.items() if keys is None or key in keys)


def build_index(tmp_path, workers, records, fields=(), dimensions=(), private_sources=()):
    engine = WhooshEngine(tmp_path / "index", WhooshSettings())
    return Shelf(engine, workers, fields, dimensions, private_sources).publish(records)
