"""A query's result, with all that code can notice about it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import reduce

from sqlglot import exp

from agent.answers.headings import projections, with_headings
from agent.answers.periods import with_periods
from agent.answers.sentences import slot_formats
from agent.answers.shares import is_quotient, is_small
from agent.calendar import parameters
from agent.calendar.calendar import Calendar
from agent.calendar.periods import Period
from agent.core.answer import Draft
from agent.core.evidence import Evidence
from agent.core.table import ResultTable
from agent.database.checked import CheckedQuery
from agent.database.default_filters.applying import Filtered
from agent.database.rights import UNRESTRICTED
from agent.database.schema import ColumnId
from agent.entities.repair.unchecked import unchecked_names
from agent.flows import concealing, metrics
from agent.flows.context import RunContext
from agent.flows.filtering import disclosed
from agent.lint.disclosures import disclose, periods_of
from agent.pii import free_text
from agent.saved.templates import with_dates

_STAR = re.compile(r"(?i)(?:\bselect|\bdistinct|[,.])\s*\*\s*(?:,|from\b)")
_LEFT_OUT = "Columns that your role may not see are left out."


def evidence_of(draft: Draft, query: CheckedQuery, table: ResultTable) -> Evidence:
    """What the query alone tells of its result."""
    selected = projections(query, len(table.headings))
    typed = (each is not None and each.unnest().is_number for each in selected)
    shown = with_dates(query) if query.parameters else ""
    return Evidence(
        draft=draft.model_copy(update={"sql": query.sql, "database": query.database, "shown": shown}),
        table=table,
        tables=tuple(each.label for each in query.tables),
        metrics=draft.metrics.names if draft.metrics else (),
        narrowed=tuple(each.name for each in query.narrowed),
        ordered=bool(query.tree.args.get("order") or query.tree.unnest().args.get("order")),
        constants=frozenset(at for at, is_typed in enumerate(typed) if is_typed and isinstance(query.tree, exp.Select)),
        totals=frozenset(at for at, each in enumerate(selected) if each and _is_total(each)),
        quotients=frozenset(
            at for at, each in enumerate(selected) if each and is_quotient(each, is_small(table, at), query)
        ),
    )


def _is_total(expression: exp.Expr) -> bool:
    """Whether every column in it is inside a sum, an average or a count."""
    totals = (exp.Sum, exp.Avg, exp.Count)
    outside = list(expression.walk(prune=lambda node: isinstance(node, totals)))
    return any(isinstance(node, totals) for node in outside) and not any(
        isinstance(node, exp.Column) for node in outside
    )


def examined(
    ctx: RunContext, draft: Draft, query: CheckedQuery, table: ResultTable, filters: Filtered | None = None
) -> Evidence:
    """With formats, and with the periods and warnings that take the schema or further queries to find."""
    resources, database = ctx.resources, ctx.resources.databases[query.database]
    formats = slot_formats(draft.says) | draft.formats
    table = with_headings(table, query, database, resources.personal, formats, resources.settings.answers.currency)
    if ctx.shows_rows and not ctx.masking:
        table = _with_prose(table, query, free_text.listed(database))
    stated = (*draft.blanks.values(), *(draft.metrics.slicing.get("by", ())[:1] if draft.metrics else ()))
    table = with_periods(table, query, reduce(Calendar.as_in, stated, ctx.calendar))
    evidence = replace(
        evidence_of(draft, query, table),
        notes=(*metrics.notes(draft.metrics, query, table), *[_LEFT_OUT] * _star_leaves_out(ctx, query)),
    )
    # An analyst's own SQL needs no telling back, and should cost the database one query.
    if ctx.question.drafts and not (draft.today or draft.says or draft.verified or filters):
        return evidence
    named = _named_periods(ctx, draft)
    # How a metric's definition uses the two ends of its period is no news to the reader.
    found = () if named and draft.is_of_metrics else periods_of(query, database, ctx.today)
    if not (found or draft.is_of_metrics) and not _are_all_its_dates(named, query):
        named = []
    hides_days = concealing.has_masked_day(ctx, evidence.draft)
    periods = dict.fromkeys(() if hides_days else (*found, *named))

    def date_range(column: ColumnId) -> tuple[date, date] | None:
        return None if hides_days else resources.retriever.date_range(column, ctx.rights)

    unchecked = () if ctx.runs_stored or draft.verified else unchecked_names(query, table, database)
    evidence = replace(
        evidence,
        periods=tuple(map(ctx.calendar.name, periods)),
        days=frozenset(day for period in periods for day in (period.start, period.last) if 1 < day.year < 9999),
        warnings=(
            *disclose(query, table, database, date_range, ctx.today, filters, ctx.is_open, bool(draft.outlook)),
            *unchecked,
        ),
    )
    return disclosed(ctx, query, filters, evidence) if filters else evidence


def _with_prose(table: ResultTable, query: CheckedQuery, readable: set[ColumnId]) -> ResultTable:
    """Marks the free text that a model may read. Only as it is stored: a piece of a name may not look like one."""
    if not isinstance(query.tree, exp.Select) or len(query.lineage) != len(table.headings):
        return table
    headings = (
        heading.model_copy(update={"personal": True, "prose": True})
        if isinstance(selected, exp.Column) and query.source(selected) in readable and lineage and lineage <= readable
        else heading
        for heading, selected, lineage in zip(
            table.headings, projections(query, len(table.headings)), query.lineage, strict=True
        )
    )
    return table.model_copy(update={"headings": tuple(headings)})


def _named_periods(ctx: RunContext, draft: Draft) -> list[Period]:
    """Those of which the query has both ends, however it uses them."""
    named = parameters.periods_of(draft, ctx.calendar.on(draft.today or ctx.today)).items()
    return [
        period.dates
        for name, period in named
        if (draft.parameters.get(f"{name}_start"), draft.parameters.get(f"{name}_end")) == period.dates
    ]


def _are_all_its_dates(periods: Sequence[Period], query: CheckedQuery) -> bool:
    """To name only some of a query's dates would mislead."""
    used = (query.parameters.get(node.name) for node in query.find_all(exp.Placeholder))
    return {day for period in periods for day in period}.issuperset(each for each in used if isinstance(each, date))


def _star_leaves_out(ctx: RunContext, query: CheckedQuery) -> bool:
    if not ctx.rights.hide or not _STAR.search(query.sql):
        return False
    database = ctx.resources.databases[query.database]
    seen, whole = database.schema(ctx.rights).by_id, database.schema(UNRESTRICTED).by_id
    shown = {column for lineage in query.lineage for column in lineage or ()}
    return any(
        len(seen[table].columns) < len(whole[table].columns)
        and all(ColumnId(table, column.name) in shown for column in seen[table].columns)
        for table in query.tables
        if table in seen
    )
