import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.entities.outcomes import Absent, Ambiguous, Repaired

STAFF = "SELECT id FROM employees WHERE "
BUYERS = "SELECT id FROM customers WHERE "


def ids(firm, outcome, role=""):
    assert isinstance(outcome, Repaired), outcome
    return [row[0] for row in firm.rows(outcome.sql, role)]


def picks(firm, outcome, question=""):
    """What each option finds once it has been through repair again."""
    return {option.label: ids(firm, firm.repair(option.sql, question)) for option in outcome.options}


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
        ("first_name = 'Nancy' AND last_name = 'Nancy Gruenberg'", [2]),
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


def test_the_case_of_a_code_is_repaired(firm):
    assert ids(firm, firm.repair(BUYERS + "code = 'ab-101'")) == [1]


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
    ("sql", "question", "nearest"),
    [
        (BUYERS + "country = 'Iceland'", "", "Ireland"),
        (BUYERS + "country = 'Austria'", "", "Australia"),
        (BUYERS + "status = 'inactive'", "", "active"),
        (BUYERS + "status = 'refunded'", "", "active"),
        (BUYERS + "country IN ('Iceland', 'Peru')", "", "Ireland"),
        (BUYERS + "full_name = '王薇'", "", "王伟"),
        (STAFF + "first_name = 'Ben' AND last_name = 'Harris'", "", "Dan Harris"),
        (STAFF + "first_name = 'Nancy' AND last_name = 'Gietz'", "", None),
        (STAFF + "first_name = 'Mary' AND last_name = 'Smyth'", "do we have a Mary Smyth?", "Mary Smith"),
        (STAFF + "last_name = 'Scyara'", "Is there anyone called Scyara?", "Sciarra"),
        (STAFF + "first_name = 'Mary' AND last_name = 'Smyth'", "Is Mary Smyth one of our employees?", "Mary Smith"),
        (STAFF + "last_name = 'Scyara'", "What does “Scyara” earn?", "Ismael Sciarra"),
        (STAFF + "last_name = 'Scyara'", "No, Scyara, spelled exactly so", "Ismael Sciarra"),
        (STAFF + "first_name = 'Gietz'", "Whose first name is Gietz?", None),
        ("SELECT id FROM products WHERE title = 'Greatest Hits Disc 1'", "", "Greatest Hits Disc 2"),
        ("SELECT id FROM products WHERE title = 'C#'", "", None),
    ],
)
def test_an_absent_name_never_gets_someone_elses_answer(firm, sql, question, nearest):
    outcome = firm.repair(sql, question)
    assert isinstance(outcome, Absent) and "no such name" in outcome.text
    found = picks(firm, outcome, question)
    assert all(found.values()) and (nearest is None or nearest in found)


def test_the_same_slip_is_repaired_when_existence_is_not_the_question(firm):
    sql = STAFF + "first_name = 'Mary' AND last_name = 'Smyth'"
    assert ids(firm, firm.repair(sql, "Do we have any orders from Mary Smyth?")) == [5]
    assert ids(firm, firm.repair(sql, "Do we have Mary Smyth orders?")) == [5]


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
        (STAFF + "last_name = 'Lindqvust'", {"Karin Lindqvist": [13], "Tomas Lindqvest": [14]}),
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


@pytest.mark.parametrize("question", ["How many are called King?", "list the kings", "Whose last name is King?"])
def test_a_question_about_all_namesakes_is_answered(firm, question):
    assert ids(firm, firm.repair(STAFF + "last_name = 'King'", question)) == [3, 4]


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
