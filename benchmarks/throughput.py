"""Searches a second over HTTP on real sites: `sitedex serve` on Whoosh, beside a plain Solr asked directly.

Both give the same result page: a count, a facet, and ten hits with title, address and a marked snippet. Queries
are one to three neighbouring words of titles and headings, in the same order for both, and neither caches results.
Solr is one node with one shard, English stems, all words required, and offsets in its postings for quick snippets.
The client runs on the same machine, so each server's CPU time for a search is given too.

Then Sitedex's latency under a steady load, idle and while it runs a baseline.
"""

import argparse
import json
import random
import re
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request

import psutil

from benchmarks.processes import SITEDEX, measure, serving
from benchmarks.traffic import after, send, usage
from indexer.jobs.core import Core
from indexer.model.record import Record
from indexer.settings.config import Config
from tests.solr import Cloud, opener

SITES = ("python", "postgres", "django")
CONNECTIONS = 16
STEADY_RATE = 100  # searches a second, at most
SOLR_FIELDS = [
    {"name": "title", "type": "text_en"},
    {"name": "body", "type": "text_en", "storeOffsetsWithPositions": True},
    {"name": "source", "type": "string"},
]
SOLR_PAGE = {
    "q": "{!edismax cache=false qf='title^2 body' q.op=AND v=$words}",
    "fl": "id,title,score",
    "facet": "true",
    "facet.field": "source",
    "hl": "true",
    "hl.fl": "body",
    "hl.fragsize": 200,
    "hl.defaultSummary": "true",
    "echoParams": "none",
    "indent": "false",
}


def draw_queries(records: Sequence[Record], chance: random.Random) -> list[str]:
    queries = set()
    for text in (text for r in records for text in (r.title, *(section.heading for section in r.sections))):
        if words := re.findall(r"\b[a-z]{3,}\b", text.lower()):
            start = chance.randrange(len(words))
            queries.add(" ".join(words[start : start + chance.randint(1, 3)]))
    return chance.sample(sorted(queries), len(queries))


def saturate(
    name: str, urls: Sequence[str], server: psutil.Process, options: argparse.Namespace
) -> tuple[float, float]:
    """Searches a second, and for a second of the server's CPU. It warms up on the other half of the queries."""
    send(cycle(urls[1::2]), CONNECTIONS, until=after(options.warm_up))
    before = usage(server)[0]
    traffic = send(cycle(urls[::2]), CONNECTIONS, until=after(options.seconds))
    cpu, memory = usage(server)
    replies = list(map(json.loads, traffic.replies))
    hits = sum(len(reply["hits"] if "hits" in reply else reply["highlighting"]) for reply in replies) / len(replies)
    each = (cpu - before) * 1000 / len(traffic.latencies)
    times = f"{traffic.percentile(50):9.1f}{traffic.percentile(95):9.1f}{each:9.2f}"
    print(f"{name:10}{traffic.rate:12,.0f}{times}{memory / 1e6:9,.0f}{hits:13.1f}", flush=True)
    return traffic.rate, 1000 / each


def run_baseline(base: str) -> str:
    def ask(path: str, body: bytes | None = None) -> dict[str, object]:
        request = Request(f"{base}api/cores/main/jobs{path}", body, {"Content-Type": "application/json"})
        with opener().open(request) as reply:
            return json.load(reply)

    job = ask("", b'{"mode": "baseline"}')
    while job["state"] in ("queued", "running"):
        job = ask(f"/{job['id']}?wait=30")
    return str(job["state"])


def during_a_baseline(base: str, urls: Iterator[str], seconds: float) -> None:
    pause = CONNECTIONS / STEADY_RATE
    idle = send(urls, CONNECTIONS, until=after(seconds), pause=pause)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(run_baseline, base)
        busy = send(urls, CONNECTIONS, until=job.done, pause=pause)
    if job.result() != "published":
        raise SystemExit(f"the baseline ended as {job.result()}")
    quiet, loaded = idle.percentile(95), busy.percentile(95)
    print(
        f"Sitedex at {idle.rate:.0f} searches a second: p95 {quiet:.1f} ms idle, {loaded:.1f} ms during a "
        f"baseline of {busy.seconds:.0f} s ({loaded / quiet:.1f}×) over {len(busy.latencies):,} searches"
    )


def fill_solr(cloud: Cloud, records: Sequence[Record]) -> None:
    cloud.command("CREATE", name="plain", numShards=1)
    cloud.ask("plain/schema", {"add-field": SOLR_FIELDS})
    documents = [{"id": r.url, "title": r.title, "body": r.body, "source": r.source} for r in records]
    cloud.ask("plain/update", documents, commit="true")
    cloud.ask("plain/update", {"optimize": {}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sites", type=Path, required=True, help="a directory with a directory for each site")
    parser.add_argument("--only", nargs="+", default=SITES, metavar="SITE")
    parser.add_argument("--seconds", type=float, default=30, help="of each timed run")
    parser.add_argument("--warm-up", type=float, default=90, help="seconds for each server; Java needs them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="sitedex-bench-") as name:
        directory = Path(name)
        for site in options.only:
            pages = (options.sites / site).absolute()
            measure([*SITEDEX, "index", pages, "--base-url", f"https://{site}.example/"], directory)
        with Core(Config(var=directory / "var"), "main") as core:
            records = list(core.records())
        queries = draw_queries(records, random.Random(1))
        print(f"{len(records):,} pages, {len(queries):,} different queries, {CONNECTIONS} connections")
        print(f"{'':10}{'searches/s':>12}{'p50, ms':>9}{'p95, ms':>9}{'CPU, ms':>9}{'MB':>9}{'hits a page':>13}")
        with Cloud(directory, 1, {"SOLR_HEAP": "1g"}) as cloud:
            fill_solr(cloud, records)
            urls = [f"{cloud.urls[0]}/plain/select?{urlencode({**SOLR_PAGE, 'words': q})}" for q in queries]
            theirs = saturate("Solr", urls, psutil.Process(cloud.nodes[0].process.pid), options)
        with serving(directory) as (base, server):
            urls = [f"{base}api/cores/main/search?{urlencode({'q': q, 'facet': 'source'})}" for q in queries]
            ours = saturate("Sitedex", urls, server, options)
            rate, for_cpu = ours[0] / theirs[0], ours[1] / theirs[1]
            print(f"Sitedex ÷ Solr: {rate:.2f}× the searches a second, {for_cpu:.2f}× for the same CPU")
            during_a_baseline(base, cycle(urls), options.seconds)


if __name__ == "__main__":
    main()
