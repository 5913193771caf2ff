"""Lists of names: the matches run at once, the doubtful ones make one question, and none is lost in silence."""

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.entities.outcomes import Absent, Ambiguous, Repaired
from tests.support.index_fixtures import Firm

FORMS = ["Inc", "Ltd", "GmbH", "Group", "LLC"]
EVERLY = [f"Everly Foods {form}" for form in FORMS]
PLAIN = [f"{a} {b} Inc" for a in ("Alder", "Cinder", "Garnet", "Hollis") for b in ("Labs", "Media", "Retail", "Mining")]
OTHERS = ["Basalt Health Ltd", "Halvorsen Freight AS", "Inverly Foods Inc", "Marine Biology", "Data Science"]
ACCOUNTS = [*EVERLY, *PLAIN, *OTHERS, "Lindqvist Marine", "Lindqvest Marine"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    rows = ", ".join(f"('{name}', 'A-{n}')" for n, name in enumerate(ACCOUNTS))
    script = f"CREATE TABLE accounts (name TEXT, sku TEXT); INSERT INTO accounts VALUES {rows}"
    with closing(Firm(tmp_path_factory.mktemp("shop"), script)) as made:
        yield made


def among(names):
    return f"name IN ({', '.join(map(repr, names))})"


def either(names):
    return " OR ".join(f"lower(name) = {name.lower()!r}" for name in names)


def select(condition):
    return f"SELECT name FROM accounts WHERE {condition}"


def names_of(shop, sql):
    return {name for (name,) in shop.rows(sql)}


def picked(shop, question):
    """What each option finds. It is complete as it stands, and being checked again raises no question."""
    for option in question.options:
        again = shop.repair(option.sql)
        assert isinstance(again, Repaired) and again.question is None, again
        assert shop.rows(again.sql) == shop.rows(option.sql)
    return {option.label: names_of(shop, option.sql) for option in question.options}


def test_two_slips_in_one_member_still_count(shop):
    outcome = shop.repair(f"SELECT count(*) FROM accounts WHERE {among(['Marne Bilogy', 'Data Science'])}")
    assert shop.rows(outcome.sql) == [(2,)]
    assert [(one.mention, one.value) for one in outcome.repairs] == [("Marne Bilogy", "Marine Biology")]


@pytest.mark.parametrize("form", [among, either])
def test_twenty_accounts_get_their_matches_and_one_question(shop, form):
    typed = [*PLAIN, "Basalt Helth Ltd", "halvorsen freight", "Acme Rockets", "Everly Foods"]
    outcome = shop.repair(select(form(typed)))
    matches = {*PLAIN, "Basalt Health Ltd"}
    assert names_of(shop, outcome.sql) == matches
    assert [one.value for one in outcome.repairs] == ["Basalt Health Ltd"]
    assert {one.typed.lower(): one.total for one in outcome.unmatched if "cme" not in one.typed} == {
        "basalt helth ltd": 1,
        "halvorsen freight": 1,
        "everly foods": 5,
    }
    assert [note.lower() for note in outcome.notes] == [
        "nothing in accounts is exactly “halvorsen freight” or “everly foods”, so the result does not cover them.",
        "there is no such name as “acme rockets” in accounts, so the result does not cover it.",
    ]
    assert all(text in outcome.question.text for text in ("Halvorsen Freight AS", "any of 5", *EVERLY))
    assert picked(shop, outcome.question) == {"All of them": {*matches, "Halvorsen Freight AS", *EVERLY}}


def test_a_name_with_nothing_near_raises_no_question(shop):
    outcome = shop.repair(select(among(["Cinder Labs Inc", "Basalt Helth Ltd", "Acme Rockets"])))
    assert (names_of(shop, outcome.sql), outcome.question) == ({"Cinder Labs Inc", "Basalt Health Ltd"}, None)
    assert "no such name as “Acme Rockets”" in outcome.notes[0]


def test_one_doubtful_member_offers_each_candidate(shop):
    question = shop.repair(select(among(["Data Science", "Everly Foods"]))).question
    each = {name: {"Data Science", name} for name in EVERLY}
    assert picked(shop, question) == each | {"All of them": {"Data Science", *EVERLY}}


def test_members_with_one_candidate_each_are_settled_by_one_pick(shop):
    question = shop.repair(select(among(["Data Science", "Halvorsen", "Basalt Health"]))).question
    found = {"Data Science", "Halvorsen Freight AS", "Basalt Health Ltd"}
    assert picked(shop, question) == {"Use the nearest for each": found}


def test_a_list_with_no_match_waits_for_one_answer(shop):
    outcome = shop.repair(select(among(["Halvorsen", "Everly Foods", "Acme Rockets"])))
    assert isinstance(outcome, Ambiguous) and "Acme Rockets" in outcome.text and len(outcome.unmatched) == 3
    assert picked(shop, outcome) == {"All of them": {"Halvorsen Freight AS", *EVERLY}}
    assert isinstance(shop.repair(select(among(["Acme Rockets", "Zorg"]))), Absent)


def test_a_list_that_stands_twice_is_asked_about_once(shop):
    half = select(among(["Data Science", "Halvorsen"]))
    question = shop.repair(f"{half} UNION ALL {half}").question
    assert question.text.count("“Halvorsen”") == 1 and len(shop.rows(question.options[0].sql)) == 4


def test_a_pick_does_not_respell_a_member_that_was_insisted_on(shop):
    outcome = shop.repair(select(among(["Data Science", "Halvorsen", "Basalt Helth Ltd"])), exact=["basalt helth ltd"])
    assert "Basalt" not in outcome.question.text and any("Basalt Helth Ltd" in note for note in outcome.notes)
    assert picked(shop, outcome.question) == {"Halvorsen Freight AS": {"Data Science", "Halvorsen Freight AS"}}


@pytest.mark.parametrize(
    ("condition", "note"),
    [
        ("sku IN ('A-1', 'A-999')", "is exactly “A-999”, so the result does not cover it"),
        ("name LIKE '%Data%' OR name LIKE '%Zorg%'", "matches “Zorg”, so the result does not cover it"),
        ("name = 'Data Science' OR name = 'Zorg' OR name LIKE 'Zorg %'", "as “Zorg” in accounts, so the result"),
        ("name NOT IN ('Data Science', 'Halvorsen')", "is exactly “Halvorsen”, so nothing is left out for it"),
        (among([*PLAIN, *(f"{n}" for n in range(120)), "Zorg"]), "“Zorg”, so the result does not cover them"),
    ],
)
def test_an_aggregate_says_which_members_it_lacks(shop, condition, note):
    [told] = shop.repair(f"SELECT count(*) FROM accounts WHERE {condition}").notes
    assert note in told


def test_a_name_that_is_found_one_way_is_not_missing(shop):
    outcome = shop.repair(select("name = 'Halvorsen' OR name LIKE '%Halvorsen%'"))
    assert (outcome.notes, outcome.question, outcome.unmatched) == ((), None, ())


@pytest.mark.parametrize(
    "condition",
    [
        "last_name IN ('Haddad', 'Scyara')",
        "(first_name = 'Omar' AND last_name = 'Haddad') OR (first_name = 'Ismael' AND last_name = 'Scyara')",
        "(first_name, last_name) IN (('Omar', 'Haddad'), ('Ismael', 'Scyara'))",
    ],
)
def test_namesakes_in_a_list_are_included_and_counted(firm, condition):
    outcome = firm.repair(f"SELECT id FROM employees WHERE {condition}")
    assert firm.rows(outcome.sql) == [(1,), (7,), (8,)]
    assert outcome.notes[0].startswith("2 people in employees are called") and outcome.unmatched[0].total == 2


MEMBERS = ["Data Science", "garnet labs inc", "Marne Bilogy", "Halvorsen", "Everly Foods", "Lindqvust Marine", "Zorg"]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(MEMBERS), min_size=2, unique=True), st.sampled_from([among, either]))
def test_every_member_is_found_or_named(shop, typed, form):
    outcome = shop.repair(select(form(typed)))
    if isinstance(outcome, Repaired):
        told = [*names_of(shop, outcome.sql), *outcome.notes, *(one.mention for one in outcome.repairs)]
        question = outcome.question
    else:
        told, question = [outcome.text], outcome
    assert all(name.lower() in " ".join(told).lower() for name in typed)
    assert not question or all(picked(shop, question).values())


def test_the_nearest_and_all_are_two_options_where_they_differ(make_firm):
    firm = make_firm(
        "CREATE TABLE accounts (name TEXT);"
        "INSERT INTO accounts VALUES ('Data Science'), ('Halvorsen Freight AS'),"
        "('Data Analyst'), ('Senior Data Analyst II')"
    )
    found = picked(firm, firm.repair(select(among(["Data Science", "Halvorsen", "Data Ana"]))).question)
    nearest = {"Data Science", "Halvorsen Freight AS", "Data Analyst"}
    assert found == {"Use the nearest for each": nearest, "All of them": {*nearest, "Senior Data Analyst II"}}
