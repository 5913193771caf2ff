import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.entities.outcomes import Absent, Ambiguous, Repaired

STAFF = "SELECT id FROM employees WHERE "
BUYERS = "SELECT id FROM customers WHERE "


def ids(firm, outcome, role=""):
    assert isinstance(outcome, Repaired), outcome
    return [row[0] for row in firm.rows(outcome.sql, role)]


def picks(firm, outcome):
    """What each option finds once it has been through repair again."""
    return {option.label: ids(firm, firm.repair(option.sql)) for option in outcome.options}


@pytest.mark.parametrize(
    ("condition", "found"),
    [
        ("last_name = 'Scyara'", [1]),
        ("'Scyara' = last_name", [1]),
        ('last_name = "Scyara"', [1]),
        ("lower(last_name) = 'scyara'", [1]),
        ("UPPER(TRIM(last_name)) = upper('Scyara') AND id > 0", [1]),
        ("(employees.last_name = 'Scyara' COLLATE NOCASE)", [1]),
        ("last_name LIKE '%Scyara%'", [1]),
        ("first_name = 'Scyara'", [1]),
        ("first_name = 'Sciarra' OR last_name = 'Sciara'", [1]),
        ("first_name = 'Scyara' OR last_name = 'Scyara'", [1]),
        ("first_name = 'Scyara' AND last_name = 'Scyara'", [1]),
        ("first_name || ' ' || last_name = 'Scyara'", [1]),
        ("last_name = 'Nancy Gruenbreg'", [2]),
        ("first_name = 'Gruenbreg' AND id > 0 AND last_name = 'Nancy'", [2]),
        ("lower(first_name || ' ' || last_name) = 'nancy gruenbreg'", [2]),
        ("first_name = 'Bill' AND last_name = 'Gietz'", [6]),
        ("first_name = 'Bjorn' AND last_name = 'OConnell'", [9]),
        ("last_name = 'Suhartoo'", [15]),
        ("last_name IN ('Scyara', 'Gietz')", [1, 6]),
        ("last_name IN ('Scyara', 'Steven King')", [1, 3]),
        ("id < 4 AND last_name <> 'Scyara'", [2, 3]),
        ("id < 4 AND last_name NOT IN ('Scyara', 'Steven King')", [2]),
        ("id < 4 AND NOT last_name IN ('Scyara')", [2, 3]),
        ("team_id = (SELECT id FROM teams WHERE name = 'Purchsing')", [1, 2, 7, 16]),
    ],
)
def test_a_slip_is_repaired_and_shown(firm, condition, found):
    outcome = firm.repair(STAFF + condition)
    assert ids(firm, outcome) == found
    assert outcome.repairs


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT e.id FROM employees e JOIN employees m ON m.id = e.id WHERE m.first_name = 'Scyara'",
        "SELECT e.id FROM employees AS e JOIN teams t ON t.id = team_id AND last_name = 'Ismael Scyara'",
        "WITH x AS (SELECT id, last_name AS n FROM employees) SELECT id FROM x WHERE n = 'Scyara'",
        "SELECT id, first_name || ' ' || last_name AS n FROM employees WHERE n = 'Ismael Scyara'",
        "SELECT id FROM staff WHERE person = 'Ismael Scyara'",
        "SELECT sum(CASE WHEN last_name = 'Scyara' THEN 1 ELSE 0 END) FROM employees",
    ],
)
def test_the_column_is_traced_through_the_query(firm, sql):
    assert ids(firm, firm.repair(sql)) == [1]


def test_only_the_comparison_changes_and_the_whole_name_is_told(firm):
    outcome = firm.repair("select CAST(id AS DATE), 'Scyara'  from employees e where e.last_name = 'Scyara' limit 5")
    assert outcome.sql == "select CAST(id AS DATE), 'Scyara'  from employees e where e.last_name = 'Sciarra' limit 5"
    assert [(repair.mention, repair.value) for repair in outcome.repairs] == [("Scyara", "Ismael Sciarra")]
    assert outcome.subjects == ("Ismael Sciarra",)


