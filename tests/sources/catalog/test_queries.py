import sqlite3
import tomllib
from contextlib import closing

import psycopg
import pytest

from indexer.model.errors import SourceError
from indexer.model.record import Packed
from tests.needs import ROOT
from tests.postgres import postgres_database, postgres_url  # noqa: F401
from tests.sources.catalog.catalogs import variants

EXAMPLE = ROOT / "conf/examples/sql-catalog"
LATER = "updated_at = '2026-04-01 09:00:00'"


class Shop:
    """The example's database and settings."""

    def __init__(self, catalog, address):
        self.catalog, self.address = catalog, address
        self.settings = tomllib.loads((EXAMPLE / "sitedex.toml").read_text())["sources"]["outdoor"]
        self.run((EXAMPLE / "shop.sql").read_text())

    def run(self, script):
        if self.address.startswith("sqlite"):
            with closing(sqlite3.connect(self.catalog.directory / "shop.db")) as connection:
                connection.executescript(script)
        else:
            with psycopg.connect(self.address) as connection:
                connection.execute(script)

    def read(self, **changes):
        return self.catalog.read(**self.settings | {"database": self.address} | changes)

    @property
    def made(self):
        return [event.id for event in self.catalog.live.of(Packed)]


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def shop(request, catalog):
    is_sqlite = request.param == "sqlite"
    return Shop(catalog, "sqlite:///shop.db" if is_sqlite else request.getfixturevalue("postgres_database"))


def test_queries_give_products_skus_and_categories(shop, catalog):
    records = shop.read()
    jacket = records["1"]
    assert (sorted(records), catalog.failures) == (["1", "2"], [])
    assert (jacket.url, jacket.modified) == ("https://example.com/p/ridge-jacket", "2026-03-01T09:00:00")
    assert jacket.fields["category"] == ("Camping", "Clothing > Jackets")
    assert variants(jacket, "size", "price", "in_stock") == {
        "RJ-BLU-XL": ("XL", 129.5, True),
        "RJ-RED-M": ("M", 119, False),
        "RJ-RED-S": ("S", 119, True),
    }


@pytest.mark.parametrize(
    "change",
    [
        f"UPDATE products SET name = 'Storm Jacket', {LATER} WHERE id = 1",
        f"UPDATE skus SET price = 99, {LATER} WHERE sku = 'RJ-RED-S'",
        "DELETE FROM skus WHERE sku = 'RJ-RED-S'",
        "INSERT INTO skus VALUES ('RJ-GRN-S', 1, 'Green', 'S', 5, 1, '2020-01-01 00:00:00')",
        "DELETE FROM placements WHERE product_id = 1 AND category_id = 'camping'",
    ],
)
def test_a_partial_job_remakes_only_the_changed_product_and_equals_a_baseline(shop, change):
    before = shop.read()
    shop.run(change)
    partial = shop.read()
    assert shop.made == ["1"]
    assert before != partial == shop.read(baseline=True)


@pytest.mark.parametrize("change", ["DELETE FROM products", "UPDATE products SET published = 0"])
def test_a_partial_job_notices_a_product_that_is_gone_though_its_skus_are_not(shop, catalog, change):
    shop.read()
    shop.run(f"{change} WHERE id = 2")
    assert (list(shop.read()), catalog.failures) == (["1"], [])


def test_an_edit_that_leaves_the_modified_column_alone_waits_for_a_baseline(shop):
    shop.read()
    shop.run("UPDATE products SET name = 'Tiny Stove' WHERE id = 2")
    assert shop.read()["2"].title == "Pocket Stove"
    assert shop.read(baseline=True)["2"].title == "Tiny Stove"


def test_without_a_modified_column_rows_are_compared(shop):
    shop.read(modified="")
    shop.run("UPDATE products SET name = 'Tiny Stove' WHERE id = 2")
    assert (shop.read(modified="")["2"].title, shop.made) == ("Tiny Stove", ["2"])


def test_a_query_may_hold_colons_percent_signs_and_comments(shop):
    query = "SELECT id, name || ' :at 9%' AS name, updated_at FROM products WHERE name LIKE 'Pocket%' -- one\n;"
    for _ in range(2):
        assert shop.read(products_query=query, url="")["2"].title == "Pocket Stove :at 9%"
        shop.run(f"UPDATE products SET {LATER}")


def test_item_queries_feed_a_definition_file(shop, catalog):
    every_key = '<properties><property name="*"/></properties>'
    specs = f'<item property-name="specs" map-iteration-type="wildcard">{every_key}</item>'
    definition = catalog.write("product.xml", f'<item is-document="true">{specs}</item>')
    queries = shop.settings["item_queries"] | {"specs": "SELECT 2 AS product_id, 'Fuel' AS name, 'Gas' AS value"}
    assert shop.read(definition=definition, item_queries=queries)["2"].fields["specs.Fuel"] == "Gas"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"products_query": "SELECT * FROM wares"}, "products_query failed: .*wares"),
        ({"skus_query": "SELECT sku FROM skus"}, "skus_query must give a column product_id; it gives sku"),
        ({"modified": "updated"}, 'gives no column "updated".*updated_at'),
    ],
)
def test_a_query_that_does_not_fit_is_named(shop, changes, message):
    with pytest.raises(SourceError, match=message):
        shop.read(**changes)


def test_a_sku_of_a_product_that_the_query_leaves_out_is_explained(shop, catalog):
    shop.read()
    (sentence,) = catalog.source(**shop.settings | {"database": shop.address}).explain("WT-2")
    assert "SKU of the product 3" in sentence and "products_query does not" in sentence
