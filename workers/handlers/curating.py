"""What curators do with an answer: hear that it is wrong, correct its SQL, or verify it."""

import logging

from agent.core.errors import Refused
from agent.core.question import Audience, Question
from workers.chat import Button, Message, Press, Reply, Unreachable
from workers.handlers.own_sql import typed_draft
from workers.handlers.results import sql_of
from workers.handlers.work import Work
from workers.phrases import as_first_asked
from workers.queue.jobs import job_id
from workers.store.answers import KeptAnswer
from workers.store.lessons import Example, Lessons, name_for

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
    queries = kept.turn.answer.queries
    sql = queries[0].readable_sql if len(queries) == 1 else ""
    sql = "" if sql and any(f":{name}" in sql for name in queries[0].parameters) else sql
    correct, verifiable = _correct_button(answer_id, sql), len(queries) == len(kept.turn.answer.results) == 1
    verifiable = verifiable and not queries[0].outlook
    return (_verify_button(answer_id, kept.turn.text), correct) if verifiable else (correct,)


def _correct_button(answer_id: str, sql: str) -> Button:
    return Button(label="Correct SQL", action="correct", value=answer_id, asks="The right query", prefill=sql)


def _verify_button(answer_id: str, question: str) -> Button:
    asks = "The question that it answers, as someone would ask it in a new thread"
    return Button(label="Verify", action="verify", value=answer_id, asks=asks, prefill=as_first_asked(question))


def tell_curators(work: Work, press: Press, kept: KeptAnswer) -> None:
    """The channel never gets rows, and of an answer that it may not read it gets nothing but a button."""
    channel = work.services.teaching.channels.get(work.place.platform)
    if not channel:
        return
    kept, who = kept.model_copy(update={"complaint": press.text or kept.complaint}), work.asker.name or "Someone"
    if work.state.open_to_curators.once(lambda: _may_read(work, channel, kept)):
        report = _details(press.value, kept, f"{who} marked an answer wrong.\n")
    else:
        work.services.stores.answers.keep(press.value, kept)
        show = Button(label="Show me", action="details", value=press.value)
        report = Reply(text=f"{who} marked a private answer wrong.", buttons=(show,))
    try:
        place = work.place.model_copy(update={"channel": channel, "thread": "", "direct": False})
        work.outbox.send(work.state.curators_report, place, report)
    except Unreachable as error:
        log.error("curators_unreachable", extra={"reason": f"Invite the bot to `teaching.channels`. {error}"})


def _may_read(work: Work, channel: str, kept: KeptAnswer) -> bool:
    """An answer that is open in its role's own channel need not be in another, so the agent is asked about that one."""
    turn = kept.turn
    if turn.answer.private or kept.place.direct or any(part.restricted for part in turn.answer.parts):
        return False
    if work.chat.room(kept.place).closed:
        return False
    drafts = turn.answer.queries
    if not drafts:
        return True
    question = Question(text=turn.text, asker=turn.asker, audience=Audience(channel=channel), drafts=drafts)
    there = work.services.answerer.answer(question, work.claim.cancelled)
    return there.status == "answered" and not there.private


def show_details(work: Work, press: Press) -> None:
    kept = _kept(work, press)
    work.record("shown", kept.turn)
    work.whisper(_details(press.value, kept))


def _details(answer_id: str, kept: KeptAnswer, lead: str = "") -> Reply:
    text = f"{lead}Question: {kept.turn.text}" + (f"\nWhy: {kept.complaint}" if kept.complaint else "")
    return Reply(text=text, code=sql_of(kept.turn.answer), buttons=curator_buttons(answer_id, kept))


def correct(work: Work, press: Press) -> None:
    """The corrected query runs in the first thread, with the rights of the person who asked."""
    kept = _kept(work, press)
    if not press.text:
        raise Refused("Nothing was changed, since the box was empty.")
    drafts = (typed_draft(press.text),)
    trial = work.services.answerer.answer(
        Question(text=press.text, asker=work.asker, drafts=drafts), work.claim.cancelled
    )
    if trial.status != "answered":
        again = _correct_button(press.value, press.text)
        work.whisper(Reply(text=f"That query was not posted. {trial.text}", buttons=(again,)))
        return
    asked = Message(
        id=f"{press.id}:corrected", place=kept.place, user=kept.turn.asker.id, text=kept.turn.text, addressed=True
    )
    work.forward(asked, quota="", drafts=drafts, lead=f"has a correction from {work.asker.name or 'a curator'}.")
    work.record("corrected", kept.turn, note=press.text)
    verify = _verify_button(job_id(asked.place, asked.id), kept.turn.text)
    work.whisper(
        Reply(
            text="I am posting the correction in its thread. Verify it to have it used from now on.", buttons=(verify,)
        )
    )


def verify(work: Work, press: Press) -> None:
    turn = _kept(work, press).turn
    parts = turn.answer.results
    if len(parts) != 1:
        raise Refused("Only an answer that came from one query can be verified.")
    if parts[0].query and parts[0].query.outlook:
        raise Refused("This answer cannot be verified: its query gives only the history that it was worked out from.")
    if parts[0].query and parts[0].query.themes:
        raise Refused("Themes cannot be verified, since a model finds them anew each time.")
    question = press.text or as_first_asked(turn.text)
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
