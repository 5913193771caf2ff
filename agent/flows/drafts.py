"""From what a model wrote to a draft that can be checked and run."""

import json
import re
from contextlib import suppress

from agent.core.answer import Draft, MetricUse
from agent.database.checked import CheckedQuery
from agent.flows.context import RunContext
from agent.flows.metrics import are_defined
from agent.masking.placeholders import PLACEHOLDER
from agent.saved.literal_dates import with_periods_for_dates
from agent.saved.named_periods import with_named_periods

_FENCED = re.compile(r"```[ \t]*(?:\w*sql\w*|postgres\w*|duckdb)?\s*(.+?)(?:```|$)", re.DOTALL | re.IGNORECASE)
_STATEMENT = re.compile(
    r"^\s*(?:SQL:\s*)?`?(\(*\s*(?:select\b|with\s+(?:recursive\s+)?\S+\s*(?:\(|as\b)|insert\s+into|update\s+\S+\s+set"
    r"|delete\s+from|(?:drop|alter|create|truncate)\s+(?:table|view|database)).*)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_WRAPPED = re.compile(r"`|[^'`]*```")
"""A query in a fence or in backticks, perhaps after some words."""
_KEYED = re.compile(r"""\{\s*(?:[^{}]*,\s*)?"(?:sql|query)"\s*:\s*("(?:[^"\\]|\\.)*")""")
_PROSE = re.compile(r"(?:;\s*|\n\s*\n\s*)(?=(?:This|That|The|It|Here|Note|Explanation|I|We|You|Let)\b[ :'’])")
"""Where a sentence follows a query that is not fenced."""
_BRACES = str.maketrans("{}", "()")
_MAX_WORDS_AROUND_SQL = 25
_MAX_TURNS = 12


def draft_of(ctx: RunContext, sql: str, database: str = "") -> Draft:
    """With the real values back in the place of their placeholders, and the dates of the periods that it names."""
    databases = ctx.resources.databases
    database = database if database in databases else ""
    dialect, sql = databases[database or next(iter(databases))].dialect, sql.strip()
    sql = ctx.gate.unmask_sql(((_WRAPPED.match(sql) and sql_in(sql)) or sql).rstrip(";"), dialect)
    earlier = {
        name: words for turn in ctx.history for each in turn.answer.queries for name, words in each.blanks.items()
    }
    draft = Draft(
        sql=sql, database=database, today=ctx.today, metrics=MetricUse(by_model=True) if are_defined(ctx) else None
    )
    return with_named_periods(draft, dialect, ctx.calendar, earlier)


def with_moving_dates(ctx: RunContext, draft: Draft, query: CheckedQuery) -> Draft:
    """With parameters for the dates that the model wrote out, where the thread says what they stand for."""
    texts = [ctx.question.text]
    for turn in reversed(ctx.question.history[-_MAX_TURNS:]):
        texts.append("; ".join((turn.text, *(words for each in turn.answer.queries for words in each.blanks.values()))))
    schema = ctx.resources.databases[query.database].schema(ctx.rights)
    return with_periods_for_dates(draft.model_copy(update={"sql": query.sql}), query, schema, ctx.calendar, texts)


def restored(ctx: RunContext, template: str) -> str:
    """Unmasked, in such a way that no stored text can turn into a reference."""
    return PLACEHOLDER.sub(lambda found: ctx.gate.unmask(found[0]).translate(_BRACES), template.strip())


def only_sql_in(text: str) -> str:
    """The query of a reply that is little else. One that quotes SQL in the course of explaining it has none."""
    sql = sql_in(text)
    if not sql or (
        not text.startswith(("{", "```json")) and len(text.split()) - len(sql.split()) > _MAX_WORDS_AROUND_SQL
    ):
        return ""
    # "Select a period, and I will look" is a sentence.
    is_sentence = "```" not in text and sql.startswith("Select ") and sql.endswith((".", "?"))
    return "" if is_sentence else sql


def sql_in(text: str) -> str:
    """The query in a reply that is only SQL, bare or fenced. Empty if there is none."""
    fenced = _FENCED.search(text)
    if text.lstrip().startswith(("{", "```json")) and (keyed := _KEYED.search(text)):
        with suppress(ValueError):
            return str(json.loads(keyed[1], strict=False)).strip()
    if fenced and fenced[1].lstrip().startswith(("--", "/*")):
        return fenced[1].strip()
    statement = _STATEMENT.search(fenced[1] if fenced else text)
    if not statement:
        return ""
    sql = statement[1].strip()
    if not fenced:
        ends = (end.start() for end in _PROSE.finditer(sql) if sql.count("'", 0, end.start()) % 2 == 0)
        sql = sql[: next(ends, None)].strip()
    is_inline = "`" in statement[0][:2] and sql.count("`") % 2
    return sql.removesuffix("`") if is_inline else sql