@pytest.mark.parametrize(
    "sql",
    [
        STAFF + "last_name = 'Lindqvest'",
        STAFF + "lower(last_name) = 'gietz'",
        STAFF + "last_name LIKE 'Sc%a'",
        STAFF + "last_name LIKE '%Zzyzx%'",
        STAFF + "email = 'iz@example.com'",
        STAFF + "last_name <> ''",
        BUYERS + "code = 'AB-109'",
    ],
)
def test_held_values_patterns_and_codes_are_left_alone(firm, sql):
    outcome = firm.repair(sql)
    assert (outcome.sql, outcome.repairs, outcome.notes) == (sql, (), ())


@pytest.mark.parametrize("typed", ["São Paulo", "sao paulo", "Sao Paolo"])
def test_twins_are_included_and_named(firm, typed):
    outcome = firm.repair(BUYERS + f"city = '{typed}'")
    assert ids(firm, outcome) == [3, 4]
    assert "“São Paulo”" in outcome.notes[0] and "“Sao Paulo ”" in outcome.notes[0]


def test_synonyms_rare_surnames_as_places_and_parts_of_full_names(firm):
    assert ids(firm, firm.repair(BUYERS + "city = 'NYC'")) == [5]
    assert ids(firm, firm.repair(BUYERS + "country = 'Irland'")) == [1]
    assert ids(firm, firm.repair(BUYERS + "full_name = 'Okafr'")) == [4]


@pytest.mark.parametrize(
    ("sql", "nearest"),
    [
        (BUYERS + "country = 'Iceland'", "Ireland"),
        (BUYERS + "country = 'Austria'", "Australia"),
        (BUYERS + "status = 'inactive'", "active"),
        (BUYERS + "status = 'refunded'", "active"),
        (BUYERS + "country IN ('Iceland', 'Peru')", "Ireland"),
        (BUYERS + "full_name = '王薇'", "王伟"),
        (STAFF + "first_name = 'Ben' AND last_name = 'Harris'", "Dan Harris"),
        (STAFF + "first_name = 'Nancy' AND last_name = 'Gietz'", None),
        ("SELECT id FROM products WHERE title = 'Greatest Hits Disc 1'", "Greatest Hits Disc 2"),
        ("SELECT id FROM products WHERE title = 'C#'", None),
    ],
)
def test_an_absent_name_never_gets_someone_elses_answer(firm, sql, nearest):
    outcome = firm.repair(sql)
    assert isinstance(outcome, Absent) and "no such name" in outcome.text
    found = picks(firm, outcome)
    assert all(found.values()) and (nearest is None or nearest in found)


SMYTH = STAFF + "first_name = 'mary' AND last_name = 'smyth'"


def test_a_repaired_name_is_among_the_unmatched(firm):
    outcome = firm.repair(SMYTH, "Do we have a mary smyth?")
    assert ids(firm, outcome) == [5]
    [one] = outcome.unmatched
    assert (one.typed, one.nearest, one.total) == ("mary smyth", ("Mary Smith",), 1)
    assert [column.name for column in one.columns] == ["first_name", "last_name"]


@pytest.mark.parametrize(
    ("sql", "exact", "nearest"),
    [
        (SMYTH, "Mary Smyth", "Mary Smith"),
        (SMYTH, "SMYTH", "Mary Smith"),
        (STAFF + "last_name = 'smyth'", "mary smyth", "Mary Smith"),
        (STAFF + "lower(first_name || ' ' || last_name) = 'mary smyth'", "smyth", "Mary Smith"),
        (STAFF + "last_name LIKE '%smyth%'", "smyth", "Mary Smith"),
        (STAFF + "last_name = 'Lindqvust'", "Lindqvust", "Karin Lindqvist"),
        (STAFF + "first_name = 'Bjorn'", "Bjorn", "Bjørn O'Connell"),
        (STAFF + "first_name = 'Gietz'", "Gietz", "William Gietz"),
        (BUYERS + "city = 'NYC'", "NYC", "New York"),
        (BUYERS + "city LIKE '%Dublim%'", "%dublim%", "Dublin"),
    ],
)
def test_a_spelling_that_is_insisted_on_runs_as_written(firm, sql, exact, nearest):
    outcome = firm.repair(sql, exact=[exact])
    assert (outcome.sql, outcome.repairs, outcome.question, ids(firm, outcome)) == (sql, (), None, [])
    assert nearest in outcome.unmatched[0].nearest


