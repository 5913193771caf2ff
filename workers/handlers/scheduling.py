"""Setting up, listing and cancelling reports and alerts."""

import re
from datetime import UTC, datetime

from agent.core.answer import Answer, Proposal
from agent.core.errors import Refused
from agent.core.question import Turn
from workers.chat import Button, Message, Press, Reply
from workers.handlers.offers import MAX_PER_PERSON, is_owner, offered, open_proposal, own_schedules
from workers.handlers.pressed import pressed_answer
from workers.handlers.work import Work
from workers.phrases import as_first_asked, is_no, is_yes
from workers.schedules.requests import request_in
from workers.schedules.schedule import Schedule

_CARRIES_ON = re.compile(r"(?i)\W*(?:and|but|only|just|now|also|same|by|per|as|for|in|(?:what|how) about)\b")
_RUN_OUT = "That offer has run out. Tell me again when to send it."
_CANCELLED = "Cancelled. I will not send it."
_KEPT = "All right, it stays as it is."
_LISTED_CHARACTERS = 60
"""Of each question, so that a full list fits in one message."""


def in_exact_form(work: Work, message: Message) -> Answer | None:
    """The offer for a request that needs no model to be read. None for any other message."""
    request = request_in(message.text)
    if request is None or work.is_bystander or (last := _last_answered(work)) is None:
        return None
    question, turn = last
    work.take_up()
    recurrence, drafts = request.timing.recurrence, tuple(part.query for part in turn.answer.results if part.query)
    proposal = Proposal(title=question, drafts=drafts, recurrence=recurrence, threshold=request.threshold)
    return offered(work, Answer.saying("clarify", "").model_copy(update={"proposal": proposal}), turn.answer)


def answers_offer(work: Work, message: Message) -> bool:
    """Deals with a bare yes or no to an open offer."""
    if not (is_yes(message.text) or is_no(message.text)):
        return False
    if not work.state.schedule_started.done and open_proposal(work) is None:
        return False
    work.take_up()
    if is_yes(message.text):
        said = carry_out(work)
        work.record("scheduled")
        work.reply(Reply(text=said))
    elif (asked := open_proposal(work)) and asked.proposal and asked.proposal.action == "start":
        _cancel(work, asked.schedule)
    else:
        work.tell(_KEPT)
    return True


def carry_out(work: Work) -> str:
    """Does what the asker's last answer asked them about, and gives the words that say so."""
    done = work.state.schedule_started
    if not done.done:
        asked = open_proposal(work)
        if asked is None or asked.proposal is None:
            raise Refused(_RUN_OUT)
        if asked.proposal.action == "cancel":
            _cancel_all(work, asked.proposal)
        else:
            _start(work, asked.schedule)
    return done.value


def _last_answered(work: Work) -> tuple[str, Turn] | None:
    """The asker's latest result, and the question that it answers, with the follow-ups that led to it.

    None if "this" is more than a result, such as an investigation or another schedule, which takes a model to read.
    """
    own = [turn for turn in work.history if turn.asker.id == work.user]
    if own and (own[-1].answer.evidence or own[-1].answer.schedule) and work.services.answerer.reads_any_words:
        return None
    own = [turn for turn in own if not (turn.answer.proposal or turn.answer.evidence)]
    # A reply in words, such as an explanation, has nothing to run and is no step towards a result.
    own = [turn for turn in own if turn.answer.results or turn.answer.status in ("clarify", "failed")]
    answered = [at for at, turn in enumerate(own) if turn.answer.results]
    if not answered:
        raise Refused("Ask the question first. Then, in its thread, tell me when to send it again.")
    *earlier, turn = own[: answered[-1] + 1]
    texts = [turn.text]
    while earlier and (earlier[-1].answer.status == "clarify" or _is_fragment(work, texts[0], earlier[-1])):
        texts.insert(0, earlier.pop().text)
    return " – ".join(dict.fromkeys(map(as_first_asked, texts)))[:200], turn


def _is_fragment(work: Work, text: str, before: Turn) -> bool:
    """A chat runs on from one subject to the next, so there a short question may well be a new one."""
    same_subject = bool(work.place.thread) or before.answer.status == "failed"
    return bool(_CARRIES_ON.match(text)) or (same_subject and len(text.split()) < 5)


def confirm(work: Work, press: Press) -> None:
    _start(work, press.value)
    work.record("scheduled")
    work.reply(Reply(text=work.state.schedule_started.value))


def _start(work: Work, schedule_id: str) -> None:
    schedules, now = work.services.stores.schedules, datetime.now(UTC)
    if not work.state.schedule_started.done:
        if schedules.get(schedule_id):
            raise Refused("That is scheduled already. `schedules` lists what you have.")
        offer = schedules.offer(schedule_id)
        if offer is None or (first := next(offer.schedule.runs(now), None)) is None:
            raise Refused(_RUN_OUT)
        schedule, others = _own(work, offer.schedule), [one for one in own_schedules(work) if one.id != offer.replaces]
        if any(each.does_the_same(schedule, now) for each in others):
            raise Refused("That is scheduled already. `schedules` lists what you have.")
        if len(others) >= MAX_PER_PERSON:
            raise Refused(f"You have {MAX_PER_PERSON} schedules, which is the most. `schedules` lets you cancel one.")
        said = f"Scheduled. The first run is on {schedule.local(first)}. `schedules` lists and cancels yours."
        work.save(work.state.schedule_started, said, lambda stores: stores.schedules.start(offer, first))


def unschedule(work: Work, press: Press) -> None:
    _cancel(work, press.value)


def confirm_cancelling(work: Work, press: Press) -> None:
    if proposal := pressed_answer(work, press, asker_only=True).turn.answer.proposal:
        _cancel_all(work, proposal)
    work.record("cancelled")
    work.tell(_CANCELLED)


def _cancel_all(work: Work, proposal: Proposal) -> None:
    work.save(work.state.schedule_started, _CANCELLED, lambda stores: [*map(stores.schedules.cancel, proposal.cancels)])


def keep(work: Work, press: Press) -> None:
    work.tell(_KEPT)


def _cancel(work: Work, schedule_id: str) -> None:
    schedules = work.services.stores.schedules
    offer = schedules.offer(schedule_id)
    if schedule := offer.schedule if offer else schedules.get(schedule_id):
        schedules.cancel(_own(work, schedule).id)
    work.record("cancelled")
    work.tell(_KEPT if offer and offer.replaces else _CANCELLED)


def list_schedules(work: Work, message: Message, rest: str) -> bool:
    if rest.strip("?!. "):
        return False  # "Schedules that ran late?" is a question.
    theirs = list(enumerate(own_schedules(work), start=1))
    lines = [
        f"{number}. {each.question[:_LISTED_CHARACTERS]}{'…' if each.question[_LISTED_CHARACTERS:] else ''} – "
        f"{each.description(work.place)}"
        for number, each in theirs
    ]
    buttons = tuple(Button(label=f"Cancel {number}", action="unschedule", value=each.id) for number, each in theirs)
    none = 'You have no schedules. Under an answer, say "send this every Monday at 9".'
    # The questions may have been asked in private.
    work.whisper(Reply(text="\n".join(lines) or none, buttons=buttons))
    return True


def _own(work: Work, schedule: Schedule) -> Schedule:
    if not is_owner(work, schedule):
        raise Refused("This button is for the person who asked for the schedule.")
    return schedule
