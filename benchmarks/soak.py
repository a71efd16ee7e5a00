"""Runs a server through hundreds of jobs while it is searched, and checks that nothing keeps growing.

Each cycle changes some pages of a site and some rows of a catalog, and runs a job; every tenth is a baseline.
Retention is cut to seconds, so that pruning reaches its steady state early. The last third of the cycles is
compared with the middle third.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.request import Request, urlopen

import psutil

from benchmarks import nginx
from benchmarks.processes import family, serving

PAGES, PRODUCTS, EDITS = 150, 2000, 10
MOST_GROWTH = 1.1
CONFIGURATION = """
[cores.main]
keep_for = 2
keep_jobs = 20

[sources.help]
type = "site"
start = "{url}"

[sources.shop]
type = "catalog"
path = "../shop.jsonl"
"""


class Content:
    def __init__(self, directory: Path) -> None:
        self._directory, self._chance = directory, random.Random(1)
        self.words = ["".join(self._chance.choices("abcdefghilmnoprstu", k=7)) for _ in range(3000)]
        self._rows = [self._row(number) for number in range(PRODUCTS)]
        (directory / "site").mkdir()
        links = "".join(f'<a href="{number}.html">Page {number}</a> ' for number in range(PAGES))
        (directory / "site/index.html").write_text(f"<title>Help</title><p>{self._text(50)}</p>{links}")
        for number in range(PAGES):
            self._write_page(number)

    def edit(self) -> None:
        for _ in range(EDITS):
            self._write_page(self._chance.randrange(PAGES))
            number = self._chance.randrange(PRODUCTS)
            self._rows[number] = self._row(number)
        (self._directory / "shop.jsonl").write_text("\n".join(self._rows))

    def _text(self, words: int) -> str:
        return " ".join(self._chance.choices(self.words, k=words))

    def _row(self, number: int) -> str:
        price = self._chance.randint(1, 99)
        return json.dumps({"id": number, "name": self._text(3), "description": self._text(40), "price": price})

    def _write_page(self, number: int) -> None:
        text = self._text(self._chance.randint(300, 500))
        (self._directory / f"site/{number}.html").write_text(f"<title>{self._text(3)}</title><p>{text}</p>")


def keep_searching(api: str, words: list[str], done: threading.Event) -> int:
    chance, count = random.Random(2), 0
    while not done.wait(0.01):
        with urlopen(f"{api}search?facet=source&q={'+'.join(chance.sample(words, 2))}") as reply:
            count += bool(json.load(reply)["hits"])
    return count


def sample(server: psutil.Process, var: Path) -> dict[str, float]:
    sizes = {}
    for path in var.rglob("*"):
        with suppress(FileNotFoundError):
            sizes[path.stat().st_ino] = path.stat().st_size  # hard links count once
    processes = family(server)
    return {
        "memory, MB": sum(process.memory_info().rss for process in processes) / 1e6,
        "open files": sum(process.num_fds() for process in processes),
        "threads": sum(process.num_threads() for process in processes),
        "segments": len(list(var.glob("cores/main/index/live/*.seg"))),
        "files on disk": len(sizes),
        "disk, MB": sum(sizes.values()) / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=300)
    cycles, samples, done = parser.parse_args().cycles, [], threading.Event()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        content = Content(home)
        (home / "conf").mkdir()
        with nginx.serve(home / "site") as site, ThreadPoolExecutor(1) as thread:
            (home / "conf/sitedex.toml").write_text(CONFIGURATION.format(url=site.url))
            with serving(home) as (address, server):
                api = f"{address}api/cores/main/"
                searches = thread.submit(keep_searching, api, content.words, done)
                try:
                    for cycle in range(cycles):
                        content.edit()
                        body = json.dumps({"mode": "partial" if cycle % 10 else "baseline"}).encode()
                        with urlopen(
                            Request(f"{api}jobs?wait=120", body, {"Content-Type": "application/json"})
                        ) as reply:
                            if (job := json.load(reply))["state"] != "published":
                                raise SystemExit(f"cycle {cycle}: {job}")
                        samples.append(sample(server, home / "var"))
                finally:
                    done.set()
                print(f"{cycles} jobs, {searches.result():,} searches with hits")
    third, growths = cycles // 3, []
    print(f"{'mean':16}{'middle third':>14}{'last third':>14}")
    for name in samples[0]:
        middle, last = (
            statistics.mean(s[name] for s in part) for part in (samples[third:-third], samples[-third:])
        )
        growths.append(last / middle)
        print(f"{name:16}{middle:14.1f}{last:14.1f}{growths[-1]:7.2f}×{'  GROWS' * (growths[-1] > MOST_GROWTH)}")
    sys.exit(max(growths) > MOST_GROWTH)


if __name__ == "__main__":
    main()
