"""What curators do with an answer: hear that it is wrong, correct its SQL, or verify it."""

import logging

from agent.core.answer import Answer
from agent.core.errors import Refused
from agent.core.question import Audience, Question, Turn
from workers.chat import Button, Message, Place, Press, Reply, Unreachable
from workers.handlers.reporting import basis_of, is_follow_up, propose_fix, settled_by
from workers.handlers.results import sql_of
from workers.handlers.saving import of_query
from workers.handlers.work import Work
from workers.phrases import as_first_asked, typed_draft
from workers.queue.jobs import job_id
from workers.store.answers import KeptAnswer, why_not_verifiable
from workers.store.review import Attempt

ASKS_QUESTION = "The question that it answers, as someone would ask it in a new thread"

log = logging.getLogger(__name__)


def is_curator(work: Work) -> bool:
    return work.asker.is_among(work.services.teaching.curators)


def require_curator(work: Work) -> None:
    if not is_curator(work):
        raise Refused(
            "Only curators can change what others get. Mark an answer wrong to tell them, "
            "or have whoever runs Askrow add you to `teaching.curators`."
        )


def curator_offer(work: Work, answer_id: str, kept: KeptAnswer, text: str) -> Reply | None:
    """What this person can do with the answer as a curator, with the SQL that it is about."""
    return _with_buttons(work, answer_id, kept, text) if is_curator(work) and _is_for_her_role(work, kept) else None


def _is_for_her_role(work: Work, kept: KeptAnswer) -> bool:
    return work.services.answerer.curation.sight_of(work.asker)(basis_of(work, kept))


def _with_buttons(work: Work, answer_id: str, kept: KeptAnswer, text: str) -> Reply:
    turn = kept.turn
    verify = () if _why_not_verify(work, answer_id, turn) else (_verify_button(work, answer_id, kept),)
    return Reply(text=text, code=sql_of(turn.answer), buttons=(*verify, correct_button(answer_id, turn.answer)))


def _why_not_verify(work: Work, answer_id: str, turn: Turn) -> str:
    if work.services.stores.answers.is_wrong(answer_id, turn):
        return "This answer has been marked wrong or corrected. Press Correct SQL, and verify what that gives."
    return why_not_verifiable(turn.answer)


def correct_button(value: str, answer: Answer, action: str = "correct") -> Button:
    queries = answer.queries
    sql = queries[0].readable_sql if len(queries) == 1 else ""
    sql = "" if sql and any(f":{name}" in sql for name in queries[0].parameters) else sql
    return _sql_box("Correct SQL" if queries or action == "correct" else "Write SQL", action, value, sql)


def _sql_box(label: str, action: str, value: str, sql: str) -> Button:
    return Button(label=label, action=action, value=value, asks="The right query", prefill=sql)


def _verify_button(work: Work, answer_id: str, kept: KeptAnswer) -> Button:
    return Button(label="Verify", action="verify", value=answer_id, asks=ASKS_QUESTION, prefill=_question(work, kept))


def _question(work: Work, kept: KeptAnswer) -> str:
    """Empty for a follow-up, which the curator must word herself."""
    return "" if is_follow_up(work, kept.place, kept.turn) else as_first_asked(kept.turn.text)


def tell_curators(work: Work, press: Press, kept: KeptAnswer) -> None:
    """The channel never gets rows, and of an answer that it may not read it gets nothing but a button."""
    channel = work.services.teaching.channels.get(work.place.platform)
    if not channel:
        return
    kept, who = kept.model_copy(update={"complaint": press.text or kept.complaint}), work.asker.name or "Someone"
    if work.state.open_to_curators.once(lambda: _may_read(work, channel, kept)):
        report = _details(work, press.value, kept, f"{who} marked an answer wrong.\n")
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
    work.whisper(_details(work, press.value, kept))


def _details(work: Work, answer_id: str, kept: KeptAnswer, lead: str = "") -> Reply:
    text = f"{lead}Question: {kept.turn.text}" + (f"\nWhy: {kept.complaint}" if kept.complaint else "")
    return _with_buttons(work, answer_id, kept, text)


def correct(work: Work, press: Press) -> None:
    kept = _kept(work, press)
    if not (trial := tried(work, press)):
        return
    posted = post_correction(work, press, kept.place, kept.turn.asker.id, kept.turn.text)
    wrong = Attempt.of(kept.turn)
    if wrong.statements != Attempt.of(trial).statements:
        count_verdict(work, wrong, good=False)
    propose_fix(work, wrong, trial)
    work.record("corrected", kept.turn, note=press.text)
    text = "I am posting the correction in its thread. Verify it to have it used from now on."
    work.whisper(Reply(text=text, code=sql_of(trial.answer), buttons=(_verify_button(work, posted, kept),)))


def tried(work: Work, press: Press) -> Turn | None:
    """What the typed query gives with the curator's rights. If it does not work, she is told why."""
    if not press.text:
        raise Refused("Nothing was changed, since the box was empty.")
    question = Question(text=press.text, asker=work.asker, drafts=(typed_draft(press.text),))
    trial = work.services.answerer.answer(question, work.claim.cancelled)
    if trial.status == "answered":
        return Turn(asker=work.asker, text=press.text, answer=trial)
    again = _sql_box("Correct SQL", press.action, press.value, press.text)
    work.whisper(Reply(text=f"That query was not posted. {trial.text}", buttons=(again,)))
    return None


def post_correction(work: Work, press: Press, place: Place, user: str, question: str) -> str:
    """The typed query runs in the first thread, with the rights of the person who asked. Returns its answer's id."""
    asked = Message(id=f"{press.id}:corrected", place=place, user=user, text=question, addressed=True)
    lead = f"has a correction from {work.asker.name or 'a curator'}."
    work.forward(asked, quota="", drafts=(typed_draft(press.text),), lead=lead)
    return job_id(asked.place, asked.id)


def count_verdict(work: Work, attempt: Attempt, *, good: bool) -> None:
    """The router hears once of what a curator has found."""
    if work.services.stores.answers.first_verdict(attempt.fingerprint, "verified" if good else "refuted"):
        work.services.answerer.judge(attempt.answer, good, verified=True)


def verify(work: Work, press: Press) -> None:
    kept = _kept(work, press)
    turn = kept.turn
    if why := _why_not_verify(work, press.value, turn):
        raise Refused(why)
    question, right = press.text or _question(work, kept), Attempt.of(turn)
    change = of_query(work, question, turn.answer.results[0], turn.asker)
    change.make(work)
    count_verdict(work, right, good=True)
    work.services.stores.review.remove(settled_by(work, question, right))
    work.record("verified", turn, note=next(iter(change.lessons.queries)))
    work.whisper(Reply(text=change.said, code=change.code))


def _kept(work: Work, press: Press) -> KeptAnswer:
    require_curator(work)
    kept = work.services.stores.answers.get(press.value)
    if kept is None or not kept.place.shares_workspace(work.place):
        raise Refused("I do not have this answer. If it is new, try again in a moment; else ask the question again.")
    if not _is_for_her_role(work, kept):
        raise Refused("This answer rests on data that your role cannot read, so it is for another curator.")
    return kept
