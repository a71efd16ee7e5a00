"""A small shop with help pages, a private source and private fields."""

from indexer.model.record import Record, Section, Variant
from indexer.model.schema import Field

FIELDS = (
    Field("brand", searchable=True, dimension=True, public=True),
    Field("category", "path", searchable=True, dimension=True, public=True),
    Field("color", searchable=True, dimension=True, public=True),
    Field("cost", "float", dimension=True),
    Field("feature", dimension=True, public=True, multiselect="and"),
    Field("finish", dimension=True, public=True, item_types=("furniture",)),
    Field("in_stock", "boolean", dimension=True, public=True),
    Field("notes", "text", searchable=True, public=True),
    Field("popularity", "integer", public=True),
    Field("price", "float", public=True),
    Field("size", dimension=True, public=True),
    Field("supplier", searchable=True, dimension=True),
)


def page(name, title, body="", source="help", **more):
    url = f"https://shop.test/{name}"
    return Record(id=url, source=source, type="page", url=url, title=title, body=body, **more)


def product(id, title, body="", variants=(), **fields):
    url = f"https://shop.test/p/{id}"
    return Record(
        id=id, source="shop", type="product", url=url, title=title, body=body, fields=fields, variants=variants
    )


def variant(id, color, size, price):
    fields = {"color": color, "size": size, "price": price, "cost": 3.25}
    return Variant(id, url=f"https://shop.test/p/SH1?v={id}", fields=fields)


_RETURNS = "Send it back within thirty days.\n" + "We answer every letter. " * 40 + "\n"
RECORDS = (
    product(
        "SH1",
        "Oxford shirt",
        "A cotton shirt with long sleeves.",
        (
            variant("SH1-RS", "Red", "S", 20.0),
            variant("SH1-RM", "Red", "M", 22.0),
            variant("SH1-BX", "Blue", "XL", 30.0),
        ),
        brand="Acme Works",
        category="Men > Tops > Shirts",
        in_stock=True,
        supplier="Zanzibar Mills",
        popularity=1,
    ),
    product(
        "JK2",
        "Rain jacket",
        "Keeps out the rain.",
        brand="Borealis",
        category="Men > Tops > Jackets",
        color="Blue",
        price=50.0,
        cost=17.75,
        in_stock=False,
        feature=("hood", "pockets"),
        popularity=900,
    ),
    product(
        "DR3",
        "Summer dress",
        "A cotton dress.",
        brand="Borealis",
        category="Women > Dresses",
        color="Green",
        price=80.0,
        feature=("pockets",),
        notes="Wash cold",
        undeclared="backroom",
    ),
    product("SO4", "Corner sofa", "Seats five.", category="Home > TV/Lounge", finish="Oak", price=900.0),
    product("TB5", "Coffee table", "Low and sturdy.", category="Home > TV/Lounge", finish="Walnut"),
    product("KX.0412-7/A-1", "Pump valve", "A spare part.", price=5.0),
    page(
        "returns",
        "Returns",
        _RETURNS + "Refunds\nWe refund a jacket or shirt to the card that paid.",
        sections=(Section("", "Returns", 0), Section("refunds", "Refunds", len(_RETURNS))),
        modified="2024-03-31T18:00:00Z",
    ),
    page("valves", "Valves", "KX 0412 fits. KX 0412 leaks? Order KX.0412-7/A-1 again.", modified="2023-01-05"),
    page("markup", "Use <b> & co", 'Write <script>alert("widget")</script> & a widget <img src=x onerror=y>.'),
    page(
        "merger",
        "Merger plans",
        "The quokka shirt launch is confidential.",
        source="staff",
        fields={"brand": "Stealth", "category": "Prototypes"},
    ),
)
PRIVATE_SOURCES = ("staff",)


def ids(reply):
    return [hit.id.removeprefix("https://shop.test/") for hit in reply.hits]


def counts(reply, field):
    return {value.value: value.count for value in reply.facets[field]}
