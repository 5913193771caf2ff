"""What a team has taught, as far as it bears on a question and the asker may see it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from agent.config.knowledge import Term
from agent.core.errors import BadQuery, Refused
from agent.core.lesson import MAX_TEACHING_TURNS, Lesson
from agent.core.question import Turn
from agent.flows.context import RunContext
from agent.flows.conversation.earlier import may_query
from agent.llm.prompt import Masked
from agent.masking.text import fixed, joined
from agent.saved.glossary import terms_in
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
    for template in ctx.templates.similar(ctx.question.text, _MAX_EXAMPLES):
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


def teaching_turns(ctx: RunContext) -> list[Turn]:
    """Those of the thread whose lessons hold for this asker, however long ago they were."""
    return [turn for turn in ctx.question.history if turn.answer.lessons and _holds(ctx, turn)][-MAX_TEACHING_TURNS:]


def _holds(ctx: RunContext, turn: Turn) -> bool:
    if turn.asker.id == ctx.question.asker.id:
        return turn in ctx.history
    if turn.answer.private:
        return False
    if turn.answer.rights == ctx.rights_digest:
        return True
    # Outside a channel nothing marks an answer as private.
    return bool(ctx.question.audience.channel) and all(may_query(ctx, part) for part in turn.answer.results)


def of_thread(ctx: RunContext) -> Masked:
    """With this message's own, once the model has read one in it. Empty if there are none."""
    taught = [(turn.answer.lessons, turn.answer.stand_ins) for turn in teaching_turns(ctx)]
    taught.append((ctx.lessons, dict(ctx.gate.placeholders)))
    lines = [fixed("- {}", _masked(ctx, lesson, stand_ins)) for lessons, stand_ins in taught for lesson in lessons]
    lead = fixed("Taught in this thread. Here it overrides other definitions and approved queries, and the last wins:")
    return joined("\n", (lead, *lines) if lines else ())


def _masked(ctx: RunContext, lesson: Lesson, stand_ins: Mapping[str, str]) -> Masked:
    return ctx.gate.adopt(lesson.written, stand_ins) if lesson.written else ctx.gate.mask(lesson.sentence)
