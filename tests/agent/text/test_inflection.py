import pytest

from agent.text.inflection import counted, plural, singular


@pytest.mark.parametrize(
    ("one", "many"),
    [
        ("city", "cities"),
        ("status", "statuses"),
        ("address", "addresses"),
        ("day", "days"),
        ("movie", "movies"),
        ("person", "people"),
        ("child", "children"),
        ("bonus", "bonuses"),
        ("series", "series"),
        ("staff", "staff"),
        ("data", "data"),
    ],
)
def test_number(one, many):
    assert (singular(many), singular(one), plural(one), plural(many)) == (one, one, many, many)


def test_only_the_head_of_a_phrase_is_made_plural():
    assert (plural("unit of measure"), plural("sales person")) == ("units of measure", "sales people")


def test_a_mass_noun_has_a_plural_only_where_it_is_counted():
    assert (plural("job history"), plural("job history", countable=True)) == ("job history", "job histories")
    assert (counted(1, "history"), counted(2000, "history")) == ("1 history", "2,000 histories")
