"""Which handler a job goes to. A new command or button is a file beside this one and a line in a table here."""

from collections.abc import Callable
from functools import partial

from agent.core.errors import Cancelled, Refused
from agent.core.question import MAX_QUESTION_CHARACTERS, Asker
from agent.flows.conversation.choices import picked
from workers.chat import (
    HOME,
    OPENED_CHAT,
    ChatError,
    Message,
    Misconfigured,
    OutcomeUnknown,
    Press,
    Reply,
    TryLater,
    Unreachable,
)
from workers.handlers import (
    curating,
    deciding,
    evidence,
    follow_ups,
    own_sql,
    progress,
    results,
    review,
    scheduled,
    scheduling,
    teach,
)
from workers.handlers.help import ask_suggestion, show_help, suggest_in_chat
from workers.handlers.home import is_at_home, show_home
from workers.handlers.offers import open_proposal
from workers.handlers.question import SILENT, ask, typed_choice
from workers.handlers.work import Work
from workers.phrases import is_only_thanks, is_stop, is_thanks
from workers.queue.inbox import STOP
from workers.queue.jobs import RUN

COMMANDS: dict[str, Callable[[Work, Message, str], bool]] = {
    "": show_help,
    "help": show_help,
    "sql": own_sql.run_sql,
    "schedules": scheduling.list_schedules,
    "review": review.show_queue,
    "teach": teach.teach,
    "unteach": teach.unteach,
}
"""By a message's first word. Each gets the rest of the text, and returns False if it is a question after all."""
_ALSO_SAID_TO_PEOPLE = ("", "help", "review", "teach")
"""Where people talk to each other, these are commands only with a mention."""

BUTTONS: dict[str, Callable[[Work, Press], None]] = {
    "good": follow_ups.mark_good,
    "wrong": follow_ups.mark_wrong,
    "choose": follow_ups.choose,
    "retry": follow_ups.retry,
    "sql": results.show_sql,
    "csv": results.send_csv,
    "chart": results.send_chart,
    "evidence": evidence.show_evidence,
    "evidence_csv": evidence.send_csv,
    STOP: progress.stop,
    "suggest": ask_suggestion,
    "start": ask_suggestion,
    "confirm": scheduling.confirm,
    "unschedule": scheduling.unschedule,
    "unschedule_2": scheduling.unschedule,
    "cancel": scheduling.confirm_cancelling,
    "keep": scheduling.keep,
    RUN: scheduled.run_schedule,
    "details": curating.show_details,
    "correct": curating.correct,
    "verify": curating.verify,
    "review": review.show_more,
    "accept": deciding.accept,
    "dismiss": deciding.dismiss,
    "fix": deciding.fix,
    "accept_learned": partial(deciding.decide_learned, "accepted"),
    "dismiss_learned": partial(deciding.decide_learned, "dismissed"),
}
"""By `Button.action`."""

_LIMITS = {
    "person": "That is more than I can take from one person in a minute. Please try again shortly.",
    "queue": "I have too many questions waiting to take another. Please try again in a few minutes.",
    "length": f"That is over {MAX_QUESTION_CHARACTERS:,} characters, which is the most I read. Shorten it.",
}
_NOTHING_TO_STOP = (
    'Nothing of yours is running here. To cancel a question, say "stop" in its thread. '
    "`schedules` lists and cancels your reports."
)


def route(work: Work) -> None:
    """Raises `Refused` with what the person is to be told."""
    event = work.job.event
    if work.state.withdrawn:
        raise Cancelled("The question was withdrawn.")
    if work.state.outcome.get() == SILENT or (isinstance(event, Message) and _acknowledged(work, event)):
        return
    try:
        work.state.asker.once(lambda: _admitted(work))
    except (Refused, Unreachable) as refusal:
        if isinstance(event, Press) and event.action == RUN:
            scheduled.cannot_run(work, event, str(refusal))
        elif is_at_home(work):
            show_home(work, instead=str(refusal))
        elif not (work.kept_from_model or work.is_bystander):
            raise
        elif not work.kept_from_model:
            work.record("refused", note=str(refusal))  # They did not call the bot, so it does not butt in.
        return
    if work.state.limit or len(event.text) > MAX_QUESTION_CHARACTERS:
        if not work.kept_from_model:
            raise Refused(_LIMITS[work.state.limit or "length"])
    elif isinstance(event, Message):
        _route_message(work, event)
    else:
        _route_press(work, event)


def _route_press(work: Work, press: Press) -> None:
    if press.action == HOME:
        show_home(work)
    elif press.action == OPENED_CHAT:
        suggest_in_chat(work)
    elif handler := BUTTONS.get(press.action):
        try:
            handler(work, press)
        except Refused:
            if is_at_home(work):  # The page may be out of date, and would keep a button that does nothing.
                show_home(work)
            raise
        if is_at_home(work):
            show_home(work)
    else:
        raise Refused("I don't know this button. Ask the question again for a fresh answer.")


def _route_message(work: Work, message: Message) -> None:
    """Only exact forms are dealt with here. Everything else is for the agent to read."""
    if work.job.drafts or work.job.echo or work.job.follows or work.state.turn.done:
        ask(work, message, work.job.drafts)
    elif not message.command and (choice := typed_choice(work, message)):
        if work.kept_from_model and not choice.drafts:
            work.whisper(Reply(text="Press that choice, or mention me with it."), secret=False)
            return
        work.take_up()
        ask(work, message)
    elif _ran_command(work, message) or scheduling.answers_offer(work, message):
        return
    elif offer := scheduling.in_exact_form(work, message):
        ask(work, message, ready=offer)
    elif not work.kept_from_model:
        ask(work, message)


def _ran_command(work: Work, message: Message) -> bool:
    word, rest = [*message.text.split(maxsplit=1), "", ""][:2]
    name = word.lower().rstrip("?!.:")
    if name not in COMMANDS or (work.overheard and name in _ALSO_SAID_TO_PEOPLE):
        return False
    return COMMANDS[name](work, message, rest)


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
    if work.job.echo or work.job.retries or work.state.turn.done:
        return False
    if work.state.stopped_others:
        _react(work, message)
    elif not (is_stop(message.text) or is_thanks(message.text)) or _may_be_a_reply(work, message):
        return False
    elif work.overheard:
        pass
    elif is_stop(message.text):
        work.tell(_NOTHING_TO_STOP)
    elif message.command or (not _react(work, message) and message.addressed):
        work.tell("You're welcome.")
    return True


def _may_be_a_reply(work: Work, message: Message) -> bool:
    """After a question back or an offer, "ok" may mean yes, and "cancel" may be one of the choices."""
    own = work.own_turns
    if picked(message.text, own):
        return True
    if not own or is_only_thanks(message.text):
        return False
    answer = own[-1].answer
    if answer.schedule:
        return is_stop(message.text) or work.state.schedule_settled.done or open_proposal(work) is not None
    return answer.status == "clarify" or (not is_stop(message.text) and any("?" in part.text for part in answer.parts))


def _react(work: Work, message: Message) -> bool:
    try:
        work.chat.react(work.place, message.id)
    except ChatError:
        return False
    return True
