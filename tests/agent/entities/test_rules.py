"""What is repaired unasked and what is not, in a column of a few values."""

import pytest

from agent.entities.matching.rules import settle
from agent.entities.outcomes import Repaired


@pytest.fixture
def repair(make_firm):
    def run(column, stored, condition, **meant):
        rows = ", ".join("('{}')".format(value.replace("'", "''")) for value in stored.split("|"))
        firm = make_firm(f"CREATE TABLE customers ({column} TEXT); INSERT INTO customers VALUES {rows}")
        outcome = firm.repair(f"SELECT {column} FROM customers WHERE {condition}", **meant)
        if isinstance(outcome, Repaired):
            return [value for (value,) in firm.rows(outcome.sql)], bool(outcome.repairs)
        return [option.label for option in outcome.options], "asked"

    return run


@pytest.mark.parametrize(
    ("column", "stored", "typed"),
    [
        ("full_name", "Leonie Köhler|Dan Kehler", "Koehler"),
        ("full_name", "Leonie Koehler", "Leonie Köhler"),
        ("full_name", "Thorne & Brackenbury Joiners|Jack Smith", "thorne and brackenbery"),
        ("full_name", "Agata Przybylska|Jack Smith", "Agata Pshybylska"),
        ("full_name", "Jack Smith", "Jack Smtih"),
        ("full_name", "Steven King", "Stephen King"),
        ("title", "Rocky IV|Rocky III", "Rocky 4"),
        ("title", "Born to Run", "Born o Run"),
        ("title", "Alfreds Futterkiste", "Alfred''s Futterkiste"),
        ("department", "Sales|Government Sales", "Sales department"),
        ("city", "Long Beach|Palm Beach|Longview", "long bench"),
        ("city", "Grand Rapids|Cedar Falls", "Grand Rabids"),
        ("title", "Marine Biology|Biology|Data Science", "Marne Bilogy"),
        ("country", "Hungary", "Hungry"),
        ("country", "Brazil", "Brasil"),
        ("country", "USA|United Kingdom", "United States"),
        ("country", "United Kingdom|Ukraine", "UK"),
        ("country_code", "DE|DK", "Germany"),
    ],
)
def test_repaired(repair, column, stored, typed):
    assert repair(column, stored, f"{column} = '{typed}'") == (stored.split("|")[:1], True)


@pytest.mark.parametrize(
    ("column", "stored", "typed"),
    [
        ("title", "Logo Jersey, XL", "Logo Jersey, XS"),
        ("title", "Logo Jersey, XL", "logo jersey xxl"),
        ("title", "LOGO JERSEY XL", "LOGO JERSEY XS"),
        ("title", "US Sales Team", "UK Sales Team"),
        ("title", "Sales Representative|Sales Manager", "Sales Rep"),
        ("title", "Human Resources|Sales", "HR"),
        ("title", "IT|Sales", "Information Technology"),
        ("city", "Carson", "Carson City"),
        ("title", "Long Beach|Park Bench", "Long Bench"),
        ("title", "Mountain Bike", "Mountain Hike"),
        ("title", "Gold Plan", "Golf Plan"),
        ("full_name", "Tom Beach", "Tom Bench"),
        ("state", "CA", "Canada"),
        ("country", "Liberia", "Siberia"),
        ("country", "Ireland", "Iceland"),
        ("full_name", "Gabrielle Long", "Gabriel Long"),
        ("full_name", "Jack Smith", "J. Smith"),
        ("full_name", "Ana Kehlmann", "Ana Köhlmann"),
    ],
)
def test_only_offered(repair, column, stored, typed):
    options, verdict = repair(column, stored, f"{column} = '{typed}'")
    assert (options[0], verdict) == (stored.split("|")[0], "asked")


ALBUMS = "Greatest Hits|Queen Greatest Hits II|Led Zeppelin I|The Best of Led Zeppelin|Mötley Crüe Live|Cut Loose"


@pytest.mark.parametrize(
    ("condition", "found"),
    [
        ("title LIKE '%Greatest Hitts%'", ["Greatest Hits", "Queen Greatest Hits II"]),
        ("title LIKE '%Zepelin%'", ["Led Zeppelin I", "The Best of Led Zeppelin"]),
        ("title LIKE 'Led Zepelin%'", ["Led Zeppelin I"]),
        ("lower(title) LIKE '%motley%'", ["Mötley Crüe Live"]),
        ("title LIKE 'Zepelin%'", []),
        ("title LIKE '%Cat%'", []),
    ],
)
def test_a_repaired_pattern_stays_a_pattern(repair, condition, found):
    assert repair("title", ALBUMS, condition) == (found, bool(found))


def test_an_exact_pattern_is_not_repaired(repair):
    assert repair("title", ALBUMS, "title LIKE '%Zepelin%'", exact=["Zepelin"]) == ([], False)


def test_a_name_in_a_list_of_names_is_repaired_for_every_row(repair):
    stored = "James Hetfield/Lars Ulrich|Kirk Hammett/James Hetfield|Lars Ulrich"
    assert repair("full_name", stored, "full_name LIKE '%Hetfeild%'") == (stored.split("|")[:2], True)


def test_a_longer_value_that_holds_the_name_is_no_rival():
    credits = ["Ann Lee/Night Harbour"]
    assert settle("Night Harbuor", ["Night Harbour", *credits], people=credits) == "Night Harbour"
