"""Setting up, listing and cancelling reports and alerts."""

import re
from datetime import UTC, datetime

from agent.core.answer import Answer, Proposal
from agent.core.errors import Refused
from agent.core.question import Turn
from workers.chat import Message, Press, Reply
from workers.handlers.offers import GONE, is_owner, offered, open_proposal, own_schedules, require_room
from workers.handlers.pressed import pressed_answer
from workers.handlers.work import Work
from workers.phrases import as_first_asked, is_no, is_stop, is_yes
from workers.schedules.requests import request_in
from workers.schedules.schedule import Schedule

_CARRIES_ON = re.compile(r"(?i)\W*(?:and|but|only|just|now|also|same|by|per|as|for|in|(?:what|how) about)\b")
_RUN_OUT = "That offer has run out. Tell me again when to send it."
_CANCELLED = "Cancelled. I will not send it."
_SCHEDULED_ALREADY = "That is scheduled already. `schedules` lists what you have."
_KEPT = "All right, it stays as it is."
_LISTED_CHARACTERS = 60
"""Of each question, so that a full list fits in one message."""


def in_exact_form(work: Work, message: Message) -> Answer | None:
    """The offer for a request that needs no model to be read. None for any other message."""
    request, sample = request_in(message.text), None
    if is_stop(message.text) and (schedule := _just_shown(work)):
        proposal = Proposal(action="cancel", cancels=(schedule.id,))
    elif request and not work.is_bystander and (last := _last_answered(work)):
        question, sample = last[0], last[1].answer
        recurrence, drafts = request.timing.recurrence, tuple(part.query for part in sample.results if part.query)
        proposal = Proposal(title=question, drafts=drafts, recurrence=recurrence, threshold=request.threshold)
    else:
        return None
    work.take_up()
    return offered(work, Answer.saying("clarify", "").model_copy(update={"proposal": proposal}), sample)


def _just_shown(work: Work) -> Schedule | None:
    """The asker's schedule that their last turn was a run or the start of."""
    own = [turn.answer for turn in work.own_turns]
    if not own or work.overheard or (own[-1].proposal and own[-1].proposal.cancels):
        return None
    schedule = work.services.stores.schedules.get(own[-1].schedule)
    return schedule if schedule and is_owner(work, schedule) else None


def answers_offer(work: Work, message: Message) -> bool:
    """Deals with a bare yes or no to an open offer. "Stop" is a no, unless the offer is itself to cancel."""
    text, done = message.text, work.state.schedule_settled
    if not (is_yes(text) or is_no(text) or is_stop(text)):
        return False
    if not done.done:
        asked = open_proposal(work)
        if asked is None or asked.proposal is None or (is_stop(text) and asked.proposal.cancels):
            return False
        work.take_up()
        if is_yes(text):
            carry_out(work)
        elif asked.proposal.cancels:
            _keep(work, asked.schedule)
        else:
            _cancel(work, asked.schedule)
    _tell_what_was_done(work)
    return True


def _tell_what_was_done(work: Work) -> None:
    """That a schedule has begun is for the whole thread to see."""
    said = work.state.schedule_settled.value
    if said == _KEPT:
        work.tell(said)
    elif said == _CANCELLED:
        work.record("cancelled")
        work.tell(said)
    else:
        work.record("scheduled")
        work.reply(Reply(text=said))


