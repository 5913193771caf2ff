"""Setting up, listing and cancelling reports and alerts."""

import re
from datetime import UTC, datetime

from agent.core.errors import Refused
from agent.core.question import Turn
from workers.chat import Button, Message, Press, Reply
from workers.handlers.work import Work
from workers.phrases import as_first_asked
from workers.queue.state import AlertState
from workers.schedules.periods import dates_in_words, for_any_release
from workers.schedules.requests import request_in
from workers.schedules.store import Schedule

MAX_PER_PERSON = 20
_CARRIES_ON = re.compile(r"(?i)\W*(?:and|but|only|just|now|also|same|by|per|as|for|in|(?:what|how) about)\b")
_LISTED_CHARACTERS = 60
"""Of each question, so that a full list fits in one message."""


def propose(work: Work, message: Message) -> bool:
    """False if the message asks for no schedule."""
    request = request_in(message.text)
    if request is None or work.is_bystander:
        return False
    work.take_up()
    question, turn = _last_answered(work)
    if turn.answer.evidence:
        raise Refused("An investigation cannot be repeated by itself. Ask for the figure to watch, and schedule that.")
    drafts = tuple(part.query for part in turn.answer.results if part.query)
    if any(draft.themes for draft in drafts):
        raise Refused(
            "Themes cannot be scheduled, since a model finds them and a schedule runs with none. "
            "Ask for a count, such as of the texts that mention a word, and schedule that."
        )
    schedule = Schedule(
        id=work.job.id,
        owner=work.asker,
        place=work.place.model_copy(update={"thread": ""}),
        question=question,
        drafts=tuple(map(for_any_release, drafts)),
        timing=request.timing,
        threshold=request.threshold,
        private=turn.answer.private,
    )
    state: AlertState = "crossed" if request.threshold and request.threshold.crossed(turn.answer) else "clear"
    if not work.state.schedule_proposed.done:
        work.save(work.state.schedule_proposed, None, lambda stores: stores.schedules.propose(schedule, state))
    said = [f"Shall I send “{question}” {schedule.when}?"]
    if threshold := request.threshold:
        said = [f"Shall I check “{question}” {schedule.when}, and say when it is {threshold} and when it comes back?"]
    if schedule.private and not work.place.direct:
        said.append("It will come as a direct message.")
    elif state == "crossed":
        said.append(f"It is {request.threshold} already.")
    if turn.answer.choices:
        said.append("It leaves out what I asked you about. To have that too, pick a choice first.")
    said += dates_in_words(drafts)
    buttons = (
        Button(label="Yes", action="confirm", value=schedule.id),
        Button(label="No", action="unschedule", value=schedule.id),
    )
    work.tell(Reply(text=" ".join(said), buttons=buttons))
    return True


def _last_answered(work: Work) -> tuple[str, Turn]:
    """The asker's latest result, and the question that it answers, with the follow-ups that led to it."""
    own = [turn for turn in work.history if turn.asker.id == work.user]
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
    schedules = work.services.stores.schedules
    if not work.state.schedule_started.done:
        if schedules.get(press.value):
            raise Refused("That is scheduled already. `schedules` lists what you have.")
        proposal = schedules.proposal(press.value)
        if proposal is None:
            raise Refused("That offer has run out. Tell me again when to send it.")
        schedule, state = _own(work, proposal[0]), proposal[1]
        if len(_of_person(work)) >= MAX_PER_PERSON:
            raise Refused(f"You have {MAX_PER_PERSON} schedules, which is the most. `schedules` lets you cancel one.")
        first = schedule.next_after(datetime.now(UTC))
        said = f"Scheduled. The first run is on {schedule.local(first)}. `schedules` lists and cancels yours."
        work.save(work.state.schedule_started, said, lambda stores: stores.schedules.start(schedule, state, first))
    work.record("scheduled")
    work.reply(Reply(text=work.state.schedule_started.value))


def unschedule(work: Work, press: Press) -> None:
    schedules = work.services.stores.schedules
    proposal = schedules.proposal(press.value)
    if schedule := proposal[0] if proposal else schedules.get(press.value):
        schedules.cancel(_own(work, schedule).id)
    work.record("cancelled")
    work.tell("Cancelled. I will not send it.")


def list_schedules(work: Work, message: Message, rest: str) -> bool:
    if rest.strip("?!. "):
        return False  # "Schedules that ran late?" is a question.
    theirs = list(enumerate(_of_person(work), start=1))
    lines = [
        f"{number}. {each.question[:_LISTED_CHARACTERS]}{'…' if each.question[_LISTED_CHARACTERS:] else ''} – "
        f"{f'alert when {each.threshold}, checked ' if each.threshold else ''}{each.when}"
        for number, each in theirs
    ]
    buttons = tuple(Button(label=f"Cancel {number}", action="unschedule", value=each.id) for number, each in theirs)
    none = 'You have no schedules. Under an answer, say "send this every Monday at 9".'
    # The questions may have been asked in private.
    work.whisper(Reply(text="\n".join(lines) or none, buttons=buttons))
    return True


def _of_person(work: Work) -> list[Schedule]:
    return [each for each in work.services.stores.schedules.all() if _is_owner(work, each)]


def _is_owner(work: Work, schedule: Schedule) -> bool:
    here, there = work.place, schedule.place
    return (schedule.owner.id, there.platform, there.workspace) == (work.user, here.platform, here.workspace)


def _own(work: Work, schedule: Schedule) -> Schedule:
    if not _is_owner(work, schedule):
        raise Refused("This button is for the person who asked for the schedule.")
    return schedule
