import pytest

from agent.entities.outcomes import Ambiguous
from agent.flows.no_tools.names import repair_arguments

SMYTH = "first_name = 'Mary' AND last_name = 'Smyth'"


def repair(firm, condition, question):
    sql = f"SELECT id FROM employees WHERE {condition}"
    return firm.repair(sql, question, **repair_arguments(question, firm.databases.check(sql, firm.rights())))


@pytest.mark.parametrize(
    ("condition", "question", "found"),
    [
        (SMYTH, "do we have a Mary Smyth?", []),
        (SMYTH, "Do we already have an employee called mary smyth? About to create her", []),
        (SMYTH, "Is Mary Smyth one of our employees?", []),
        (SMYTH, "Do we have any orders from Mary Smyth?", [5]),
        (SMYTH, "Do we have Mary Smyth orders?", [5]),
        ("last_name = 'Scyara'", "Is there anyone called Scyara?", []),
        ("last_name = 'Scyara'", "What does “Scyara” earn?", []),
        ("last_name = 'Scyara'", "No, Scyara, spelled exactly so", []),
        ("last_name = 'King'", "How many are called King?", [3, 4]),
        ("last_name = 'King'", "list the kings", [3, 4]),
        ("last_name = 'King'", "Whose last name is King?", [3, 4]),
    ],
)
def test_what_is_meant_is_guessed_from_the_wording(firm, condition, question, found):
    assert [id for (id,) in firm.rows(repair(firm, condition, question).sql)] == found


def test_a_named_part_stays_in_its_column(firm):
    assert "“Gietz” in the first name column" in repair(firm, "first_name = 'Gietz'", "Whose first name is Gietz?").text


def test_all_of_another_value_is_not_all_namesakes(firm):
    assert isinstance(repair(firm, "last_name = 'King' AND office <> 'Perth'", "King, of all Perth"), Ambiguous)
