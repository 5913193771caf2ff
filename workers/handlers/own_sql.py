"""`sql QUERY`: an analyst's own query, through the same guard and rights, with no model."""

import re

from workers.chat import Message
from workers.handlers.question import ask
from workers.handlers.work import Work
from workers.phrases import typed_draft

_STATEMENT = re.compile(
    r"""`|--|/\*|[(\s]*select\b|values\s*\(|table\s+\S+$|pragma\s|grant\s.+\son\s.+\sto\s
    |with\s+(recursive\s+)?("[^"]*"|\S+)\s*(\([^()]*\)\s*)?\bas\s*((not\s+)?materialized\s*)?\(
    |insert\s+into\s|delete\s+from\s|update\s+\S+\s+set\s
    |(drop|create|alter|truncate)\s+(table|view|index|schema|database)\s""",
    re.I | re.X,
)
"""How SQL starts and a sentence does not."""


def run_sql(work: Work, message: Message, rest: str) -> bool:
    if not rest:
        if work.history and not message.command:
            return False  # Under an answer, "SQL?" asks for that answer's.
        work.tell("Put a query after `sql`, such as: sql SELECT count(*) FROM orders")
    elif message.command or _STATEMENT.match(rest):
        work.take_up()
        ask(work, message, (typed_draft(rest),))
    else:
        return False  # "SQL with the most enrolments?" is a question.
    return True
