"""What a team has taught, as far as it bears on a question and the asker may see it."""

from collections.abc import Iterator
from typing import NamedTuple

from agent.config.knowledge import Term
from agent.core.errors import BadQuery, Refused
from agent.flows.context import RunContext
from agent.llm.prompt import Masked
from agent.saved.glossary import terms_in
from agent.saved.library import similar
from agent.saved.templates import Template

_MAX_EXAMPLES = 3
_MAX_GLOSSARY_LENGTH = 1500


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


def has_short_glossary(ctx: RunContext) -> bool:
    entries = ((name, term.means, *term.synonyms) for name, term in ctx.glossary.items())
    return sum(len(text) for entry in entries for text in entry) <= _MAX_GLOSSARY_LENGTH


def definitions(ctx: RunContext, *texts: str) -> Iterator[Masked]:
    """Of the terms that a question means, or those before it in its thread."""
    meant: list[str] = []
    # Among a few terms, one always stands out.
    if (embedder := ctx.gate.embedder) and not has_short_glossary(ctx):
        meant += (name for text in texts[-2:] for name in ctx.resources.term_search.meant(ctx.glossary, text, embedder))
    return (definition(ctx, *entry) for entry in terms_in(ctx.glossary, "\n".join(texts), meant).items())


def definition(ctx: RunContext, name: str, term: Term) -> Masked:
    also = f" (also {', '.join(term.synonyms)})" if term.synonyms else ""
    return ctx.gate.mask(f'"{name}"{also} means: {term.means}')


def rules(ctx: RunContext) -> Iterator[Masked]:
    return map(ctx.gate.mask, ctx.knowledge.rules)
