"""What the reader of a result must know of its sources: that one is late, or that a test of it has failed."""

from dataclasses import replace

from sqlglot import exp

from agent.core.evidence import Evidence
from agent.database.checked import CheckedQuery
from agent.database.freshness.freshness import ALL_TIME
from agent.database.freshness.wording import notes_for
from agent.database.schema import ColumnId
from agent.flows.audience import onlookers
from agent.flows.context import RunContext
from agent.lint.linter import unless_broken
from agent.lint.reading import periods_read


def with_freshness(ctx: RunContext, query: CheckedQuery, evidence: Evidence) -> Evidence:
    return unless_broken(lambda: _with_freshness(ctx, query, evidence), evidence)


def _with_freshness(ctx: RunContext, query: CheckedQuery, evidence: Evidence) -> Evidence:
    freshness = ctx.resources.freshness
    if all(one.state == "fresh" for one in freshness.findings(dict.fromkeys(query.tables, ALL_TIME), ctx.rights)):
        return evidence
    periods = periods_read(query, ctx.resources.databases[query.database], ctx.today)
    found = freshness.findings(periods, ctx.rights, _columns(query), onlookers(ctx))
    # That nothing is known does not change what a result says, so it is not worth another call of the model.
    warnings = notes_for([one for one in found if one.state not in ("fresh", "unknown")])
    notes = notes_for([one for one in found if one.state == "unknown"])[:1]
    late = any(one.state == "late" for one in found)
    return replace(evidence, warnings=(*warnings, *evidence.warnings), notes=(*evidence.notes, *notes), late=late)


def _columns(query: CheckedQuery) -> set[ColumnId]:
    named = (query.source(column) for column in query.find_all(exp.Column))
    shared = (
        ColumnId(table, one.name)
        for scope in query.scopes
        for one in scope.shared
        for side in (one.left, one.right)
        if (table := query.table(side.node))
    )
    return {*filter(None, named), *shared}
