"""A model's proposal, made whole and tried out. What cannot run raises `BadQuery`, for the model to read."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice
from zoneinfo import available_timezones

from pydantic import ValidationError

from agent.answers.limits import is_past
from agent.core.answer import Answer, Part, Proposal
from agent.core.errors import BadQuery, Refused
from agent.core.question import Scheduled
from agent.core.recurrence import Recurrence
from agent.core.schedules import Threshold, Watch, Watched
from agent.flows import queries
from agent.flows.composing import compose
from agent.flows.context import RunContext
from agent.flows.hints import gives_away
from agent.flows.schedule.tools import Figure, Propose, When
from agent.flows.watching.watching import watched
from agent.saved.rerun import as_of_today

_MAX_TITLE_LENGTH = 200
_USED_BY = {"limit": ("limit",), "percent": ("change",), "figures": ("change", "unusual", "digest")}


def numbered(schedules: Sequence[Scheduled], number: int) -> Scheduled:
    if not 1 <= number <= len(schedules):
        raise BadQuery(f"The asker has no schedule {number}.")
    return schedules[number - 1]


def proposed(ctx: RunContext, given: Propose, before: Scheduled | None, chosen: Sequence[Part]) -> Answer:
    """With what it would send if it ran now. `chosen` are the results that it names, or else the latest."""
    if any(gives_away(ctx, text) for text in (given.title, *(each.label for each in given.figures))):
        raise BadQuery("Write the title and the labels without placeholders.")
    was = before.proposal if before else Proposal()
    kind = given.kind or ("limit" if given.limit else _kind_of(was))
    if unused := [name for name, kinds in _USED_BY.items() if getattr(given, name) and kind not in kinds]:
        raise BadQuery(f"The kind {kind} takes no `{unused[0]}`. Give the `kind` that you mean.")
    recurrence = _recurrence(ctx, given.when, was.recurrence) if given.when else was.recurrence
    title = " ".join(ctx.gate.unmask(given.title).split())[:_MAX_TITLE_LENGTH] or was.title
    if recurrence is None or not title:
        raise BadQuery("A new schedule needs `title` and `when`.")
    drafts = tuple(part.query for part in chosen if part.query) or was.drafts
    threshold = Threshold(**given.limit.model_dump()) if given.limit else was.threshold
    watch = _watch(ctx, given, kind, was.watch)
    if kind == "limit" and threshold is None:
        raise BadQuery("An alert on a limit needs `limit`.")
    if not (drafts or (watch and watch.figures)):
        raise BadQuery("There is no result to send. Call `answer` with the query first.")
    proposal = Proposal(
        target=before.id if before else "",
        title=title,
        drafts=() if watch and watch.figures else drafts,
        recurrence=recurrence,
        threshold=threshold if kind == "limit" else None,
        watch=watch,
        channel=ctx.gate.unmask(given.channel).strip(),
    )
    return _tried(ctx, proposal).model_copy(update={"proposal": proposal})


def _kind_of(proposal: Proposal) -> str:
    return proposal.watch.kind if proposal.watch else "limit" if proposal.threshold else "report"


def _recurrence(ctx: RunContext, when: When, before: Recurrence | None) -> Recurrence:
    own = ctx.question.asker.zone
    if when.zone and when.zone not in available_timezones():
        raise BadQuery(f"{when.zone} is no IANA time zone.")
    try:
        rule = when.model_copy(update={"zone": "" if when.zone == own.key else when.zone}).recurrence
    except ValidationError as error:
        raise BadQuery(f"In `when`: {'; '.join(each['msg'] for each in error.errors())}.") from None
    except ValueError:
        raise BadQuery("Write each of `times` as 17:30, from 00:00 to 23:59.") from None
    now = datetime.now(UTC)
    rule = (rule.in_step_with(before, ctx.today) if before else rule).anchored(now, own, when.count)
    if when.count and next(islice(rule.runs(now, own), when.count, None), None):
        raise BadQuery("A schedule ends with a whole day, so it cannot stop after just that many runs.")
    return rule


def _watch(ctx: RunContext, given: Propose, kind: str, before: Watch | None) -> Watch | None:
    if kind in ("report", "limit"):
        return None
    changes = given.model_dump(include={"per", "year_ago", "direction", "percent", "key"}, exclude_defaults=True)
    figures = tuple(_watched(ctx, each) for each in given.figures) or (before.figures if before else ())
    if kind != "new rows" and not (figures and (before or given.per)):
        raise BadQuery(f"The kind {kind} needs `figures` and `per`.")
    fields = (before.model_dump() if before else {}) | changes
    return Watch.model_validate(fields | {"kind": kind, "figures": () if kind == "new rows" else figures})


def _watched(ctx: RunContext, given: Figure) -> Watched:
    databases = ctx.resources.databases
    database = given.database if given.database in databases else ""
    sql = ctx.gate.unmask_sql(given.figure.strip().rstrip(";"), databases[database or next(iter(databases))].dialect)
    label = ctx.gate.unmask(given.label).strip()
    return Watched(label=label, figure=sql, time=given.time, database=database, format=given.format)


def _tried(ctx: RunContext, proposal: Proposal) -> Answer:
    """Just as a run would do it."""
    drafts = tuple(as_of_today(each, ctx.asking, ctx.resources.databases) for each in proposal.drafts)
    ctx.runs_stored = True
    try:
        if proposal.watch:
            return watched(ctx, proposal.watch, drafts, None)
        answer = compose(ctx, [queries.run(ctx, queries.check(ctx, draft)) for draft in drafts])
        if answer.status != "answered" or not all(part.table for part in answer.parts):
            raise BadQuery("A query of that schedule no longer runs. Write it anew with `answer`.")
        if proposal.threshold:
            is_past(proposal.threshold, [part.table for part in answer.parts if part.table])
    except Refused as refusal:
        raise BadQuery(str(refusal)) from None
    finally:
        ctx.runs_stored = False
    return answer
