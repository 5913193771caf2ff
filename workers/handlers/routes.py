"""Which handler a job goes to. A new command or button is a file beside this one and a line in a table here."""

from collections.abc import Callable
from contextlib import suppress

from agent.core.errors import Cancelled, Refused
from agent.core.question import MAX_QUESTION_CHARACTERS, Asker
from workers.chat import ChatError, Message, Misconfigured, OutcomeUnknown, Press, TryLater, Unreachable
from workers.handlers import curating, follow_ups, own_sql, results, scheduled, scheduling, teach
from workers.handlers.help import ask_suggestion, show_help
from workers.handlers.question import ask, question_of
from workers.handlers.work import Work
from workers.phrases import is_stop, is_thanks, may_be_a_reply
from workers.schedules.requests import asks_for_schedule
from workers.schedules.store import RUN

COMMANDS: dict[str, Callable[[Work, Message, str], bool]] = {
    "": show_help,
    "help": show_help,
    "sql": own_sql.run_sql,
    "schedules": scheduling.list_schedules,
    "teach": teach.teach,
    "unteach": teach.unteach,
}
"""By a message's first word. Each gets the rest of the text, and returns False if it is a question after all."""

BUTTONS: dict[str, Callable[[Work, Press], None]] = {
    "good": follow_ups.mark_good,
    "wrong": follow_ups.mark_wrong,
    "choose": follow_ups.choose,
    "retry": follow_ups.retry,
    "sql": results.show_sql,
    "csv": results.send_csv,
    "chart": results.send_chart,
    "suggest": ask_suggestion,
    "start": ask_suggestion,
    "confirm": scheduling.confirm,
    "unschedule": scheduling.unschedule,
    RUN: scheduled.run_schedule,
    "details": curating.show_details,
    "correct": curating.correct,
    "verify": curating.verify,
}
"""By `Button.action`."""

_LIMITS = {
    "person": "That is more than I can take from one person in a minute. Please try again shortly.",
    "queue": "I have too many questions waiting to take another. Please try again in a few minutes.",
}


def route(work: Work) -> None:
    """Raises `Refused` with what the person is to be told."""
    event = work.job.event
    if work.state.withdrawn:
        raise Cancelled("The question was withdrawn.")
    if isinstance(event, Message) and _acknowledged(work, event):
        return
    try:
        work.state.asker.once(lambda: _admitted(work))
    except (Refused, Unreachable) as refusal:
        if isinstance(event, Press) and event.action == RUN:
            scheduled.cannot_run(work, event, str(refusal))
        elif isinstance(event, Press) or event.addressed:
            raise
        else:
            work.record("refused", note=str(refusal))  # They did not call the bot, so it does not butt in.
        return
    if isinstance(event, Message) and not _meant_for_bot(work, event):
        return
    if limit := work.state.limit:
        raise Refused(_LIMITS[limit])
    if len(event.text) > MAX_QUESTION_CHARACTERS:
        raise Refused(f"That is over {MAX_QUESTION_CHARACTERS:,} characters, which is the most I read. Shorten it.")
    if isinstance(event, Message):
        _route_message(work, event)
    elif handler := BUTTONS.get(event.action):
        handler(work, event)
    else:
        raise Refused("I don't know this button. Ask the question again for a fresh answer.")


def _route_message(work: Work, message: Message) -> None:
    word, rest = [*message.text.split(maxsplit=1), "", ""][:2]
    typed = not (work.job.echo or work.job.drafts)
    command = COMMANDS.get(word.lower().rstrip("?!.:"))
    if not (typed and ((command and command(work, message, rest)) or scheduling.propose(work, message))):
        ask(work, message, work.job.drafts)


def _admitted(work: Work) -> Asker:
    try:
        return work.services.access.admit(work.chat, work.place, work.user)
    except ChatError as error:
        if isinstance(error, Unreachable) and not (work.place.thread or work.place.direct):
            work.move_to_direct()
            return _admitted(work)
        if isinstance(error, TryLater | OutcomeUnknown) and work.can_wait_out(work.state.lookup_outage):
            raise
        cure = (
            "Whoever runs Askrow can run `askrow doctor`." if isinstance(error, Misconfigured) else "Try again later."
        )
        raise Refused(f"I couldn't check who you are and who can read this, so I can't answer. {cure}") from error


def _acknowledged(work: Work, message: Message) -> bool:
    """Deals with "stop" and thanks, which need no rights and no words."""
    if work.job.echo or not (is_stop(message.text) or _is_courtesy(work, message)):
        return False
    if is_stop(message.text) and not work.state.stopped_others:
        if message.addressed:
            work.tell('Nothing of yours is running here. To cancel a question, say "stop" in its thread.')
    elif message.command:
        work.tell("You're welcome.")
    elif message.addressed or not work.state.overheard:
        with suppress(ChatError):
            work.chat.react(work.place, message.id)
    return True


def _is_courtesy(work: Work, message: Message) -> bool:
    """After a clarifying question, even "ok" or "Nice" may be the reply."""
    if work.state.turn.done or not is_thanks(message.text):
        return False
    history = question_of(work, message).history
    return not (history and history[-1].answer.status == "clarify" and may_be_a_reply(message.text))


def _meant_for_bot(work: Work, message: Message) -> bool:
    """Once other people talk in a thread, only a request for data is answered there."""
    if not work.state.overheard:
        return True

    def judge() -> bool:
        question = question_of(work, message)
        offered = [choice.label.casefold() for turn in question.history[-1:] for choice in turn.answer.choices]
        return (
            message.text.casefold() in offered
            or asks_for_schedule(message.text)
            or work.services.answerer.is_request(question)
        )

    return work.state.is_request.once(judge)
