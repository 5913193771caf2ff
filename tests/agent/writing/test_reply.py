import pytest

from agent.writing.reply import sql_in


@pytest.mark.parametrize(
    "reply",
    [
        "SELECT a FROM `t`",
        "```sql\nSELECT a FROM `t`\n```\nThis lists them.",
        "Here it is:\n```\nSELECT a FROM `t`",
        "SQL: SELECT a FROM `t`",
        "<think>\nSelect which?\n</think>\nSELECT a FROM `t`",
    ],
)
def test_sql_is_found(reply):
    assert sql_in(reply) == "SELECT a FROM `t`"


def test_inline_code_is_unwrapped():
    assert sql_in("`SELECT a FROM t`") == "SELECT a FROM t"


@pytest.mark.parametrize("reply", ["I cannot help.", "With pleasure, but which year?", ""])
def test_prose_is_not_sql(reply):
    assert sql_in(reply) == ""
