"""Builds and searches generated catalogs of growing size, with Solr beside the largest if a core is given.

Every search is a new one: words, often filters on the variants, four facets, and sometimes a sort by price.
Solr holds each product with its SKUs as a block, so that it too filters by variant and counts products.
"""

import argparse
import json
import random
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from http.client import HTTPConnection
from itertools import accumulate, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil

from crawler.workers import Workers
from indexer.engines.protocol import Build
from indexer.engines.whoosh.engine import WhooshEngine
from indexer.model.record import Key, Record, Variant, pack, unpack
from indexer.model.result import SearchRequest
from indexer.model.schema import Edition, Field
from indexer.search.searcher import Searcher
from indexer.settings.search import SearchSettings
from indexer.settings.whoosh import WhooshSettings

FIELDS = (
    Field("brand", searchable=True, public=True),
    Field("category", "path", searchable=True, public=True),
    Field("color", searchable=True, public=True),
    Field("price", "float", public=True),
    Field("size", public=True),
)
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
WORDS = random.Random(0).sample([a + b + c for a in SYLLABLES for b in SYLLABLES for c in SYLLABLES], 30_000)
ZIPF = list(accumulate(1 / rank for rank in range(5, len(WORDS) + 5)))
COLORS = ("Black", "White", "Red", "Blue", "Green", "Grey", "Navy", "Pink", "Brown", "Yellow")
SIZES = ("XS", "S", "M", "L", "XL", "XXL")
SEARCHES = 300


def words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=count))


def product(number: int, variants: int) -> Record:
    chance = random.Random(number)
    options = chance.sample([(color, size) for color in chance.sample(COLORS, 3) for size in SIZES], variants)
    price = chance.randint(5, 300) - 0.01
    return Record(
        id=f"P{number:07}",
        source="shop",
        type="product",
        url=f"https://shop.example/p/{number}",
        title=words(chance, 4),
        body=words(chance, 30),
        fields={
            "brand": WORDS[-chance.randint(1, 400)],
            "category": " > ".join(WORDS[1000 + chance.randrange(12) + 12 * level] for level in range(3)),
        },
        variants=tuple(
            Variant(f"P{number:07}-{n}", fields={"color": color, "size": size, "price": price + n})
            for n, (color, size) in enumerate(options)
        ),
    )


def requests(seed: int) -> Iterator[SearchRequest]:
    chance = random.Random(seed)
    for _ in range(SEARCHES):
        low = chance.randint(5, 200)
        filters = (f"color:{chance.choice(COLORS)}", f"size:{chance.choice(SIZES)}", f"price:{low}..{low + 80}")
        yield SearchRequest(
            q=words(chance, chance.choice([0, 1, 1, 1, 1, 2, 2, 2])),
            filters=tuple(chance.sample(filters, chance.randint(0, 2))),
            facets=("brand", "category", "color", "size"),
            sort=chance.choice(["", "", "", "price"]),
        )


def time_searches(search: Callable[[SearchRequest], object]) -> str:
    for request in (*requests(1), *requests(2)):  # lets Java compile, and both fill their caches
        search(request)
    times = []
    for request in requests(3):
        started = time.perf_counter()
        search(request)
        times.append((time.perf_counter() - started) * 1000)
    return f"p50 {statistics.median(times):.1f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms"


