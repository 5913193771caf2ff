"""Where a reply may take a number from, other than a cell."""

import re
from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal

from agent.answers.typed_figures import Known, days_in
from agent.core.evidence import Evidence
from agent.flows.context import RunContext
from agent.flows.lessons import teaching_turns
from agent.flows.metrics import shortlist
from agent.flows.retrieving import Context

_MAX_ROWS = 200
_SHORTEST_IDENTIFIER = 7
_SQL_TEXT = re.compile(r"'((?:[^']|'')*)'")
_SQL_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")


def known_for(ctx: RunContext, context: Context, results: Collection[Evidence], *, about_sql: bool = False) -> Known:
    """`about_sql` is for words on how a query works, which may name its thresholds."""
    sql = [evidence.draft.sql for evidence in results]
    cells = [cell for evidence in results for row in evidence.table.rows[:_MAX_ROWS] for cell in row]
    values = [value for evidence in results for value in evidence.draft.parameters.values()]
    literals = [text.replace("''", "'").strip("%") for each in sql for text in _SQL_TEXT.findall(each)]
    bounds = days_in(literals) | {value for value in values if type(value) is date}
    periods = ctx.periods_in(context.text).values()
    numbers = (number for each in sql for number in _SQL_NUMBER.findall(_SQL_TEXT.sub(" ", each)))
    return Known(
        prose=tuple(_prose(ctx, context, results)),
        names=frozenset(
            {
                *literals,
                *(cell.strip() for cell in (*cells, *values) if isinstance(cell, str)),
                *(str(cell) for cell in cells if isinstance(cell, int | float) and cell in range(1800, 2200)),
                *(candidate.value for mention in ctx.mentions for candidate in mention.candidates),
                *(name for evidence in results for name in evidence.table.names),
                *(word for word in re.findall(r"\w+", context.grounding.text) if word[0].isalpha()),
            }
        ),
        identifiers=frozenset(text for evidence in results for text in _identifiers(evidence)),
        days=frozenset(
            {
                ctx.today,
                *bounds,
                *(day - timedelta(days=1) for day in bounds if day > date.min),
                *(cell.date() if isinstance(cell, datetime) else cell for cell in cells if isinstance(cell, date)),
                *(day for evidence in results for day in evidence.days),
                *(day for period in periods for day in (period.start, period.last)),
            }
        ),
        counts=frozenset({*(len(evidence.table.rows) for evidence in results), *range(11 * about_sql)}),
        free=frozenset(map(Decimal, numbers) if about_sql else ()),
    )


def _identifiers(evidence: Evidence) -> Iterator[str]:
    columns = [at for at, heading in enumerate(evidence.table.headings) if heading.format == "identifier"]
    texts = (str(row[at]) for row in evidence.table.rows[:_MAX_ROWS] for at in columns)
    return (text for text in texts if len(text) >= _SHORTEST_IDENTIFIER)


def _prose(ctx: RunContext, context: Context, results: Collection[Evidence]) -> Iterator[str]:
    yield from (context.text, ctx.rights.contact, *ctx.knowledge.rules, *ctx.facts)
    yield from (f"{term}: {meaning}" for term, meaning in ctx.knowledge.terms.items())
    yield from (metric.description for metric, _ in shortlist(ctx).metrics)
    yield from (turn.text for turn in teaching_turns(ctx))
    for turn in context.earlier:
        yield turn.text
        yield from (part.text for part in turn.turn.answer.parts if part.sources and turn.whole)
    for evidence in results:
        yield from (*evidence.warnings, *evidence.notes, *evidence.filters)
    if len(results) == len(ctx.earlier_results) == len(ctx.results):
        # With no new result to be mistaken for, a reply may repeat what the schema's descriptions say.
        yield context.grounding.text
