"""The answer of an investigation: its report with the cells filled in, and all of its evidence."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from agent.answers.charts import chart_for, wants_chart
from agent.answers.labels import plain_label
from agent.answers.parts import Words, among_narrowed, part_for
from agent.answers.references import Unfit
from agent.core.answer import Answer, Part, Role
from agent.core.evidence import Evidence
from agent.flows.ask.writing import filled
from agent.flows.context import RunContext
from agent.flows.investigate.checking import Verdict
from agent.flows.investigate.tools import MAX_NEXT_QUESTIONS, MAX_POINTS, Report
from agent.flows.retrieving import Context
from agent.llm.prompt import Masked
from agent.masking.text import fixed

UNTESTED = "No further query has tested this conclusion."
REFUTED = "A query that was meant to confirm this conclusion did not bear it out, so treat it as doubtful."
LEFT_OUT = "Part of the report is left out, because it did not pass the check of its figures."
_MAX_QUESTION_LENGTH = 200
_MAX_SHOWN_UNCONCLUDED = 8


@dataclass(frozen=True)
class Passage:
    """A piece of the report that has passed the checks of its figures."""

    role: Role
    text: str
    written: str = ""
    results: tuple[str, ...] = ()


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
            sentence = filled(ctx, context, text, ctx.results, current, about_sql=role == "check")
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
    cited = [name for each in passages if each.role != "check" for name in each.results]
    drawn = next((name for name in (report.chart, *cited) if _can_draw(ctx, name, report)), "")
    answer = _answer(ctx, context, passages, labels, note, drawn)
    if drawn:
        evidence = ctx.results[drawn]
        kind = report.chart_kind if drawn == report.chart else None
        kind = kind if chart_for(evidence.table, kind) else evidence.draft.chart
        shown = {"table": evidence.table, "told": True, "chart": chart_for(evidence.table, kind)}
        finding = answer.parts[0].model_copy(update=shown | {"query": _without_words(evidence).draft})
        answer = answer.model_copy(update={"parts": (finding, *answer.parts[1:])})
    asks = dict.fromkeys(plain_words(ctx, context, text) for text in report.next_questions)
    next_questions = tuple(text for text in asks if 0 < len(text) <= _MAX_QUESTION_LENGTH)[:MAX_NEXT_QUESTIONS]
    return answer.model_copy(update={"next_questions": next_questions})


def unconcluded(ctx: RunContext, context: Context, labels: Mapping[str, str], reason: str) -> Answer:
    """With no model: what was looked at, each opening to its rows."""
    names = [name for name in ctx.results if name not in ctx.earlier_results][-_MAX_SHOWN_UNCONCLUDED:]
    if not names:
        return Answer.saying("failed", reason)
    points = [Passage("point", _label(ctx.results[name], labels.get(name, "")), results=(name,)) for name in names]
    lead = Passage("", "I did not reach a conclusion. This is what I have so far.")
    return _answer(ctx, context, [lead, *points], labels, reason)


def _can_draw(ctx: RunContext, name: str, report: Report) -> bool:
    if name not in ctx.results:
        return False
    table = ctx.results[name].table
    return bool(chart_for(table)) if name == report.chart else wants_chart(table)


def _answer(
    ctx: RunContext,
    context: Context,
    passages: Sequence[Passage],
    labels: Mapping[str, str],
    note: str,
    drawn: str = "",
) -> Answer:
    cited = list(dict.fromkeys(filter(None, (*(name for each in passages for name in each.results), drawn))))
    names = [name for name in ctx.results if name in cited or name not in ctx.earlier_results]
    evidence = [
        part_for(_without_words(ctx.results[name]), Words(_label(ctx.results[name], labels.get(name, ""))))
        for name in names
    ]
    parts = [
        Part(text=each.text, written=each.written, role=each.role, cites=tuple(map(names.index, each.results)))
        for each in passages
    ]
    # A finding can rest on a result that it does not quote, and so on rows that the role does not see.
    narrowed = list(dict.fromkeys(table for name in names for table in ctx.results[name].narrowed))
    used = [ctx.results[name] for name in cited]
    finding = {
        "text": among_narrowed(narrowed, parts[0].text),
        "notes": tuple(dict.fromkeys(filter(None, (note, *_notes(used), *context.linking.notes)))),
        "repairs": tuple(dict.fromkeys(repair for each in used for repair in each.repairs)),
        "tables": tuple(dict.fromkeys(table for each in used for table in each.tables)),
        "cites": tuple(dict.fromkeys((*parts[0].cites, *([names.index(drawn)] if drawn else ())))),
    }
    return Answer(status="answered", parts=(parts[0].model_copy(update=finding), *parts[1:]), evidence=tuple(evidence))


def _notes(results: Sequence[Evidence]) -> Iterator[str]:
    for evidence in results:
        yield from (*evidence.warnings, *evidence.notes)


def _label(evidence: Evidence, about: str) -> str:
    label, is_whole = plain_label(evidence)
    return f"{about.rstrip('.')}. {label}" if about and is_whole else about or label


def _without_words(evidence: Evidence) -> Evidence:
    """What a model wrote beside a query has passed no check."""
    if evidence.draft.approved:
        return evidence
    return replace(evidence, draft=evidence.draft.model_copy(update={"says": "", "measures": ""}))
