"""`sql QUERY`: an analyst's own query, through the same guard and rights, with no model."""

import re

from agent.core.answer import Draft
from workers.chat import Message
from workers.handlers.question import ask
from workers.handlers.work import Work

_STATEMENT = re.compile(
    r"[`(]|--|/\*|(select|with|values|table|insert|update|delete|drop|create|alter|truncate|grant|pragma)\b", re.I
)
_FENCED = re.compile(r"```(?:sql\s)?(.*)```|`([^`]*)`", re.I | re.S)


def run_sql(work: Work, message: Message, rest: str) -> bool:
    if not rest:
        work.tell("Put a query after `sql`, such as: sql SELECT count(*) FROM orders")
    elif message.command or _STATEMENT.match(rest):
        ask(work, message, (typed_draft(rest),))
    else:
        return False  # "SQL courses sold last year?" is a question.
    return True


def typed_draft(text: str) -> Draft:
    """People paste SQL with its code fence."""
    fenced = _FENCED.fullmatch(text)
    return Draft(sql=(fenced[1] or fenced[2] or "").strip() if fenced else text)
