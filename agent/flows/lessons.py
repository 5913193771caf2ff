"""What a team has taught, as far as it bears on a question and the asker may see it."""

from collections.abc import Iterator
from typing import NamedTuple

from agent.core.errors import BadQuery, Refused
from agent.flows.context import RunContext
from agent.llm.prompt import Masked
from agent.saved.library import similar, terms_in
from agent.saved.templates import Template

_MAX_EXAMPLES = 3


class Example(NamedTuple):
    template: Template
    question: Masked
    sql: Masked


def examples(ctx: RunContext) -> list[Example]:
    """The saved queries that are most like the question, the most similar first."""
    found = []
    for template in similar(ctx.templates, ctx.question.text)[:_MAX_EXAMPLES]:
        question, sql = template.example(ctx.today)
        try:
            query = template.database.check(sql, ctx.rights)
        except (BadQuery, Refused):
            continue
        found.append(Example(template, ctx.gate.mask(question), ctx.gate.mask_sql(query)))
    return found


def definitions(ctx: RunContext, text: str) -> Iterator[Masked]:
    return (definition(ctx, term, meaning) for term, meaning in terms_in(ctx.knowledge, text).items())


def definition(ctx: RunContext, term: str, meaning: str) -> Masked:
    return ctx.gate.mask(f'"{term}" means: {meaning}')


def rules(ctx: RunContext) -> Iterator[Masked]:
    return map(ctx.gate.mask, ctx.knowledge.rules)
