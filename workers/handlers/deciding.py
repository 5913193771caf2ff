"""The buttons of the curators' queue. Of all the presses on one item, by whomever, one takes effect."""

from collections.abc import Sequence
from typing import Literal

from agent.core.errors import BadQuery, Refused
from workers.chat import HOME, Button, Press, Reply
from workers.handlers import saving
from workers.handlers.curating import ASKS_QUESTION, count_verdict, post_correction, require_curator, tried
from workers.handlers.reporting import settled_by, with_fix
from workers.handlers.review import Item, card, items
from workers.handlers.work import Work
from workers.store.review import Filed, Report

_GONE = "That has been dealt with, or has changed since. `review` shows what is waiting."


def accept(work: Work, press: Press) -> None:
    if not work.state.decided.done:
        report, item = _pressed(work, press)
        try:
            changes, remark = _changes(work, report, press.text or ("" if report.is_follow_up else report.question))
        except Refused as refusal:
            again = Button(
                label="Reword", action="accept", value=press.value, asks=ASKS_QUESTION, prefill=report.question
            )
            work.whisper(Reply(text=f"Nothing was saved. {refusal}", buttons=(again,) * (not report.lesson)))
            return
        _claim(work, report.id)
        for change in changes:
            change.make(work)
        settled = [*item.filed]
        if report.right and changes[-1].code:
            count_verdict(work, report.right, good=True)
            settled += settled_by(work, report.question, report.right)
        if report.wrong and not (report.right and report.right.statements == report.wrong.statements):
            count_verdict(work, report.wrong, good=False)
        said = "\n".join(filter(None, (*(change.said for change in changes), remark)))
        _close(work, Reply(text=said, code=changes[-1].code), settled)
    work.record("accepted", note=work.state.decided.value.text)
    work.whisper(work.state.decided.value)


def _changes(work: Work, report: Report, question: str) -> tuple[list[saving.Change], str]:
    """A lesson is saved even if its query cannot be, with a remark on why not."""
    changes = [saving.of_lesson(work, report.lesson)] if report.lesson else []
    if report.right and report.right.verifiable:
        try:
            changes.append(saving.of_query(work, question, report.right.answer.parts[0], report.asker))
        except (Refused, BadQuery) as error:
            if not changes:
                raise Refused(str(error)) from error
            return changes, f"The SQL was not saved. {error}"
    if not changes:
        raise Refused("Its query has been marked wrong since. `review` shows what is waiting.")
    return changes, ""


def dismiss(work: Work, press: Press) -> None:
    if not work.state.decided.done:
        report, item = _pressed(work, press)
        _claim(work, report.id)
        _close(work, Reply(text="Dismissed."), item.filed)
    work.record("dismissed")
    _confirm(work, press)


def fix(work: Work, press: Press) -> None:
    """The item gets the curator's query, for her to accept once she has seen its result."""
    if not work.state.decided.done:
        report, item = _pressed(work, press)
        if not (trial := tried(work, press)):
            return
        _claim(work, report.id)
        if report.wrong and report.wrong.answer.status == "answered":
            post_correction(work, press, report.place, report.asker.id, report.question)
        fixed = with_fix(work, report, trial)
        shown = card(work, Item([Filed(fixed, "")]))
        parts = tuple(part.model_copy(update={"query": None, "chart": None}) for part in trial.answer.head(5).parts)
        shown = shown.model_copy(update={"answer": trial.answer.model_copy(update={"parts": parts})})
        _close(work, shown, [each for each in item.filed if each.report is report], fixed)
    work.record("corrected", note=press.text)
    work.whisper(work.state.decided.value)


def decide_learned(status: Literal["accepted", "dismissed"], work: Work, press: Press) -> None:
    require_curator(work)
    curation = work.services.answerer.curation
    if not work.state.decided.done:
        if all(proposal.id != press.value for proposal in curation.proposals(work.asker)):
            raise Refused(_GONE)
        _claim(work, press.value)
        curation.decide(press.value, status)
        undo = f"It holds for everyone within seconds. To undo it: askrow learn --dismiss {press.value}"
        work.state.decided.save(Reply(text=f"Accepted. {undo}" if status == "accepted" else "Dismissed."))
    work.record(status, note=press.value)
    if status == "accepted":
        work.whisper(work.state.decided.value)
    else:
        _confirm(work, press)


def _pressed(work: Work, press: Press) -> tuple[Report, Item]:
    """The report that the button was under, and the others like it that had come in by then."""
    require_curator(work)
    wanted, _, until = press.value.partition(":")
    found = next((each.report for each in work.services.stores.review.filed() if each.report.id == wanted), None)
    for item in items(work, found.kind, holding=wanted) if found else ():
        for report in (each.report for each in item.filed if each.report.id == wanted):
            latest = float(until) if until else report.time.timestamp()
            return report, Item([each for each in item.filed if each.report.time.timestamp() <= latest])
    raise Refused(_GONE)


def _claim(work: Work, item: str) -> None:
    if not work.services.stores.review.claim(item, work.job.id):
        raise Refused(_GONE)


def _close(work: Work, reply: Reply, filed: Sequence[Filed], *successors: Report) -> None:
    work.save(work.state.decided, reply, lambda stores: stores.review.replace(filed, successors))


def _confirm(work: Work, press: Press) -> None:
    """On the app's page, the item's going says it."""
    if press.message != HOME:
        work.whisper(work.state.decided.value)
