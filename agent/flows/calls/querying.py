"""Another agent's queries. They are checked, repaired and filtered as those of Askrow's own model are."""

from dataclasses import replace
from typing import Any

from agent.core import calls, findings
from agent.core.answer import Answer, Draft
from agent.core.errors import BadQuery
from agent.core.table import Cell
from agent.flows import queries
from agent.flows.calls.reply import Reply, legible
from agent.flows.composing import compose
from agent.flows.context import RunContext
from agent.flows.reports import Passage, report_of
from agent.flows.shortcuts import run_drafts
from agent.flows.tools.base import Plan
from agent.flows.tools.metrics import QueryMetrics
from agent.flows.tools.sql import Query
from agent.flows.tools.why import Doubted, ExplainChange
from agent.flows.why import NO_PROOF, Point
from agent.text.formats import is_number, plain, show

MAX_ROWS = 100
_NAMED = ("before", "after", "share")


def own_sql(ctx: RunContext, call: calls.OwnSql) -> Reply:
    dialect = next((each.dialect for each in ctx.resources.databases.values()), "")
    return run_drafts(ctx, (Draft(sql=ctx.gate.unmask_sql(call.sql, dialect)),)), None


def run_sql(ctx: RunContext, call: calls.RunSql) -> Reply:
    if not ctx.resources.databases:
        raise BadQuery("There is no database here, only documents.")
    draft = Query(**call.model_dump()).draft(ctx)
    # No question says what a date in it stands for.
    return _run(ctx, draft.model_copy(update={"periods": draft.periods or "frozen"})), None


def query_metrics(ctx: RunContext, call: calls.QueryMetrics) -> Reply:
    plan = QueryMetrics.model_validate(call.model_dump()).use(ctx)
    assert isinstance(plan, Plan)
    return _run(ctx, *plan.drafts), None


def why(ctx: RunContext, call: calls.Why) -> Reply:
    ctx.journal.show("Searching the slices…")
    try:
        told = ExplainChange.model_validate(call.model_dump()).run(ctx)
    except Doubted as doubt:
        raise BadQuery(legible(ctx, doubt.told)) from None
    whole, *slices = told.points
    table, timing = whole.evidence.table, told.found.timing
    before, after = (show(_cells(whole)[name], table.headings[table.names.index(name)]) for name in _NAMED[:2])
    sides = [ctx.calendar.name(each) for each in timing.pair] if timing else ["the other rows", "the group"]
    lead = Passage("", f"{after} for {sides[1]}, against {before} for {sides[0]}. {whole.verdict}".strip())
    answer = report_of([lead], {str(at): each for at, each in enumerate(told.evidence)})
    notes = (*told.notes, *[NO_PROOF] * bool(slices))
    part = answer.parts[0].model_copy(update={"notes": notes, "repairs": whole.evidence.repairs})
    drivers, count = [_driver(each) for each in slices], len(told.found.drivers)
    figures = {name: _figure(_cells(whole)[name]) for name in _NAMED[:2]}
    change = findings.Change(**figures, drivers=drivers[:count], large=drivers[count:])
    return answer.model_copy(update={"parts": (part,)}), change


def _run(ctx: RunContext, draft: Draft) -> Answer:
    """The caller wrote the query, so it is told what Askrow's own model would be told of its faults."""
    outcome = queries.check(ctx, draft)
    cures = [legible(ctx, each) for each in queries.faults(ctx, [outcome])]
    if cures and isinstance(outcome, queries.PreparedQuery):
        outcome = replace(outcome, faults=())
    return compose(ctx, [queries.run(ctx, outcome, MAX_ROWS)], notes=cures)


def _cells(point: Point) -> dict[str, Cell]:
    table = point.evidence.table
    return dict(zip(table.names, table.rows[0], strict=True))


def _driver(point: Point) -> findings.Driver:
    """The columns that name a slice come before its figures."""
    cells = _cells(point)
    names = list(cells)
    first = names.index("before")
    return findings.Driver(
        where={name: plain(cells[name]) for name in names[:first]},
        **{name: _figure(cells[name]) for name in _NAMED},
        verdict=point.verdict,
        details={
            name: _figure(cells[name]) for name in names[first:] if name not in _NAMED and cells[name] is not None
        },
    )


def _figure(cell: Cell) -> Any:
    if not is_number(cell):
        return plain(cell)
    return round(float(cell), 4) if abs(float(cell)) >= 1 else round(float(f"{float(cell):.4g}"), 10) + 0
