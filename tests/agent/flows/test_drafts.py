import pytest

from agent.flows.drafts import sql_in


@pytest.mark.parametrize(
    "reply",
    [
        "SELECT a FROM `t`",
        "```sql\nSELECT a FROM `t`\n```\nThis lists them.",
        "Here it is:\n```\nSELECT a FROM `t`",
        "SELECT a FROM `t`; This lists them.",
        "SELECT a FROM `t`\n\nThe query lists them.",
        '{"sql": "SELECT a FROM `t`", "says": "All of them."}',
        '```json\n{"note": "x", "query": "SELECT a FROM `t`"}\n```',
        "SQL: SELECT a FROM `t`",
    ],
)
def test_sql_is_found(reply):
    assert sql_in(reply) == "SELECT a FROM `t`"


@pytest.mark.parametrize("sql", ["SELECT a FROM t; DROP TABLE t", "SELECT a FROM t WHERE b = 'x; The end'"])
def test_more_sql_is_not_taken_for_prose(sql):
    assert sql_in(sql) == sql


def test_inline_code_is_unwrapped():
    assert sql_in("`SELECT a FROM t`") == "SELECT a FROM t"


@pytest.mark.parametrize("reply", ["I cannot help.", "With pleasure, but which year?", ""])
def test_prose_is_not_sql(reply):
    assert sql_in(reply) == ""
