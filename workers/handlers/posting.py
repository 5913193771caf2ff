"""Puts an answer before those who may read it, with its buttons and files."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from agent.answers.charts import chart_for
from agent.core.answer import Answer, Chart, Part
from agent.core.errors import AskrowError
from agent.core.question import SHOWN_ROWS, Turn
from workers.chat import (
    AttachmentKind,
    Button,
    ChatError,
    Message,
    MessageGone,
    Misconfigured,
    Place,
    Reply,
    Unreachable,
)
from workers.handlers.work import Work
from workers.queue.jobs import thread_key
from workers.store.stores import Stores

_SENT_PRIVATELY = "I sent you the answer in a direct message, because not everyone here may see it."
_NO_PRIVATE_WAY = "not everyone here may see this answer, and I can't message you. Ask me in a direct message."

log = logging.getLogger("workers.delivery")


def post_answer(work: Work, turn: Turn, lead: str = "", *, alert: bool = False) -> tuple[Place, str] | None:
    """Returns where the answer went and its message's id, or None if it could not be shown."""
    posted = _post(work, turn, lead)
    slow = isinstance(work.job.event, Message) and work.claim.age >= work.services.settings.mention_seconds
    if posted and not work.chat.reads_back and (alert or slow):
        _mention(work, *posted, "there is news from your alert." if alert else "I have replied to your question.")
    return posted


def _mention(work: Work, place: Place, message: str, text: str) -> None:
    """An update notifies nobody. This cannot be looked for, and one too few is better than one too many."""
    if not work.state.mentioned.done:
        work.state.mentioned.save(None)
        try:
            work.chat.mention(work.chat.under(place, message), work.user, text)
        except ChatError as error:
            log.warning("mention_failed", extra={"reason": str(error)})


def _post(work: Work, turn: Turn, lead: str) -> tuple[Place, str] | None:
    answer = turn.answer
    reply = Reply(
        answer=answer,
        choices=_choices(work.job.id, answer),
        buttons=_buttons(work, answer),
        openers=tuple(_opener("Query", work.job.id, part.cites) if part.cites else None for part in answer.parts),
        charts=() if answer.proposal else work.chat.drawable(answer),
    )
    if answer.private and not work.place.direct:
        return _post_privately(work, turn, reply)
    if lead := lead or work.job.lead or (f"asked: {turn.text}" if work.job.echo else ""):
        reply = reply.model_copy(update={"about": work.user, "text": lead})
    return work.reply(reply)


def remember(work: Work, place: Place, message: str, turn: Turn) -> None:
    """For an answer that is not in its question's thread. A follow-up may come under it, or after it in a chat."""

    def write(stores: Stores) -> None:
        for each in {work.chat.under(place, message), *([place] if place.direct else [])}:
            stores.threads.append(thread_key(each), turn)

    if not work.state.remembered.done:
        work.save(work.state.remembered, None, write)


def attach_unasked(work: Work, place: Place, answer: Answer) -> None:
    """The charts that the answer calls for, and the whole of each result that is too long to show."""
    for position, part in enumerate(() if answer.proposal else answer.parts):
        if part.chart and has_rows(part) and position not in (work.state.drawn.get() or ()):
            attach(work, place, answer, position, "chart")
        if part.table and len(part.table.rows) > SHOWN_ROWS and not answer.evidence:
            attach(work, place, answer, position, "csv")


def attach(work: Work, place: Place, answer: Answer, position: int, kind: AttachmentKind) -> None:
    send = work.state.attachment(kind, position)
    try:
        work.outbox.at_most_once(send, partial(work.chat.attach, place, answer, position, kind, work.user))
    except (Unreachable, MessageGone, Misconfigured, AskrowError) as error:
        log.warning("attachment_failed", extra={"kind": kind, "reason": str(error)})
        send.progress.save("failed")
        send.error.save(str(error))
    if reason := send.error.get():
        with suppress(Unreachable, Misconfigured):
            what = "CSV file" if kind == "csv" else "chart"
            work.whisper(Reply(text=f"I couldn't attach the {what}: {reason}"), send.error_note)


def has_rows(part: Part) -> bool:
    return bool(part.table and part.table.rows)


def chart_of(part: Part) -> Chart | None:
    return (part.chart or chart_for(part.table)) if part.table and part.table.rows else None


def _post_privately(work: Work, turn: Turn, reply: Reply) -> tuple[Place, str] | None:
    said = {"text": f"You asked: {turn.text}"}
    if work.job.lead:
        said = {"about": work.user, "text": f"{work.job.lead} {said['text']}"}
    try:
        place = work.direct_place
        message = work.outbox.send(work.state.private_reply, place, reply.model_copy(update=said))
    except Unreachable:
        work.list_as_failed("The answer is private, and the asker cannot be sent a direct message.")
        work.reply(Reply(about=work.user, text=_NO_PRIVATE_WAY))
        return None
    remember(work, place, message, turn)
    with suppress(Unreachable):
        work.outbox.send(work.state.reply, work.place, Reply(about=work.user, text=_SENT_PRIVATELY))
    return place, message


def _choices(job_id: str, answer: Answer) -> tuple[Button, ...]:
    choices = (
        Button(label=choice.label, action="choose", value=f"{job_id}:{position}")
        for position, choice in enumerate(answer.choices)
    )
    return (*choices, *(Button(label=text, action="suggest", value=text) for text in answer.next_questions))


def _opener(label: str, job_id: str, positions: Iterable[int]) -> Button:
    return Button(label=label, action="evidence", value=f"{job_id}:{','.join(map(str, positions))}")


def _buttons(work: Work, answer: Answer) -> tuple[Button, ...]:
    button = partial(Button, value=work.job.id)
    # What failed may be mended by the time of the press, but a mistake in the asker's own SQL stays one.
    if answer.retryable or (answer.status == "failed" and not (work.job.drafts or answer.results)):
        return (button(label="Try again", action="retry"),)
    if answer.proposal:
        yes, no = ("cancel", "keep") if answer.proposal.cancels else ("confirm", "unschedule")
        return button(label="Yes", action=yes), button(label="No", action=no)
    if (answer.status != "answered" or answer.schedule) and not answer.results:
        return ()
    judged = answer.status == "answered" and not (work.job.drafts or answer.schedule)
    offers = [
        (judged, button(label="Good", action="good")),
        (judged, button(label="Wrong", action="wrong", asks="What is wrong? I will try again with what you say.")),
        (bool(answer.queries), button(label="All queries" if answer.evidence else "SQL", action="sql")),
        (any(map(has_rows, answer.parts)) and not answer.evidence, button(label="CSV", action="csv")),
        (any(not part.chart and chart_of(part) for part in answer.parts), button(label="Chart", action="chart")),
    ]
    return tuple(offer for fits, offer in offers if fits)
