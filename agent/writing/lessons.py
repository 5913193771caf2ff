"""What a team has taught, as far as it bears on a question and the asker may see it."""

from collections.abc import Iterator
from typing import NamedTuple

from agent.errors import BadQuery, Refused
from agent.inquiry import Inquiry
from agent.saved.library import similar, terms_in
from agent.saved.templates import Template

_MOST_EXAMPLES = 3


class Example(NamedTuple):
    """Masked."""

    template: Template
    question: str
    sql: str


def examples(inquiry: Inquiry) -> list[Example]:
    """The saved queries that are most like the question, the most similar first."""
    found = []
    for template in similar(inquiry.templates, inquiry.question.text)[:_MOST_EXAMPLES]:
        question, sql = template.example(inquiry.today)
        try:
            query = template.database.check(sql, inquiry.rights)
        except (BadQuery, Refused):
            continue
        found.append(Example(template, inquiry.gate.mask(question), inquiry.gate.mask_sql(query)))
    return found


def definitions(inquiry: Inquiry, text: str) -> Iterator[str]:
    for term, meaning in terms_in(inquiry.knowledge, text).items():
        yield inquiry.gate.mask(f'"{term}" means: {meaning}')


def rules(inquiry: Inquiry) -> Iterator[str]:
    return map(inquiry.gate.mask, inquiry.knowledge.rules)