def carry_out(work: Work) -> str:
    """Does what the asker's last answer asked them about, and gives the words that say so."""
    done = work.state.schedule_settled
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

    None if it takes a model to read what "this" is: an investigation, a schedule, or someone else's answer.
    """
    own = work.own_turns
    latest = next((turn for turn in reversed(work.history) if turn in own or turn.answer.results), None)
    is_more = latest and (latest not in own or latest.answer.evidence or latest.answer.schedule)
    if is_more and work.services.answerer.reads_any_words:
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
    same_subject = (bool(work.place.thread) and not work.place.direct) or before.answer.status == "failed"
    return bool(_CARRIES_ON.match(text)) or (same_subject and len(text.split()) < 5)


def confirm(work: Work, press: Press) -> None:
    if not work.state.schedule_settled.done:
        _start(work, press.value)
    _tell_what_was_done(work)


def unschedule(work: Work, press: Press) -> None:
    if not work.state.schedule_settled.done:
        _cancel(work, press.value)
    _tell_what_was_done(work)


def confirm_cancelling(work: Work, press: Press) -> None:
    if not work.state.schedule_settled.done:
        _cancel_all(work, pressed_answer(work, press, asker_only=True).turn.answer.proposal or Proposal())
    _tell_what_was_done(work)


def keep(work: Work, press: Press) -> None:
    if not work.state.schedule_settled.done:
        _keep(work, pressed_answer(work, press, asker_only=True).turn.answer.schedule)
    _tell_what_was_done(work)


def _start(work: Work, schedule_id: str) -> None:
    schedules = work.services.stores.schedules
    if schedules.get(schedule_id):
        raise Refused(_SCHEDULED_ALREADY)
    offer = schedules.offer(schedule_id)
    if offer is None or (first := next(offer.schedule.runs(datetime.now(UTC)), None)) is None:
        raise Refused(_RUN_OUT)
    schedule, old = _own(work, offer.schedule), schedules.get(offer.replaces)
    if offer.replaces and old is None:
        raise Refused(GONE)
    require_room(work, schedule, offer.replaces)
    if old and old.watch and old.watch.kind == "new rows" and old.looks_at_the_same(schedule):
        offer = offer._replace(state=schedules.state(old.id))  # Rows that came since its last check are still news.
    said = f"Scheduled. The first run is on {schedule.local(first)}. `schedules` lists and cancels yours."
    work.save(work.state.schedule_settled, said, lambda stores: stores.schedules.start(offer, first))


def _cancel(work: Work, schedule_id: str) -> None:
    """A schedule, or the offer of one."""
    schedules = work.services.stores.schedules
    offer = schedules.offer(schedule_id)
    if (schedule := offer.schedule if offer else schedules.get(schedule_id)) is None:
        raise Refused(GONE)
    _own(work, schedule)
    said = _KEPT if offer and schedules.get(offer.replaces) else _CANCELLED
    work.save(work.state.schedule_settled, said, lambda stores: stores.schedules.cancel(schedule_id))


def _cancel_all(work: Work, proposal: Proposal) -> None:
    if not any(map(work.services.stores.schedules.get, proposal.cancels)):
        raise Refused(GONE)
    work.save(work.state.schedule_settled, _CANCELLED, lambda stores: [*map(stores.schedules.cancel, proposal.cancels)])


def _keep(work: Work, schedule_id: str) -> None:
    if work.services.stores.schedules.get(schedule_id) is None:
        raise Refused(GONE)
    work.save(work.state.schedule_settled, _KEPT, lambda stores: stores.schedules.keep(schedule_id))


def list_schedules(work: Work, message: Message, rest: str) -> bool:
    if rest.strip("?!. "):
        return False  # "Schedules that ran late?" is a question.
    theirs = list(enumerate(own_schedules(work), start=1))
    lines = [
        f"{number}. {each.question[:_LISTED_CHARACTERS]}{'…' if each.question[_LISTED_CHARACTERS:] else ''} – "
        f"{each.description(work.place)}"
        for number, each in theirs
    ]
    buttons = tuple(each.cancel_button(f"Cancel {number}") for number, each in theirs)
    none = 'You have no schedules. Under an answer, say "send this every Monday at 9".'
    # The questions may have been asked in private.
    work.whisper(Reply(text="\n".join(lines) or none, buttons=buttons))
    return True


def _own(work: Work, schedule: Schedule) -> Schedule:
    if not is_owner(work, schedule):
        raise Refused("This button is for the person who asked for the schedule.")
    return schedule
