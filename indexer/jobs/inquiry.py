"""Answers about a core: its status, and why something is or is not indexed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from indexer.jobs.home import Home, Orphan
from indexer.jobs.scheduler import Scheduler
from indexer.model.job import now
from indexer.model.reading import Problem
from indexer.model.record import Key, Record, unpack
from indexer.model.status import CoreStatus, GenerationStatus, SourceStatus, Why
from indexer.settings.source import SourceSettings
from indexer.sources.protocol import Source
from indexer.store.history import WHOLE_CORE
from indexer.store.records import LiveSource, Store
from indexer.store.stage import Stage

GENERATIONS_SHOWN = 50
TEXT_SHOWN = 200


def status(home: Home, scheduler: Scheduler, jobs: int, *, broken_links: bool) -> CoreStatus:
    with home.store() as store:
        generations = store.generations(GENERATIONS_SHOWN)
        entries = store.sources(generations[0].number if generations else 0)
    paused, successes = home.history.paused(), home.history.successes()
    held = {source.name: job.id for job in home.history.holding() for source in job.held_sources}
    sources = [
        SourceStatus(
            name=name,
            type=settings.type,
            records=entries[name].records if name in entries else 0,
            readable=home.readable(name, settings),
            private=settings.public is False,
            paused=bool(paused & {name, WHOLE_CORE}),
            last_success=successes.get(name),
            held_job=held.get(name),
            broken_links=tuple(p for p in problems(home, name, settings) if p.broken_link) if broken_links else (),
        )
        for name, settings in home.sources().items()
    ]
    shown = {
        job.id: job for job in (*home.history.recent(jobs), *home.history.open_jobs(), *home.history.holding())
    }
    return CoreStatus(
        core=home.name,
        engine=home.settings.engine,
        generation=generations[0].number if generations else 0,
        records=sum(entry.records for entry in entries.values()),
        last_success=successes.get(WHOLE_CORE),
        paused=WHOLE_CORE in paused,
        sources=tuple(sources),
        next_runs=tuple(scheduler.next_runs(now())),
        generations=tuple(
            GenerationStatus(g.number, g.job, datetime.fromtimestamp(g.published, UTC), g.records)
            for g in generations
        ),
        jobs=tuple(shown[id] for id in sorted(shown, reverse=True)),
    )


def problems(home: Home, name: str, settings: SourceSettings) -> list[Problem]:
    if settings.type != "site":
        return []
    with home.store() as store, _opened(home, store, name, settings) as source:
        return source.problems() if source else []


def why(home: Home, target: str) -> Why:
    target = target.strip()
    sentences: list[str] = []
    records: list[Record] = []
    with home.store() as store:
        live = store.live()
        found = store.find(target, live)
        for name, settings in home.sources().items():
            with _opened(home, store, name, settings) as source:
                ids = [target, source.identify(target) if source else target, *(i for s, i in found if s == name)]
                for key in dict.fromkeys((name, id) for id in ids):
                    blob = store.blob(key, live)
                    records += [unpack(blob)] if blob else []
                    told = _indexed(store, live, records[-1]) if blob else _absent(store, live, key)
                    sentences += [*told, *_remarked(home, store, key, indexed=bool(blob))]
                sentences += [f"{name}: {sentence}" for sentence in (source.explain(target) if source else ())]
    if not sentences:
        sentences.append(f'No source of the core "{home.name}" has met this address, id or SKU.')
    return Why(target, bool(records), tuple(dict.fromkeys(sentences)), tuple(records))


@contextmanager
def _opened(home: Home, store: Store, name: str, settings: SourceSettings) -> Iterator[Source | None]:
    if isinstance(settings, Orphan):
        yield None
    else:
        with closing(home.open_source(name, settings, LiveSource(store, name))) as source:
            yield source


def _when(store: Store, number: int) -> str:
    generation = store.generation(number)
    if generation is None:
        return f"generation {number}"
    published = datetime.fromtimestamp(generation.published)
    return f"generation {number} (job {generation.job}, {published:%a %d %b %Y %H:%M})"


def _indexed(store: Store, live: int, record: Record) -> Iterator[str]:
    key = (record.source, record.id)
    born, _, _ = store.life(key, live) or (live, 0, "")
    yield f'{record.source}: Indexed as the {record.type} "{record.title}", as it is since {_when(store, born)}.'
    if text := " ".join(record.body[: 2 * TEXT_SHOWN].split()):
        yield f"Its text has {len(record.body):,} characters and starts: {text[:TEXT_SHOWN]}"
    for page, (source, id) in store.twins(live):
        if page == key:
            yield f'It is the page of the product "{id}" in {source}, so searches show that product instead.'
            break


def _absent(store: Store, live: int, key: Key) -> Iterator[str]:
    if life := store.life(key, live):
        yield f"{key[0]}: Removed in {_when(store, life[1])}: {life[2]}."


def _remarked(home: Home, store: Store, key: Key, *, indexed: bool) -> Iterator[str]:
    for kind, place, message in store.remarks(key):
        where = f" ({place})" if place and place != key[1] else ""
        if kind == "skipped":
            yield f"{key[0]}: Left out{where}: {message}"
        else:
            yield f"{key[0]}: The last reading failed{where}: {message}" + "; the earlier record was kept" * indexed
    for job in home.history.holding():
        stage = Stage(home.directory, job.id, key[0])
        if any(source.name == key[0] for source in job.held_sources) and (change := stage.change_to(key[1])):
            yield f"{key[0]}: Job {job.id} is held, and would {change} it."
