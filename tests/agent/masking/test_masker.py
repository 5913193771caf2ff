"""Which words are taken for people's names, and which placeholders they get."""

from contextlib import closing

import pytest

from agent.masking.masker import Masker
from agent.pii.personal import PersonalColumns
from tests.support.index_fixtures import Firm

PEOPLE = (
    "Betty Potts|Abigail Perry|Per Olsson|Wei Yu|Marcos Valle|Anne Ramos|Angela Cox|Dan Bacon|Ian Morris|Lolan Song"
    "|James Van_Eaton|Helen Dennis|Ismael Sciarra|MARY SMITH|Mary Cook|John Kander"
)


@pytest.fixture(scope="module")
def staff(tmp_path_factory):
    rows = ", ".join(repr((n, *name.split())).replace("_", " ") for n, name in enumerate(PEOPLE.split("|")))
    script = (
        "CREATE TABLE employees (id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT);"
        f"INSERT INTO employees VALUES {rows}; CREATE TABLE sales (id INTEGER PRIMARY KEY, territory TEXT);"
        "CREATE TABLE customers (address TEXT); INSERT INTO customers VALUES ('1534 Land Ave'), ('Viale Dante, 75')"
    )
    with closing(Firm(tmp_path_factory.mktemp("staff"), script)) as made:
        yield made


@pytest.fixture
def new_masker(staff):
    personal = PersonalColumns(staff.databases)
    return lambda known={}: Masker(personal, True, staff.link, known, lambda texts: None)


@pytest.mark.parametrize(
    "text",
    [
        "open POs",
        "how many open pos are there",
        "Show RMAs and COGS by month",
        "Sales Per territory",
        "Per territory, what are the sales?",
        "Show the total Per Year",
        "Wie viele?",
        "Kunden pro Land, wie viele sind es?",
        "Wie viele Kunden gibt es?",
        "wie viele sales per territory",
        "Combien de commandes dans le mois dernier ?",
        "Quanti ordini sono stati fatti?",
        "Hoeveel klanten van vorig jaar hebben wij?",
    ],
)
def test_an_ordinary_word_is_not_a_person(staff, new_masker, text):
    masker = new_masker()
    assert masker.mask(text) == text
    assert masker.tellable(text, staff.link(text).mentions) == ()


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("What did Per sell?", "Per"),
        ("Show Per's sales", "Per"),
        ("sales by per olsson", "per olsson"),
        ("Who manages Pots?", "Pots"),
        ("who manages pery", "pery"),
        ("sales for yu", "yu"),
        ("sales for COX", "COX"),
        ("sales for jonh", "jonh"),
        ("Who is Mr Wie?", "Wie"),
        ("Wie viele Bestellungen hat Valle?", "Valle"),
        ("wie viele bestellungen hat wei gemacht", "wei"),
        ("wie viele bestellungen hat scyara gemacht", "scyara"),
        ("Combien de commandes pour Moris ?", "Moris"),
        ("hoeveel klanten heeft dan", "dan"),
    ],
)
def test_a_name_is_masked_however_short_or_in_whatever_language(new_masker, text, name):
    assert new_masker().mask(text) == text.replace(name, "Name_A Name_B" if " " in name else "Name_A")


def test_one_person_has_one_placeholder_in_any_case(new_masker):
    masker = new_masker()
    assert masker.mask("Is mary smith the same as Mary Smith?") == "Is Name_A Name_B the same as Name_A Name_B?"
    assert masker.mask_value("MARY SMITH", "name") == masker.mask_value("mary Smith") == "Name_A Name_B"
    assert masker.placeholders == {"Name_A": "MARY", "Name_B": "SMITH"}
    later = new_masker(masker.placeholders)
    assert (later.mask("and mary smith?"), later.scrub("Ask Smith")) == ("and Name_A Name_B?", "Ask Name_B")


def test_an_address_of_mail_shares_its_placeholder_and_a_login_does_not(new_masker):
    masker = new_masker()
    assert masker.mask("ms@b.example") == masker.mask_value("MS@b.example", "email")
    assert masker.mask_value("msmith", "login") != masker.mask_value("MSmith", "login")


def test_a_shared_placeholder_finds_every_stored_spelling(staff, new_masker):
    masker = new_masker()
    assert masker.mask("Who is called mary?") == "Who is called Name_A?"
    sql = "SELECT last_name FROM employees WHERE first_name = 'Name_A'"
    for cell in ("", "Mary", "MARY"):
        masker.mask_value(cell, "name")
        outcome = staff.repair(masker.unmask_sql(sql, "sqlite"), everyone=True)
        assert staff.rows(outcome.sql) == [("Cook",), ("SMITH",)]


def test_a_thread_with_a_placeholder_for_each_case_keeps_them(new_masker):
    known = {"Name_A": "mary", "Name_B": "MARY"}
    masker = new_masker(known)
    assert [masker.mask_value(text, "name") for text in ("MARY", "mary", "Mary")] == ["Name_B", "Name_A", "Name_A"]
    assert (masker.unmask("Name_A, Name_B"), masker.placeholders) == ("mary, MARY", known)
