"""Checks a crawl of real sites against `wget -r`, and that an unchanged recrawl costs no download.

Both fetch from one nginx, whose log says what each asked for. Exits with 1 if a check fails.
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from benchmarks.nginx import Nginx, Request, serve, wget
from crawler.workers import Workers
from indexer.jobs.core import Core
from indexer.model.job import JobRequest
from indexer.model.record import Record
from indexer.settings.config import parse_config

SITES = ("python", "postgres", "django")
LEAST_INDEXED = 0.98
SHOWN = 25
# What UTF-8 looks like when it is read as Latin-1 or windows-1252, and what an undecodable byte becomes.
_GARBLED = re.compile("[ÃÐÑØÙÎ][\x80-\xbf].{0,2}[ÃÐÑØÙÎ][\x80-\xbf]|â€[™œ“]|\ufffd")


def pages_among(requests: list[Request]) -> set[str]:
    paths = (unquote(request.path) for request in requests if request.status == 200)
    return {path for path in paths if path.endswith((".html", ".htm", "/"))}


def starts_of(directory: Path) -> list[str]:
    """A site with no front page, such as one with a directory for each language, starts in each directory."""
    if (directory / "index.html").exists():
        return [f"{directory.name}/index.html"]
    return [f"{directory.name}/{page.parent.name}/index.html" for page in sorted(directory.glob("*/index.html"))]


def check(nginx: Nginx, directory: Path, scratch: Path, workers: Workers) -> bool:
    starts = [nginx.url + start for start in starts_of(directory)]
    fetch = [*wget(nginx.url), "--delete-after", "-P", str(scratch / "w"), *starts]
    subprocess.run(fetch, check=False)  # it exits with 8 for any broken link
    wanted = pages_among(nginx.take_requests())
    site = {"type": "site", "start": starts, "languages": {"/([a-z]{2}-[A-Z]{2})/": r"\1"}}
    config = parse_config({"sources": {"site": site}}, None, scratch / "var")
    with Core(config, "main") as core:
        first = core.run(JobRequest(), "benchmark", workers)
        unfetched = wanted - pages_among(nginx.take_requests())
        records = {unquote(record.id.removeprefix(nginx.url[:-1])): record for record in core.records()}
        left_out = sorted(wanted - records.keys())
        share = 1 - len(left_out) / len(wanted)
        print(f"{directory.name}: wget fetched {len(wanted):,} pages, of which Sitedex missed {len(unfetched)}")
        print(f"  indexed {share:.2%} of them; the job is {first.state}, with {first.counts}")
        for path in left_out[:SHOWN]:
            print(f"  {path}: {core.why(nginx.url + path[1:]).sentences[0]}")
        garbled = report_languages(list(records.values()))
        again = core.run(JobRequest(), "benchmark", workers)
    bodies = [request for request in nginx.take_requests() if request.status == 200 and request.size]
    print(f"  the recrawl is {again.state}, and downloaded {len(bodies)} bodies", *(r.path for r in bodies[:SHOWN]))
    return not (unfetched or garbled or bodies) and share >= LEAST_INDEXED and again.state == "unchanged"


def report_languages(records: list[Record]) -> int:
    """Returns how many pages were decoded wrongly."""
    languages = Counter(record.language or "none" for record in records if record.type == "page")
    print(f"  languages ({len(languages)}): {', '.join(f'{name} {n}' for name, n in sorted(languages.items()))}")
    garbled = [record.id for record in records if len(_GARBLED.findall(record.body)) > 0.002 * len(record.body)]
    print(f"  garbled pages: {len(garbled)}", *garbled[:SHOWN])
    return len(garbled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=Path, required=True, help="holds one directory of pages for each site")
    parser.add_argument("--site", action="append", help=f"a site to crawl; the default is {', '.join(SITES)}")
    options = parser.parse_args()
    passed = True
    with serve(options.sites, log=True) as nginx, Workers() as workers:
        for name in options.site or SITES:
            with tempfile.TemporaryDirectory() as scratch:
                passed &= check(nginx, options.sites / name, Path(scratch), workers)
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()
