"""Jobs whose records come from a store or a stage, with no source at hand."""

from collections.abc import Iterator

import msgspec

from indexer.jobs.intake import Intake, Work
from indexer.model.errors import NotFound, UsageError
from indexer.model.job import TaskReport
from indexer.model.reading import Outcome
from indexer.model.record import Packed, Record, Scalar, Value, pack, unpack
from indexer.store.records import Store
from indexer.store.stage import Stage, Summary

NOTHING = Outcome(complete=True)


class Rollback(Intake):
    def export(self, task: TaskReport) -> None:
        generation = self.work.job.request.generation or 0
        if not self.store.generation(generation):
            raise NotFound(f"generation {generation} is no longer kept")
        # Before the commit, so that no kill can leave the source rolled back and still scheduled.
        self.work.home.history.set_paused([self.name], True)
        self.report.notes.append("its schedules are paused until `sitedex resume`")
        version = self.store.versions(generation).get(self.name)
        entry, current = version.entry if version else None, self.live_entry()
        self.report.type = known.type if (known := entry or current) else ""
        self.fill(self.store.differences(self.name, generation, self.store.live()), task)
        summary = Summary(
            entry=entry,
            outcome=self.store.outcome(self.name, generation) or NOTHING,
            counts=self.compare(complete=False),
            origin=version.origin if version else 0,
        )
        self.conclude(summary, None)


class Removal(Intake):
    def export(self, task: TaskReport) -> None:
        self.report.type = entry.type if (entry := self.live_entry()) else ""
        self.fill((), task)
        self.conclude(Summary(entry=None, outcome=NOTHING, counts=self.compare(complete=True)), None)
        if self.name in self.work.home.config.sources_of(self.work.home.name):
            self.report.notes.append("it is still in the configuration, so the next job will read it again")


class Release(Intake):
    """Publishes exactly what a held job staged. Any later change to the source would have superseded it."""

    def __init__(self, work: Work, name: str) -> None:
        super().__init__(work, name)
        self._held = work.job.request.held_job or 0
        self.stage = Stage(work.home.directory, self._held, name)

    def export(self, task: TaskReport) -> None:
        held = {source.name: source for source in self.work.home.history.job(self._held).held_sources}
        if self.name not in held or not self.stage.path.exists():
            raise UsageError(f"job {self._held} no longer holds it")
        self.summary = self.stage.summary()
        self.report.type, self.report.counts, self.report.state = held[self.name].type, self.summary.counts, "ready"
        task.records = self.summary.counts.read


class Promotion(Intake):
    def export(self, task: TaskReport) -> None:
        home, request = self.work.home, self.work.job.request
        with Store(home.config.core_directory(request.from_core)) as origin:
            origin.rows("BEGIN")  # one generation throughout, whatever that core publishes and prunes meanwhile
            generation = origin.live()
            entry, outcome = origin.sources(generation).get(self.name), origin.outcome(self.name, generation)
            if entry is None or outcome is None:
                raise NotFound(f'the core "{request.from_core}" no longer has it')
            self.report.type = entry.type
            self.fill(_rewritten(origin.packed(self.name, generation), request.rewrite), task)
        mine = self.live_entry()
        entry = msgspec.structs.replace(entry, remembered=mine.remembered if mine else {})
        if entry.type == "site":  # its state speaks of the other core's crawls
            outcome = msgspec.structs.replace(outcome, state=b"")
        summary = Summary(entry=entry, outcome=outcome, counts=self.compare(complete=True))
        self.conclude(summary, home.settings.guard)


def _rewritten(records: Iterator[Packed], rewrite: tuple[str, str] | None) -> Iterator[Packed]:
    for packed in records:
        if rewrite is None:
            yield packed
        else:
            moved = pack(readdressed(unpack(packed.blob), *rewrite))
            yield packed if moved.digest == packed.digest else moved


def readdressed(record: Record, old: str, new: str) -> Record:
    """The record with one address prefix replaced by another, in its id, links and fields."""
    old, new = old.rstrip("/"), new.rstrip("/")

    def address(text: str) -> str:
        under = text.startswith(old) and text[len(old) : len(old) + 1] in ("", "/", "?", "#")
        return new + text[len(old) :] if under else text

    def scalar(value: Scalar) -> Scalar:
        return address(value) if isinstance(value, str) else value

    def fields(values: dict[str, Value]) -> dict[str, Value]:
        return {name: tuple(map(scalar, v)) if isinstance(v, tuple) else scalar(v) for name, v in values.items()}

    replace = msgspec.structs.replace
    return replace(
        record,
        id=address(record.id),
        url=address(record.url),
        translation_of=address(record.translation_of),
        fields=fields(record.fields),
        variants=tuple(replace(v, url=address(v.url), fields=fields(v.fields)) for v in record.variants),
    )