def test_an_absent_exact_name_is_told_truly(firm):
    assert firm.repair(SMYTH, exact=["smyth"]).notes == (
        "There is no such name as “mary smyth” in employees. The nearest is “Mary Smith”.",
    )
    [note] = firm.repair(STAFF + "first_name = 'Gietz'", exact=["Gietz"]).notes
    assert "no such name as “Gietz” in the first name column of employees" in note


def test_insisting_on_one_name_leaves_the_others_to_repair(firm):
    assert ids(firm, firm.repair(STAFF + "last_name IN ('Smyth', 'Scyara')", exact=["Smyth"])) == [1]


@pytest.mark.parametrize("exact", [(), ("mary smith", "dublin", "ab-101")])
@pytest.mark.parametrize(
    ("sql", "found"),
    [
        (STAFF + "first_name = 'MARY' AND last_name = 'smith'", [5]),
        (STAFF + "last_name = 'mary smith'", [5]),
        (STAFF + "last_name = 'smith'", [5]),
        (STAFF + "first_name = 'Nancy' AND last_name = 'Nancy Gruenberg'", [2]),
        (BUYERS + "city IN ('DUBLIN', 'Perth')", [1, 6]),
        (BUYERS + "code = 'ab-101'", [1]),
    ],
)
def test_case_alone_is_repaired_without_a_word(firm, sql, found, exact):
    outcome = firm.repair(sql, exact=exact)
    assert (ids(firm, outcome), outcome.repairs, outcome.notes, outcome.unmatched) == (found, (), (), ())


@pytest.mark.parametrize("exact", [(), ("APG", "aberdeen")])
@pytest.mark.parametrize("condition", ["source = 'APG'", "city = 'aberdeen'", "city IN ('Aberdeen', 'Nowhere')"])
def test_a_value_stored_with_spaces_around_it_matches(make_firm, condition, exact):
    firm = make_firm(
        "CREATE TABLE flights (id INTEGER, source TEXT, city TEXT);"
        "INSERT INTO flights VALUES (1, ' APG', 'Aberdeen '), (2, ' ASY', 'Ashley ')"
    )
    outcome = firm.repair(f"SELECT id FROM flights WHERE {condition}", exact=exact)
    assert (ids(firm, outcome), outcome.repairs) == ([1], ())


def test_the_models_own_slip_is_not_put_down_to_the_asker(firm):
    outcome = firm.repair(STAFF + "last_name = 'Scyara'", "Where is Sciarra?")
    assert (ids(firm, outcome), outcome.repairs) == ([1], ())


@pytest.mark.parametrize("pattern", ["%Zzyzx%", "Nancy%Gruenbreg"])
def test_a_pattern_that_matches_nothing_is_unmatched(firm, pattern):
    outcome = firm.repair(STAFF + f"first_name || ' ' || last_name LIKE '{pattern}'")
    [one] = outcome.unmatched
    assert (ids(firm, outcome), one.nearest[:1]) == ([], ("Nancy Gruenberg",) if "Nancy" in pattern else ())


@pytest.mark.parametrize(
    ("condition", "found"),
    [
        ("country IN ('Iceland', 'Chinna')", [2]),
        ("country = 'Iceland' OR country = 'China'", [2]),
        ("country <> 'Iceland' AND id < 3", [1, 2]),
    ],
)
def test_an_absent_member_is_noted_and_the_rest_answered(firm, condition, found):
    outcome = firm.repair(BUYERS + condition)
    assert ids(firm, outcome) == found
    assert "no such name as “Iceland”" in outcome.notes[0]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            STAFF + "last_name = 'Lindqvust'",
            {"Karin Lindqvist": [13], "Tomas Lindqvest": [14], "All of them": [13, 14]},
        ),
        (STAFF + "last_name = 'King'", {"Janette King": [4], "Steven King": [3], "All of them": [3, 4]}),
        (
            STAFF + "first_name = 'King' OR last_name = 'King'",
            {"Janette King": [4], "Steven King": [3], "All of them": [3, 4]},
        ),
        (
            STAFF + "first_name = 'Omar' AND last_name = 'Hadad'",
            {"Omar Haddad (office Lima, ID 8)": [8], "Omar Haddad (office Oslo, ID 7)": [7], "All of them": [7, 8]},
        ),
        ("SELECT id FROM teams WHERE name = 'Shareholder'", {"Shareholder Services": [3]}),
    ],
)
def test_rivals_and_namesakes_become_a_question_whose_picks_pass(firm, sql, expected):
    outcome = firm.repair(sql)
    assert isinstance(outcome, Ambiguous)
    assert picks(firm, outcome) == expected


