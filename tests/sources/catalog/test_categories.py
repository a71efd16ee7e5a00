import pytest

from indexer.model.errors import SourceError, UsageError

TREE = """id,name,parent,season
home,Home,,all
gifts,Gifts,,winter
light,Lighting,home,all
light,Lighting,gifts,all
desk,Desk Lamps,light,all
"""
PRODUCTS = "id,name,category\n1,Lamp,desk\n2,Rug,home\n3,Kite,toys\n4,Pen,\n"


def read(catalog, tree=TREE, products=PRODUCTS, **settings):
    return catalog.read(products, categories=catalog.write("tree.csv", tree), **settings)


def test_a_category_with_several_parents_has_a_value_for_each_path(catalog):
    lamp = read(catalog)["1"]
    assert lamp.fields["category"] == ("Gifts > Lighting > Desk Lamps", "Home > Lighting > Desk Lamps")
    values = catalog.dimension("category")
    assert sorted(values) == ["gifts", "gifts.light", "gifts.light.desk", "home", "home.light", "home.light.desk"]
    assert (values["home.light.desk"].parent_spec, values["home.light.desk"].display_name) == (
        "home.light",
        "Desk Lamps",
    )


@pytest.mark.parametrize("cell", ["desk lamps", "Home > Lighting > Desk Lamps", '"toys, desk"', "toys|desk"])
def test_a_product_names_its_category_by_id_name_or_path(catalog, cell):
    assert len(read(catalog, products=f"id,name,category\n1,Lamp,{cell}\n")["1"].fields["category"]) == 2


def test_products_outside_the_tree_are_dropped_and_reported_unless_kept(catalog):
    assert sorted(read(catalog)) == ["1", "2"]
    assert catalog.skipped["3"] == 'its category "toys" is not in the category tree'
    assert "2 products have no place in the category tree" in catalog.notes
    assert sorted(read(catalog, outside_tree="keep")) == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    "settings",
    [
        {"root_categories": ["home"]},
        {"category_exclude": {"id": ["gifts"]}},
        {"category_include": {"season": ["all"]}},
    ],
)
def test_part_of_the_tree_can_be_left_out(catalog, settings):
    assert read(catalog, **settings)["1"].fields["category"] == ("Home > Lighting > Desk Lamps",)


def test_a_renamed_category_reaches_products_whose_rows_did_not_change(catalog):
    read(catalog)
    assert read(catalog, TREE.replace("Home", "House"))["2"].fields["category"] == ("House",)


def test_a_category_that_is_its_own_ancestor_is_an_error_that_names_the_cycle(catalog):
    with pytest.raises(SourceError, match="its own ancestor") as raised:
        read(catalog, TREE + "home,Home,desk,all\n")
    assert all(name in str(raised.value) for name in ("Home (home)", "Lighting (light)", "Desk Lamps (desk)"))


def test_a_tree_whose_paths_explode_is_refused_before_they_are_listed(catalog):
    levels = "".join(f"{side}{n + 1},Level,a{n}|b{n}\n" for n in range(60) for side in "ab")
    with pytest.raises(SourceError, match=r"max_category_paths \(10,000\)"):
        read(catalog, f"id,name,parent\na0,A,\nb0,B,\n{levels}")


def test_a_tree_needs_its_three_columns(catalog):
    with pytest.raises(SourceError, match="id, name and parent; found: id, name"):
        read(catalog, "id,name\nhome,Home\n")


def test_without_a_tree_the_products_paths_make_one(catalog):
    catalog.read("id,name,category\n1,Lamp,Home/No. 1 Lamps\n", category_separator="/")
    assert {spec: value.path for spec, value in catalog.dimension("category").items()} == {
        "Home": "Home",
        "Home.No%2E 1 Lamps": "Home > No. 1 Lamps",
    }


def test_lists_of_names_are_paths_if_each_name_follows_the_same_one(catalog):
    nested = [{"id": n, "name": "Lamp", "categories": [f"Room {n % 3}", f"Shelf {n}"]} for n in range(12)]
    assert catalog.read(nested)["4"].fields["category"] == ("Room 1 > Shelf 4",)
    assert catalog.read(nested, category_lists="separate")["4"].fields["category"] == ("Room 1", "Shelf 4")
    mixed = [{"id": n, "name": "Lamp", "categories": [f"Tag {n % 13}", f"Tag {n % 11}x"]} for n in range(40)]
    assert catalog.forget().read(mixed)["4"].fields["category"] == ("Tag 4", "Tag 4x")


def test_item_types_form_a_second_hierarchy(catalog):
    rows, parents = "id,name,type\n1,Lamp,light\n", {"light": "furniture", "sofa": "furniture"}
    assert catalog.read(rows, item_types=parents)["1"].fields["item_type"] == "furniture > light"
    assert sorted(catalog.dimension("item_type")) == ["furniture", "furniture.light", "furniture.sofa"]
    with pytest.raises(UsageError, match="its own ancestor"):
        catalog.read(rows, item_types=parents | {"furniture": "sofa"})


@pytest.mark.parametrize(
    ("home", "parent", "light", "cell"),
    [("home", "HOME", "light", "Light"), ("1", "1.0", "12", "12.0"), ("c1", "Home", "c2", "c2")],
    ids=["in another case", "as a data frame saves it", "by name"],
)
def test_a_reference_to_a_category_need_not_be_spelled_like_its_id(catalog, home, parent, light, cell):
    tree = f"id,name,parent\n{home},Home,\n{light},Lighting,{parent}\n"
    assert read(catalog, tree, f"id,name,category\n1,Lamp,{cell}\n")["1"].fields["category"] == ("Home > Lighting",)
    assert "have no row" not in catalog.notes


def test_category_ids_that_differ_only_in_case_stay_apart(catalog):
    tree = "id,name,parent\naB,Home,\nAb,Gifts,\nc,Lighting,Ab\nd,Rugs,AB\n"
    assert read(catalog, tree, "id,name,category\n1,Lamp,c\n")["1"].fields["category"] == ("Gifts > Lighting",)
    assert 'have no row, such as "AB"' in catalog.notes
    assert 'the category id "Ab" has several spellings' in catalog.notes


def test_a_categorys_name_loses_its_markup_and_a_missing_one_is_told(catalog):
    tree = "id,name,parent\nhome,<b>Home</b>,\ndesk,,home\n"
    assert read(catalog, tree)["1"].fields["category"] == ("Home > desk",)
    assert 'categories with no name go by their ids: 1, such as "desk"' in catalog.notes


def test_a_tree_with_no_rows_fails_the_source(catalog):
    with pytest.raises(SourceError, match="the categories have no rows"):
        read(catalog, "id,name,parent\n")


def test_an_entity_in_a_products_category_does_not_split_it(catalog):
    tree, products = "id,name,parent\nh,Home & Garden,\n", "id,name,category\n1,Lamp,Home &amp; Garden\n"
    assert read(catalog, tree, products)["1"].fields["category"] == ("Home & Garden",)
