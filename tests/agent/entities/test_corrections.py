"""What is made of a question's mentions once the model has written its query."""

import pytest

from agent.entities.outcomes import Mention
from agent.entities.repair.corrections import corrections
from agent.entities.repair.whole_names import with_whole_names


@pytest.mark.parametrize(
    ("question", "sql", "shown"),
    [
        ("Who is in Purchsing?", "SELECT id FROM teams WHERE name = 'Purchasing'", ["Purchasing"]),
        ("Where is Scyara?", "SELECT id FROM employees WHERE last_name = 'Sciarra'", ["Ismael Sciarra"]),
        ("who is in purchasing?", "SELECT id FROM teams WHERE name = 'Purchasing'", []),
        ("Who is in Purchsing?", "SELECT 'Purchasing' AS team FROM teams", []),
        ("Where is Scyara?", "SELECT id FROM employees WHERE office = 'Sciarra'", []),
        ("Where is Mary Smyth?", "SELECT id FROM employees WHERE first_name = 'Mary' AND last_name = 'Smyth'", []),
    ],
)
def test_only_corrections_that_were_made_are_shown(firm, question, sql, shown):
    query = firm.databases.check(sql, firm.rights())
    assert [one.value for one in corrections(query, firm.databases["firm"], firm.link(question).mentions)] == shown


def test_a_search_that_found_nothing_changes_no_query(firm):
    query = firm.databases.check("SELECT id FROM teams WHERE name = 'Zzyzx'", firm.rights())
    mentions = [Mention("Zzyzx", 0, 5, firm.search("Zzyzx"))]
    assert mentions[0].candidates == ()
    assert (with_whole_names(query, mentions), corrections(query, firm.databases["firm"], mentions)) == (query.sql, ())
