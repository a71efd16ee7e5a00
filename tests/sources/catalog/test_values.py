import pytest

from indexer.sources.catalog import values
from indexer.sources.catalog.values import BadValue, Notation


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *((cell, 1299.5) for cell in ("1299.5", "1,299.50", "1.299,50", "1 299,50 €", "CHF 1'299.50", "$1,299.50")),
        *((cell, 1299.5) for cell in ("R$ 1.299,50", "Rs. 1,299.50", "1299,50 Euro", "１２９９.５", "1.2995E+03")),
        ("12,-", 12),
        ("1,29,999.00", 129999),
    ],
)
def test_a_number_is_read_as_people_write_it(cell, number):
    assert values.number(cell, Notation()) == number


@pytest.mark.parametrize("cell", ["call us", "10-20", "1.2.3", "12 kg", "inf", "1e999", "#REF!", "2 for 5", "."])
def test_what_is_not_one_number_is_refused(cell):
    with pytest.raises(BadValue, match="is not a number"):
        values.number(cell, Notation("."))


def test_an_ambiguous_number_takes_the_catalogs_mark_or_is_refused():
    assert [values.number("1.299", Notation(mark)) for mark in ".,"] == [1.299, 1299]
    with pytest.raises(BadValue, match=r"could be 1\.299 or 1299; set decimal"):
        values.number("1.299", Notation())


@pytest.mark.parametrize(
    "cell", ["2030-01-31", "2030/1/31", "31.01.2030", "1/31/30", "31/01/2030", "31-Jan-30", "Jan 31, 2030", "47514"]
)
def test_a_date_is_read_as_people_write_it(cell):
    assert values.typed(cell, "date", Notation()) == "2030-01-31"


def test_an_ambiguous_date_takes_the_catalogs_order_or_is_refused():
    assert values.typed("1/2/30, 3:04 PM", "date", Notation(date_order="dmy")) == "2030-02-01T15:04:00"
    with pytest.raises(BadValue, match="set date_order"):
        values.typed("1/2/30", "date", Notation())


def test_a_sale_that_ends_on_a_day_includes_it_in_the_shops_time_zone():
    end = values.timestamp("2030-01-31", Notation(time_zone="Europe/Berlin"), end=True)
    assert end == values.timestamp("2030-01-31T23:00Z", Notation())


def test_markup_is_removed_and_a_less_than_sign_is_not():
    assert values.prose("<ul><li>Red</li><li>Tall &amp; slim</li></ul>") == "Red\nTall & slim"
    assert values.prose("For loads <5 kg, R&D grade") == "For loads <5 kg, R&D grade"
