"""What curators do with an answer: hear that it is wrong, correct its SQL, or verify it."""

import logging

from agent.answer import Draft
from agent.errors import Refused
from agent.question import Question
from workers.answers import KeptAnswer
from workers.chat import Button, Message, Press, Reply, Unreachable
from workers.jobs import job_id
from workers.lessons import Example, Lessons, name_for
from workers.work import Work

log = logging.getLogger(__name__)


def is_curator(work: Work) -> bool:
    return work.asker.is_among(work.services.teaching.curators)


def require_curator(work: Work) -> None:
    if not is_curator(work):
        raise Refused(
            "Only curators can change what others get. Mark an answer wrong to tell them, "
            "or have whoever runs Askrow add you to `teaching.curators`."
        )


def curator_buttons(answer_id: str, kept: KeptAnswer) -> tuple[Button, ...]:
    queries = [part.query for part in kept.turn.answer.parts if part.query]
    sql = queries[0].sql if len(queries) == 1 and not queries[0].parameters else ""
    correct = Button(label="Correct SQL", action="correct", value=answer_id, asks="The right query", prefill=sql)
    return (_verify_button(answer_id, kept.turn.text), correct) if len(queries) == 1 else (correct,)


def _verify_button(answer_id: str, question: str) -> Button:
    asks = "The question that it answers, as someone would ask it in a new thread"
    return Button(label="Verify", action="verify", value=answer_id, asks=asks, prefill=question)


def tell_curators(work: Work, press: Press, kept: KeptAnswer) -> None:
    """The channel never gets rows, and of an answer that was not open it gets nothing but a button."""
    channel = work.services.teaching.channels.get(work.place.platform)
    if not channel:
        return
    if kept.turn.answer.private or kept.place.direct:
        show = Button(label="Show me", action="details", value=press.value)
        report = Reply(about=work.user, text="marked a private answer wrong.", buttons=(show,))
    else:
        why = f"\nWhy: {press.text}" if press.text else ""
        report = _details(press.value, kept).model_copy(
            update={"about": work.user, "text": f"marked the answer to “{kept.turn.text}” wrong.{why}"}
        )
    try:
        work.outbox.send(
            "curators", work.place.model_copy(update={"channel": channel, "thread": "", "direct": False}), report
        )
    except Unreachable as error:
        log.error("curators_unreachable", extra={"reason": f"Invite the bot to `teaching.channels`. {error}"})


def show_details(work: Work, press: Press) -> None:
    kept = _kept(work, press)
    work.record("shown", kept.turn)
    work.whisper(_details(press.value, kept))


def _details(answer_id: str, kept: KeptAnswer) -> Reply:
    sql = ";\n\n".join(part.query.sql for part in kept.turn.answer.parts if part.query)
    return Reply(text=f"Question: {kept.turn.text}", code=sql, buttons=curator_buttons(answer_id, kept))


def correct(work: Work, press: Press) -> None:
    """The corrected query runs in the first thread, with the rights of the person who asked."""
    kept = _kept(work, press)
    if not press.text:
        raise Refused("Nothing was changed, since the box was empty.")
    drafts = (Draft(sql=press.text),)
    trial = work.services.answerer.answer(
        Question(text=press.text, asker=work.asker, drafts=drafts), work.claim.cancelled
    )
    if trial.status != "answered":
        again = Button(
            label="Correct SQL", action="correct", value=press.value, asks="The right query", prefill=press.text
        )
        work.whisper(Reply(text=f"That query was not posted. {trial.text}", buttons=(again,)))
        return
    asked = Message(
        id=f"{press.id}:corrected", place=kept.place, user=kept.turn.asker.id, text=kept.turn.text, addressed=True
    )
    work.forward(asked, allowance="", drafts=drafts, lead=f"has a correction from {work.asker.name or 'a curator'}.")
    work.record("corrected", kept.turn, note=press.text)
    verify = _verify_button(job_id(asked.place, asked.id), kept.turn.text)
    work.whisper(
        Reply(
            text="I am posting the correction in its thread. Verify it to have it used from now on.", buttons=(verify,)
        )
    )


def verify(work: Work, press: Press) -> None:
    turn = _kept(work, press).turn
    parts = [part for part in turn.answer.parts if part.query and part.table]
    if len(parts) != 1:
        raise Refused("Only an answer that came from one query can be verified.")
    question = press.text or turn.text
    query, sql = work.services.answerer.generalise(Question(text=question, asker=work.asker), parts[0])
    name = name_for(query)
    work.services.stores.lessons.add(
        Lessons(queries={name: query}, examples={name: Example(question=question, sql=sql)})
    )
    work.record("verified", turn, note=name)
    work.whisper(
        Reply(text=f"Saved. I now answer “{query.asks[0]}” with this query. To undo it: unteach {name}", code=query.sql)
    )


def _kept(work: Work, press: Press) -> KeptAnswer:
    require_curator(work)
    kept = work.services.stores.answers.get(press.value)
    if kept is None or (kept.place.platform, kept.place.workspace) != (work.place.platform, work.place.workspace):
        raise Refused("I do not have this answer. If it is new, try again in a moment; else ask the question again.")
    return kept