@pytest.mark.parametrize("everyone", [True, ["king"]])
def test_a_question_about_all_namesakes_is_answered(firm, everyone):
    outcome = firm.repair(STAFF + "last_name = 'King'", everyone=everyone)
    assert (ids(firm, outcome), outcome.unmatched, outcome.notes) == ([3, 4], (), ())


def test_wording_alone_does_not_merge_namesakes(firm):
    outcome = firm.repair(STAFF + "last_name = 'King'", "How many are called King?")
    assert isinstance(outcome, Ambiguous)
    assert [(one.nearest, one.total) for one in outcome.unmatched] == [(("Janette King", "Steven King"), 2)]


SURNAMES = ["Alves", "Borges", "Costa", "Duarte", "Esteves", "Faria", "Gomes"]


@pytest.mark.parametrize(
    "surnames", [SURNAMES, [f"{a}{b.lower()}{c}" for a in SURNAMES for b in SURNAMES for c in "aeiou"]]
)
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM players WHERE first_name = 'Beatriz'",
        "SELECT id FROM players WHERE first_name = 'Beatris'",
        "SELECT id FROM customers WHERE full_name = 'Beatriz'",
        "SELECT id FROM customers WHERE full_name = 'Beatris'",
    ],
)
def test_more_people_than_buttons_are_counted_and_can_all_be_had(make_firm, sql, surnames):
    firm = make_firm(
        "CREATE TABLE players (id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT);"
        f"INSERT INTO players VALUES {', '.join(repr((n, 'Beatriz', name)) for n, name in enumerate(surnames))},"
        "(999, 'Rui', 'Lobo'); CREATE TABLE customers (id INTEGER PRIMARY KEY, full_name TEXT);"
        "INSERT INTO customers SELECT id, first_name || ' ' || last_name FROM players"
    )
    outcome, count = firm.repair(sql), len(surnames)
    *people, everyone = outcome.options
    assert str(count) in outcome.text and outcome.unmatched[0].total == count
    assert len(people) == 5 and all(option.personal == (option.label,) for option in people)
    assert (everyone.label, everyone.personal) == ("All of them", ())
    assert ids(firm, firm.repair(everyone.sql)) == list(range(count))


def test_only_personal_values_of_a_label_are_marked(firm):
    options = firm.repair(STAFF + "last_name = 'Haddad'").options
    assert [option.personal for option in options] == [("Omar Haddad",), ("Omar Haddad",), ()]
    assert firm.repair("SELECT id FROM teams WHERE name = 'Shareholder'").options[0].personal == ()


def test_another_filter_can_tell_namesakes_apart(firm):
    sql = (
        "SELECT e.id FROM employees e JOIN teams t ON t.id = e.team_id WHERE e.last_name = 'King' AND t.name = 'sales'"
    )
    assert ids(firm, firm.repair(sql)) == [4]


def test_rows_that_the_asker_cannot_see_are_never_offered(firm):
    assert ids(firm, firm.repair(STAFF + "last_name = 'Lindqvust'", role="oslo"), "oslo") == [13]
    outcome = firm.repair(STAFF + "last_name = 'Gietzz'", role="oslo")
    assert isinstance(outcome, Absent) and "William" not in repr(outcome)


@settings(max_examples=60)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=20), st.sampled_from(["", "King", "O'C"])
)
def test_any_literal_gives_sql_that_runs(firm, text, name):
    outcome = firm.repair(STAFF + f"last_name = {firm.databases['firm'].literal(name + text)}", text)
    for sql in [outcome.sql] if isinstance(outcome, Repaired) else [option.sql for option in outcome.options]:
        assert len(firm.rows(sql)) <= 2
