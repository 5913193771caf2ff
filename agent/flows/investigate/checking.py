"""The query by which a conclusion could be refuted. Its writer says beforehand what it must give."""

from dataclasses import dataclass

from sqlglot import exp

from agent.answers.headings import projections
from agent.flows import queries
from agent.flows.context import RunContext
from agent.flows.investigate.tools import Check
from agent.flows.queries import PreparedQuery
from agent.flows.tools.responses import report
from agent.flows.tools.rounds import MAX_ROWS
from agent.flows.tools.sql import Query
from agent.llm.prompt import Masked
from agent.masking.text import fixed, joined


@dataclass(frozen=True)
class Verdict:
    holds: bool | None = None
    """None if the conclusion has not been tested."""
    result: str = ""
    told: Masked | None = None
    """For the model, unless it holds."""


def run_check(ctx: RunContext, check: Check | None) -> Verdict:
    if check is None:
        return Verdict(told=fixed("It needs a `check`."))
    checked = queries.check(ctx, Query(**check.model_dump(exclude={"says"})).draft(ctx))
    outcome = queries.run_for_code(ctx, checked, MAX_ROWS)
    shown = report(ctx, concealed := queries.concealed(ctx, outcome))
    if not isinstance(outcome, PreparedQuery) or outcome.evidence is None:
        return Verdict(told=fixed("The check did not run. {}", shown))
    name, table = ctx.name_result(queries.results([concealed])[0]), outcome.evidence.table
    test = projections(outcome.query, len(table.headings))[-1]
    if len(table.rows) != 1 or table.rows[0][-1] not in (0, 1) or not (test and test.find(exp.Column, exp.Star)):
        form = fixed("The check must give one row, whose last column is true or false and depends on the data.")
        return Verdict(None, name, joined("\n", (shown, form)))
    if table.rows[0][-1]:
        return Verdict(True, name)
    refuted = fixed("The check does not hold. Change your finding to fit the evidence, or look further.")
    return Verdict(False, name, joined("\n", (shown, refuted)))
