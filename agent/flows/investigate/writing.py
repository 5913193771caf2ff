"""The answer of an investigation: its report with the cells filled in, and all of its evidence."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from agent.answers.charts import chart_for, wants_chart
from agent.answers.references import Unfit, identifiers
from agent.answers.shapes import columns_of
from agent.core.answer import Answer, Chart, Role
from agent.core.evidence import Evidence
from agent.core.table import ResultTable
from agent.flows.ask.writing import filled
from agent.flows.context import RunContext
from agent.flows.hints import gives_away
from agent.flows.investigate.checking import Verdict
from agent.flows.investigate.tools import MAX_NEXT_QUESTIONS, MAX_POINTS, Report
from agent.flows.reports import Passage, label, report_of
from agent.flows.retrieving import Context
from agent.llm.prompt import Masked
from agent.masking.placeholders import PLACEHOLDER
from agent.masking.text import fixed

UNTESTED = "No further query has tested this conclusion."
REFUTED = "A query that was meant to confirm this conclusion did not bear it out, so treat it as doubtful."
LEFT_OUT = "Part of the report is left out, because it did not pass the check of its figures."
_MAX_QUESTION_LENGTH = 200
_MAX_TITLE_LENGTH = 80
_MAX_SHOWN_UNCONCLUDED = 8


@dataclass
class Written:
    finding: Passage | None = None
    rest: list[Passage] = field(default_factory=list)
    problems: list[Masked] = field(default_factory=list)
    """With the passages that cannot be posted, for their writer."""


def write(ctx: RunContext, context: Context, report: Report, verdict: Verdict) -> Written:
    written = Written()

    def passage(role: Role, text: str, result: str = "") -> Passage | None:
        try:
            if result and result not in ctx.results:
                raise Unfit(f"There is no result {result}.")
            current = [result] if result else list(ctx.results)
            # The check's sentence may name its own thresholds, and not those of every other query.
            used = {name: each for name, each in ctx.results.items() if name == result or f"{name}." in text}
            is_check = role == "check"
            sentence = filled(ctx, context, text, used if is_check else ctx.results, current, about_sql=is_check)
        except Unfit as unfit:
            written.problems.append(fixed('In "{}": {}', ctx.gate.scrub(text[:60]), ctx.gate.remask(str(unfit))))
            return None
        cited = dict.fromkeys((result, *(name for name in ctx.results if name in sentence.results)))
        return Passage(role, sentence.text, text, tuple(filter(None, cited)))

    written.finding = passage("", report.finding)
    rest = [passage("point", point.text, point.result.strip()) for point in report.points[:MAX_POINTS]]
    if verdict.holds and report.check:
        rest.append(passage("check", report.check.says, verdict.result))
    if report.uncertain.strip():
        rest.append(passage("caveat", report.uncertain))
    written.rest = [each for each in rest if each and each.text]
    return written


def plain_words(ctx: RunContext, context: Context, text: str) -> str:
    """A label or a question of the model's, or nothing if it holds a figure."""
    with suppress(Unfit):
        return " ".join(filled(ctx, context, text, ctx.results, ()).text.split()) if "{" not in text else ""
    return ""


def concluded(
    ctx: RunContext, context: Context, report: Report, passages: Sequence[Passage], labels: Mapping[str, str], note: str
) -> Answer:
    """`passages` start with the finding."""
    drawn = _drawn(ctx, report, [name for each in passages if each.role != "check" for name in each.results])
    # Nothing masks a title, so it may hold no personal value.
    title = plain_words(ctx, context, report.chart_title)[:_MAX_TITLE_LENGTH]
    if (
        drawn
        and title
        and not PLACEHOLDER.search(report.chart_title)
        and drawn[0] == report.chart.strip().partition(".")[0]
    ):
        drawn = drawn[0], drawn[1].model_copy(update={"title": title})
    cited = {*(name for each in passages for name in each.results), drawn and drawn[0]}
    results = {name: each for name, each in ctx.results.items() if name in cited or name not in ctx.earlier_results}
    answer = report_of(passages, results, labels, (note, *ctx.notes, *context.linking.notes), drawn)
    asks = dict.fromkeys(plain_words(ctx, context, text) for text in report.next_questions if not gives_away(ctx, text))
    next_questions = tuple(text for text in asks if 0 < len(text) <= _MAX_QUESTION_LENGTH)[:MAX_NEXT_QUESTIONS]
    return answer.model_copy(update={"next_questions": next_questions})


def unconcluded(ctx: RunContext, labels: Mapping[str, str], reason: str) -> Answer:
    """With no model: what was looked at, each opening to its rows."""
    if not gathered(ctx):
        return Answer.saying("failed", reason)
    return _listed(ctx, labels, "I did not reach a conclusion. This is what I have so far.", reason)


def interrupted(ctx: RunContext, labels: Mapping[str, str], outage: str) -> Answer:
    """Workers try again, and post this only once they give up."""
    answer = _listed(ctx, labels, outage, "These are the results that I had gathered by then.")
    return answer.model_copy(update={"status": "failed", "retryable": True})


def gathered(ctx: RunContext) -> dict[str, Evidence]:
    return {name: each for name, each in ctx.results.items() if name not in ctx.earlier_results}


def _listed(ctx: RunContext, labels: Mapping[str, str], lead: str, note: str) -> Answer:
    results = gathered(ctx)
    points = [Passage("point", label(results[name], labels.get(name, "")), results=(name,)) for name in results]
    return report_of([Passage("", lead), *points[-_MAX_SHOWN_UNCONCLUDED:]], results, labels, (note, *ctx.notes))


def _drawn(ctx: RunContext, report: Report, cited: Sequence[str]) -> tuple[str, Chart] | None:
    """The result that the model chose, or else the first that it cites and that calls for a chart."""
    chosen, _, figure = report.chart.strip().partition(".")
    for name in (chosen, *cited):
        if (evidence := ctx.results.get(name)) is None or not (name == chosen or wants_chart(evidence.table)):
            continue
        table = _with_one_figure(evidence.table, figure) if name == chosen else evidence.table
        kinds = (report.chart_kind if name == chosen else None, evidence.draft.chart)
        charts = (chart_for(table, kind) for kind in (*filter(None, kinds), None))
        if chart := next(filter(None, charts), None):
            return name, chart
    return None


def _with_one_figure(table: ResultTable, figure: str) -> ResultTable:
    """Its labels and that figure. All of it, if it has no such figure."""
    wanted = [each.casefold() == figure.casefold() for each in identifiers(table.names)]
    columns = columns_of(table)
    if not any(is_wanted and column.measure for is_wanted, column in zip(wanted, columns, strict=True)):
        return table
    kept = [at for at, column in enumerate(columns) if wanted[at] or not column.measure]
    return ResultTable(
        headings=tuple(table.headings[at] for at in kept),
        rows=tuple(tuple(row[at] for at in kept) for row in table.rows),
    )
