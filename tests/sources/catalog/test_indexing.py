"""Catalogs through real jobs, the index and the command line."""

import json
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from indexer.cli.main import sitedex as command
from indexer.sources.catalog import record_sets
from tests.needs import ROOT
from tests.sources.catalog.catalogs import SAMPLES
from tests.sources.indexed import Indexed
from tests.workshop import SHOP, products


def index(workshop, name, settings=""):
    shutil.copy(SAMPLES / name, workshop.directory)
    workshop.configure(f'[sources.shop]\ntype = "catalog"\npath = "{name}"\n{settings}')
    assert workshop.run().state == "published"


def counts(reply, name):
    return {facet.value: facet.count for facet in reply.facets[name]}


def sitedex(file, *arguments):
    result = CliRunner().invoke(command, ["--config", str(file), "--var", str(file.parent / "var"), *arguments])
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("name", ["plain.csv", "magento.csv", "shopify.csv"])
def test_filters_hold_on_one_variant_and_facets_count_products(workshop, name):
    index(workshop, name)
    assert counts(workshop.search("shirt", facets=("color",)), "color") == {"Red": 1, "Blue": 1}
    assert not workshop.found(filters=("color:Red", "size:XL"))
    assert not workshop.found(filters=("color:Red", "price:24..25"))
    (hit,) = workshop.search(filters=("color:Blue", "size:XL")).hits
    assert hit.variant.fields["price"] == 24.9
    assert not {"cost", "quantity"} & {*hit.fields, *hit.variant.fields}


def test_a_variation_with_an_empty_option_matches_each_of_its_parents_values(workshop):
    index(workshop, "woocommerce.csv")
    assert [workshop.found(filters=("color:Red", f"size:{size}")) for size in ("S", "M", "XL")] == [{"shirt"}] * 3
    assert not workshop.found(filters=("color:Blue", "size:S"))


def test_skus_and_category_names_find_products_and_no_price_sorts_last(workshop):
    index(workshop, "plain.csv")
    (hit,) = workshop.search("00124").hits
    assert (hit.id, hit.variant.id) == ("shirt", "00124")
    assert workshop.found("kitchen") == {"mug"}
    assert [hit.id for hit in workshop.search(sort="price").hits] == ["shirt", "sofa", "mug"]
    assert [hit.id for hit in workshop.search(sort="-price").hits] == ["sofa", "shirt", "mug"]


def test_the_category_facet_drills_down_a_level_at_a_time(workshop):
    index(workshop, "plain.csv")
    assert counts(workshop.search(facets=("category",)), "category") == {"Home": 2, "Clothing": 1, "Sale": 1}
    below = counts(workshop.search(facets=("category",), filters=("category:Home",)), "category")
    assert (below["Home > Kitchen"], below["Home > Living"]) == (1, 1) and "Clothing > Shirts" not in below


def test_new_prices_in_another_order_change_every_product_and_add_none(workshop):
    rows = [{"name": "Lamp", "image": f"{n}.jpg", "price": n + 1} for n in range(30)]
    workshop.publish(rows)
    job = workshop.publish([row | {"price": row["price"] + 1} for row in random.Random(0).sample(rows, 30)])
    assert (job.counts.changed, job.counts.added, job.counts.removed) == (30, 0, 0)


@pytest.mark.parametrize("damage", ["cut at a line", "cut in a line", "no prices", "bad prices", "no rows"])
def test_a_damaged_feed_leaves_the_index_as_it_was(workshop, damage):
    workshop.publish(products(40))
    before, file = workshop.records(), workshop.directory / "shop.jsonl"
    match damage:
        case "cut at a line" | "no rows":
            workshop.write(products(0 if damage == "no rows" else 20))
        case "cut in a line":
            file.write_text(file.read_text()[:-20])
        case _:
            workshop.write(products(40, price="" if damage == "no prices" else "#REF!"))
    assert workshop.run().state in ("failed", "held")
    assert workshop.records() == before and len(workshop.found()) == 40


def test_counts_match_the_index_when_rows_share_an_id(workshop):
    job = workshop.publish([*products(3), *products(1, name="Twin")])
    assert (job.counts.read, job.counts.added, job.counts.failed, workshop.search().total) == (4, 3, 1, 3)


def test_in_one_core_a_search_finds_a_product_once_in_its_language(workshop):
    index(workshop, "magento.csv", 'language = "en"')
    assert {hit.title for hit in workshop.search(lang="de").hits} == {"Ecksofa", "Café Shirt"}
    assert {hit.title for hit in workshop.search().hits} == {"Corner Sofa", "Café Shirt"}