def peak_memory(work: Callable[[], None]) -> float:
    """The most megabytes that this process gained and its workers held, together, during `work`."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.05):
            samples.append(sum(each.memory_info().rss for each in (process, *process.children())))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return float(max(samples) - samples[0]) / 2**20


def measure(directory: Path, blobs: Sequence[bytes]) -> None:
    def records(keys: Collection[Key] | None) -> Iterator[bytes]:
        return iter(blobs) if keys is None else (blobs[int(name[1:])] for _, name in keys)

    def job(generation: int, **partial: Any) -> float:
        started = time.perf_counter()
        edition = Edition(generation=generation, records=len(blobs), fields=FIELDS)
        build = Build(edition=edition, records=records, workers=workers, **partial)
        engine.stage(build)
        engine.check(build)
        engine.publish(build)
        engine.prune(generation)
        return time.perf_counter() - started

    engine, seconds = WhooshEngine(directory, WhooshSettings()), []
    with Workers(2) as workers:
        memory = peak_memory(lambda: seconds.append(job(1)))
        partials = [job(n, base=n - 1, changed=[("shop", f"P{n * 7919 % len(blobs):07}")]) for n in range(2, 22)]
    files = list((directory / "live").glob("*.seg"))
    size = sum(file.stat().st_size for file in files) / 2**20
    print(f"  build {seconds[0]:.1f} s in {memory:.0f} MB; {len(files)} segments, {size:.0f} MB on disk")
    print(f"  one changed product: {statistics.median(partials) * 1000:.0f} ms")
    started = time.perf_counter()
    searcher = Searcher(engine.open(21), SearchSettings())
    searcher.search(SearchRequest(q=WORDS[200]))
    print(f"  open and search once: {(time.perf_counter() - started) * 1000:.0f} ms")
    print(f"  faceted search: {time_searches(searcher.search)}")


class Solr:
    """An empty core made from Solr's `_default` configuration."""

    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)
        self._connection = HTTPConnection(self._url.netloc)

    def post(self, route: str, body: object) -> Any:
        self._connection.request(
            "POST", self._url.path + route, json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        reply = json.load(self._connection.getresponse())
        if "error" in reply:
            raise SystemExit(f"Solr refused {route}: {reply['error']}")
        return reply

    def load(self, blobs: Sequence[bytes]) -> None:
        documents = map(self._document, map(unpack, blobs))
        while batch := list(islice(documents, 2000)):
            self.post("/update", batch)
        self.post("/update", {"commit": {}})

    @staticmethod
    def _document(record: Record) -> dict[str, object]:
        brand, category = str(record.fields["brand"]), str(record.fields["category"])
        skus = [
            {"id": v.id, "color_s": v.fields["color"], "size_s": v.fields["size"], "price_d": v.fields["price"]}
            for v in record.variants
        ]
        return {
            "id": record.id,
            "type_s": "product",
            "title_txt_en": record.title,
            "body_txt_en": record.body,
            "brand_s": brand,
            "category_s": category.split(" > ")[0],
            "more_txt_en": f"{brand} {category}",
            "lowest_d": skus[0]["price_d"],
            "_childDocuments_": skus,
        }

    def search(self, request: SearchRequest) -> Any:
        """Sorts by a stored lowest price, which is less work than Sitedex's sort by the variants that pass."""
        given = dict(text.split(":") for text in request.filters)
        rules = {
            name: f"price_d:[{value.replace('..', ' TO ')}]" if name == "price" else f"{name}_s:{value}"
            for name, value in given.items()
        }
        facets: dict[str, Any] = {name: {"type": "terms", "field": f"{name}_s"} for name in request.facets}
        for name in ("color", "size"):
            others = [rule for field, rule in rules.items() if field != name]
            facets[name]["domain"] = {"excludeTags": "skus", "blockChildren": "type_s:product", "filter": others}
            facets[name]["facet"] = {"products": "uniqueBlock(_root_)"}
        on_skus = "{!parent tag=skus which=type_s:product}" + " ".join(f"+{rule}" for rule in rules.values())
        search = {
            "query": request.q or "*:*",
            "filter": ["type_s:product", *[on_skus] * bool(rules)],
            "facet": facets,
            "sort": "lowest_d asc" if request.sort else "score desc",
            "params": {"defType": "edismax", "qf": "title_txt_en^3 body_txt_en more_txt_en", "q.op": "AND"}
            | {"hl": "true", "hl.fl": "body_txt_en"},
        }
        return self.post("/select", search)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skus", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--variants", type=int, default=5, help="SKUs to a product, up to 18")
    parser.add_argument("--solr", metavar="URL", help="an empty core, such as http://127.0.0.1:8983/solr/scale")
    options = parser.parse_args()
    for skus in options.skus:
        blobs = [pack(product(number, options.variants)).blob for number in range(skus // options.variants)]
        print(f"Sitedex, {skus:,} SKUs in {len(blobs):,} products")
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), blobs)
    if options.solr:
        solr, started = Solr(options.solr), time.perf_counter()
        solr.load(blobs)
        print(f"Solr, the same\n  build {time.perf_counter() - started:.1f} s")
        print(f"  faceted search: {time_searches(solr.search)}")


if __name__ == "__main__":
    main()
