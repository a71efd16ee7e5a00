"""Indexes a generated catalog at two sizes, then a feed with 100 changed rows, through `sitedex index`.

Other benchmarks import `generate` for a catalog of any size.
"""

import csv
import random
from collections.abc import Collection, Iterator
from itertools import accumulate, islice
from itertools import product as combinations
from pathlib import Path

COLUMNS = "product_id sku name description brand category material color size price quantity cost url image"
DEPARTMENTS = {
    "Clothing": {
        "Tops": "shirt hoodie sweater jacket vest parka",
        "Bottoms": "jeans shorts leggings skirt chinos",
        "Shoes": "sneakers boots sandals slippers loafers",
    },
    "Home": {
        "Kitchen": "kettle skillet teapot bowl grinder apron",
        "Living": "sofa armchair lamp rug cushion bookshelf",
        "Bedroom": "duvet pillow blanket wardrobe nightstand",
    },
    "Outdoors": {
        "Camping": "tent hammock lantern stove backpack",
        "Cycling": "helmet saddle pannier gloves jersey",
    },
    "Electronics": {
        "Audio": "headphones speaker turntable microphone",
        "Accessories": "charger keyboard cable case",
    },
}
COLORS = "Black White Gray Navy Blue Red Green Olive Yellow Orange Purple Pink Brown Beige Teal".split()  # noqa: SIM905
SIZES = "XS S M L XL XXL".split()  # noqa: SIM905
MATERIALS = "Cotton Wool Linen Leather Steel Oak Bamboo Nylon Ceramic Glass".split()  # noqa: SIM905
QUALITIES = (  # noqa: SIM905
    "light warm waterproof durable compact classic soft breathable recycled foldable washable quiet sturdy slim "
    "padded handmade wireless adjustable insulated everyday"
).split()
SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in ("a", "e", "i", "o", "u", "ar", "en")]


def generate(path: Path, skus: int, *, repriced: Collection[int] = ()) -> int:
    """Write a CSV file with one row for each SKU, and return how many products it has.

    The same size gives the same file, except that the rows numbered in `repriced` (from 0) cost one more.
    """
    products, price = set(), COLUMNS.split().index("price")
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS.split())
        for number, row in enumerate(islice(_rows(random.Random(1)), skus)):
            if number in repriced:
                row[price] = f"{float(row[price]) + 1:.2f}"
            products.add(row[0])
            writer.writerow(row)
    return len(products)


def _rows(chance: random.Random) -> Iterator[list[str]]:
    """Endless products of 1 to 18 SKUs, about 5 on average. Words and brands follow Zipf's law."""
    words = ["".join(chance.choices(SYLLABLES, k=chance.randint(2, 4))) for _ in range(50_000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    brands = [word.title() for word in words[1000:1800]]
    kinds = [
        (f"{department} > {aisle} > {kind.title()}", kind)
        for department, aisles in DEPARTMENTS.items()
        for aisle, listed in aisles.items()
        for kind in listed.split()
    ]
    for number in range(1, 10**9):
        id, (category, kind), material = f"P{number:07}", chance.choice(kinds), chance.choice(MATERIALS)
        brand = chance.choices(brands, cum_weights=zipf[: len(brands)])[0]
        quality, *others = chance.sample(QUALITIES, 3)
        name = f"{chance.choice(words).title()} {quality.title()} {kind.title()}"
        prose = " ".join(chance.choices(words, cum_weights=zipf, k=chance.randint(15, 50)))
        description = f"A {others[0]}, {others[1]} {kind} in {material.lower()} by {brand}. {prose.capitalize()}."
        category += " | Sale" if chance.random() < 0.1 else ""
        colors = chance.sample(COLORS, chance.randint(1, 3))
        sizes = SIZES[: chance.randint(3, 6)] if category.startswith("Clothing") or chance.random() < 0.2 else [""]
        base = int(chance.lognormvariate(3.7, 0.8)) + 0.99
        for color, size in combinations(colors, sizes):
            price = base + 5 * size.startswith("XX")
            sku = "-".join(filter(None, (id, color[:4].upper(), size)))
            stock = 0 if chance.random() < 0.15 else chance.randint(1, 200)
            yield [
                *(id, sku, name, description, brand, category, material, color, size),
                *(f"{price:.2f}", str(stock), f"{price * 0.45:.2f}"),
                *(f"https://shop.example/p/{id}", f"https://shop.example/i/{id}-{color.lower()}.jpg"),
            ]