def test_each_language_can_have_a_core_named_by_rule_or_override(workshop):
    languages = (
        'locales = ["en", "de", "fr"]\ncore_per_language = true\ncore_names = { fr = "Boutique", default = "de" }'
    )
    workshop.configure(f'{SHOP}core = "ShopProd"\n{languages}')
    workshop.write([{"id": "1", "name": {"en": "Rug", "de": "Teppich", "fr": "Tapis"}}])
    for core, title in {"ShopProden": "Rug", "ShopProdde": "Teppich", "Boutique": "Tapis"}.items():
        workshop.run(core)
        assert [hit.title for hit in workshop.search(core=core).hits] == [title]
    asked = [workshop.config.sources["shop"].core_for("ShopProd", language) for language in ("fr-CA", "", "fi")]
    assert asked == ["Boutique", "ShopProdde", "ShopProdde"]


def test_check_previews_a_file_and_why_explains_a_sku(workshop):
    index(workshop, "magento.csv")
    preview = sitedex(workshop.file, "check")
    assert all(
        line in preview for line in ("preset: magento", "sale_price: special_price", "price: float", "Corner Sofa")
    )
    assert sitedex(workshop.file, "why", "SH-RM").startswith("SH-RM is indexed")
    assert "it is disabled" in sitedex(workshop.file, "why", "SH-GX")
    assert "Not Visible Individually" in sitedex(workshop.file, "why", "PART")


def test_the_definition_example_works_and_exports_three_record_sets(tmp_path, workers):
    file = shutil.copytree(ROOT / "conf/examples/definition", tmp_path / "example") / "sitedex.toml"
    shop = Indexed(file, workers)
    assert (shop.run().counts.added, shop.found("tablecloth")) == (2, ["runner"])
    assert shop.found("desk", filters=("furniture-sku.woodFinish:Ash", "price:..400")) == ["trestle"]
    data, dimvals, schema = (
        list(map(json.loads, sitedex(file, "export", "--records", kind).splitlines()))
        for kind in ("data", "dimvals", "schema")
    )
    assert (data[1]["product.brand"], data[1]["furniture-sku.woodFinish"]) == ("Alder", ["Oak", "Ash"])
    tables = {
        row["dimval.spec"]: row["dimval.parent_spec"] for row in dimvals if row["dimval.display_name"] == "Tables"
    }
    assert tables == {"dining.tables": "dining", "office.tables": "office"}
    kinds = {row["attribute.name"]: row["attribute.type"] for row in schema}
    assert (kinds["product.brand"], kinds["specs.width"]) == ("dimension", "property")


def test_a_record_set_is_named_after_its_core_and_language():
    assert record_sets.name("Shop", "de-CH", "dimvals") == "Shop_de_dimvals"


def test_the_sql_example_works(tmp_path, workers):
    example = shutil.copytree(
        ROOT / "conf/examples/sql-catalog", tmp_path / "example", ignore=lambda *_: ["shop.db"]
    )
    with closing(sqlite3.connect(example / "shop.db")) as connection:
        connection.executescript((example / "shop.sql").read_text())
    shop = Indexed(example / "sitedex.toml", workers)
    assert (shop.run().counts.added, shop.found("jacket", filters=("size:M",))) == (2, ["1"])
    assert shop.run().state == "unchanged"


def test_why_names_a_products_skus_where_they_are_the_records(workshop):
    index(workshop, "plain.csv", 'record = "sku"')
    assert "whose SKUs are indexed instead: 00123, 00124, 00125." in sitedex(workshop.file, "why", "shirt")


def test_each_language_and_region_finds_a_product_once_unless_its_store_view_hides_it(workshop):
    rows = ["A,,Bag,1,4", "A,de_de,Tasche,,", "A,de_ch,Sack,,", "A,en_gb,Holdall,,"]
    rows += ["B,,Box,1,4", "B,de_de,Kiste,2,", "C,,Case,1,4", "C,de_de,Koffer,,Not Visible Individually"]
    (workshop.directory / "m.csv").write_text(
        "\n".join(["sku,store_view_code,name,product_online,visibility", *rows])
    )
    workshop.configure('[sources.shop]\ntype = "catalog"\npath = "m.csv"\nlanguage = "en"')
    workshop.run()
    expected = {"": "A B C", "en": "A B C", "en-GB": "A@en-GB B C", "de": "A@de-DE", "de-CH": "A@de-CH"}
    assert {tag: " ".join(sorted(workshop.found(lang=tag))) for tag in expected} == expected
