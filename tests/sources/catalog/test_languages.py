import pytest

from tests.sources.catalog.catalogs import sample

TRANSLATIONS = """Type,Identification,Field,Locale,Market,Status,Default content,Translated content
PRODUCT,'11,title,de,,,Café Shirt,Caféhemd
PRODUCT,'11,body_html,de,,,Soft,<p>Weich.</p>
PRODUCT,'12,handle,fr,,,corner-sofa,
PRODUCT,'12,title,fr,,,Old Name,Canapé
COLLECTION,'13,title,de,,,Corner Sofa,Sammlung
"""


def titles(records):
    return {id: (record.language, record.title) for id, record in records.items()}


@pytest.mark.parametrize(
    "content",
    [
        "id,name,Name (de),price\n1,Lamp,Lampe,5\n",
        "id,name_en,name_de,price\n1,Lamp,Lampe,5\n",
        "id,language,name,price\n1,de,Lampe,5\n1,en,Lamp,5\n",
        [{"id": 1, "name": {"en": "Lamp", "de": "Lampe", "fi": "Lamppu"}, "price": 5}],
    ],
)
def test_localised_properties_give_a_record_for_each_language(catalog, content):
    records = catalog.read(content, locales=["en", "de"])
    assert titles(records) == {"1": ("en", "Lamp"), "1@de": ("de", "Lampe")}
    assert (records["1"].translations, records["1@de"].translation_of) == (("de",), "1")
    assert records["1@de"].fields["price"] == 5 and not catalog.failures


def test_a_core_for_one_language_gets_its_translations_and_the_rest_as_they_are(catalog):
    records = catalog.read("id,name,name_de\n1,Lamp,Lampe\n2,Rug,\n", locales=["en", "de"], core_language="de")
    assert titles(records) == {"1": ("de", "Lampe"), "2": ("en", "Rug")}


def test_category_names_are_translated(catalog):
    tree = catalog.write("tree.csv", "id,name,name_de,parent\nhome,Home,Wohnen,\n")
    records = catalog.read("id,name,name_de,category\n1,Lamp,Lampe,home\n", locales=["en", "de"], categories=tree)
    assert [record.fields["category"] for record in records.values()] == [("Home",), ("Wohnen",)]


def test_a_magento_store_view_is_a_translation_whose_empty_cells_inherit(catalog):
    sofa = catalog.sample("magento.csv", base_url="https://example.com")["SOFA@de"]
    assert (sofa.title, sofa.body, sofa.url) == ("Ecksofa", "Seats five.", "https://example.com/ecksofa.html")
    assert sofa.fields["price"] == 1299.5 and not catalog.failures


@pytest.mark.parametrize(("view", "language"), [("de_ch", "de-CH"), ("ch_de", "de"), ("shop_german", "de")])
def test_a_store_views_code_suggests_its_language(catalog, view, language):
    assert f"SOFA@{language}" in catalog.read(sample("magento.csv").replace("SOFA,de,", f"SOFA,{view},"))


@pytest.mark.parametrize("view", ["outlet", "us"])
def test_a_store_view_of_unknown_language_is_reported_until_it_is_given(catalog, view):
    export = sample("magento.csv").replace("SOFA,de,", f"SOFA,{view},")
    assert sorted(catalog.read(export)) == ["SH", "SOFA"]
    assert f'the store view "{view}" were ignored' in catalog.notes
    assert "SOFA@de" in catalog.read(export, store_views={view: "de"})


def test_the_default_store_view_overrides_the_admins_values(catalog):
    records = catalog.read(sample("magento.csv").replace("SOFA,de,", "SOFA,default,"))
    assert (sorted(records), records["SOFA"].title) == (["SH", "SOFA"], "Ecksofa")


def test_shopifys_translations_are_joined_by_handle_or_title(catalog):
    file = catalog.write("translations.csv", TRANSLATIONS)
    records = catalog.sample("shopify.csv", translations=file, language="en", base_url="https://example.com")
    assert titles(records) == {
        "cafe-shirt": ("en", "Café Shirt"),
        "cafe-shirt@de": ("de", "Caféhemd"),
        "corner-sofa": ("en", "Corner Sofa"),
        "corner-sofa@fr": ("fr", "Canapé"),
    }
    shirt = records["cafe-shirt@de"]
    assert (shirt.body, shirt.url, len(shirt.variants)) == (
        "Weich.",
        "https://example.com/de/products/cafe-shirt",
        3,
    )
    assert "corner-sofa@fr" not in catalog.sample("shopify.csv", translations=file, locales=["en", "de"])
