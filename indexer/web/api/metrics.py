"""Prometheus metrics. They are read from the cores' databases, so every process gives the same."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from indexer.jobs.core import Core
from indexer.model.job import now
from indexer.model.status import CoreStatus
from indexer.web.service import service_of

ENDINGS = ("published", "unchanged", "held", "failed", "aborted")
GAUGES = {
    "generation": "The live generation.",
    "records": "Live records.",
    "last_success_timestamp_seconds": "When a job last ended well; 0 if none has.",
    "last_success_age_seconds": "How long ago that was; +Inf if none has.",
    "last_job_duration_seconds": "How long the latest job that ended took.",
    "last_job_failed_records": "The pages or rows that it could not read.",
    "jobs_queued": "Jobs that wait.",
    "jobs_running": "Jobs that run.",
    "jobs_held": "Jobs that wait for someone to publish or discard them.",
    "source_records": "A source's live records.",
    "source_last_success_timestamp_seconds": "When the source was last read well; 0 if never.",
    "source_last_success_age_seconds": "How long ago that was; +Inf if never.",
    "source_held": "1 if the loss guard holds the source.",
    "source_paused": "1 if its schedules are paused.",
}


class _Reading(NamedTuple):
    status: CoreStatus
    totals: dict[str, int]


class _Scrape:
    def __init__(self, readings: Sequence[_Reading]) -> None:
        self._readings = readings

    def collect(self) -> list[Metric]:
        gauges = {name: GaugeMetricFamily(f"sitedex_{name}", help) for name, help in GAUGES.items()}
        ended = CounterMetricFamily("sitedex_jobs", "Jobs that have ended, by state.", labels=("core", "state"))
        for status, totals in self._readings:
            for name, labels, value in _samples(status):
                gauges[name].add_sample(gauges[name].name, labels, value)
            for state in ENDINGS:
                ended.add_metric((status.core, state), totals.get(state, 0))
        return [*gauges.values(), ended]


def _samples(status: CoreStatus) -> Iterator[tuple[str, dict[str, str], float]]:
    values = {
        "generation": status.generation,
        "records": status.records,
        **_success(status.last_success),
        "jobs_queued": sum(job.state == "queued" for job in status.jobs),
        "jobs_running": sum(job.state == "running" for job in status.jobs),
        "jobs_held": sum(bool(job.held_sources) for job in status.jobs),
    }
    if last := next((job for job in status.jobs if job.finished), None):
        values |= {"last_job_duration_seconds": last.seconds, "last_job_failed_records": last.counts.failed}
    yield from ((name, {"core": status.core}, value) for name, value in values.items())
    for source in status.sources:
        values = {"records": source.records, "held": source.held_job is not None, "paused": source.paused}
        for name, value in (values | _success(source.last_success)).items():
            yield f"source_{name}", {"core": status.core, "source": source.name}, float(value)


def _success(at: datetime | None) -> dict[str, float]:
    """An alert on the age must fire for what has never worked, too."""
    return {
        "last_success_timestamp_seconds": at.timestamp() if at else 0.0,
        "last_success_age_seconds": (now() - at).total_seconds() if at else float("inf"),
    }


def _read(core: Core) -> _Reading:
    return _Reading(core.status(broken_links=False), core.home.history.totals())


async def metrics(request: web.Request) -> web.Response:
    service = service_of(request)
    readings = [await service.core(name).with_core(_read) for name in service.config.core_names()]
    return web.Response(body=generate_latest(_Scrape(readings)), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


routes = (web.get("/metrics", metrics),)
