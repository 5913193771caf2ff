"""A question: answer it, store the answer, then deliver it."""

from contextlib import nullcontext
from functools import partial

from agent.core.answer import DISCARDED, Answer, Choice, Draft, Part
from agent.core.errors import AskrowError, Cancelled, Refused, SetupError, Unavailable
from agent.core.question import Question, Turn
from agent.flows.conversation.choices import picked
from workers.chat import Message, Reply
from workers.delivery.access import audience_of
from workers.handlers import offers, scheduling
from workers.handlers.charging import BUDGET_USED, charge, charge_dropped, charge_postponed, charge_stopped
from workers.handlers.posting import attach_unasked, post_answer
from workers.handlers.progress import JobJournal
from workers.handlers.reporting import report_turn, with_lessons_noted
from workers.handlers.review import offer_own
from workers.handlers.work import AwaitsTurn, Work
from workers.store import metrics
from workers.store.answers import KeptAnswer
from workers.store.stores import Stores

SILENT = "silent"
"""The outcome of a message that was read and was not for the bot."""


def ask(work: Work, message: Message, drafts: tuple[Draft, ...] = (), ready: Answer | None = None) -> None:
    """`ready` is its answer, if that took no agent."""
    if ready:
        turn = Turn(asker=work.asker, text=message.text, answer=ready)
        work.save(work.state.turn, turn, lambda stores: _keep(stores, work, turn, drafts))
    elif message.command:
        _open_thread(work, message, drafts)
        return
    if answered := work.state.turn.get() or _answer(work, message, drafts):
        _deliver(work, answered)


def _deliver(work: Work, turn: Turn) -> None:
    answer = turn.answer
    work.record(answer.status, turn, note="" if answer.status == "answered" else answer.text)
    if answer.retryable:
        work.list_as_failed(answer.text)
    if work.state.withdrawn:
        raise Cancelled("The question was deleted.")
    report_turn(work, turn)
    posted = post_answer(work, turn)
    if not work.state.timed.done:
        work.state.timed.save(None, lambda client: metrics.time_reply(client, work.claim.age))
    if posted:
        attach_unasked(work, posted[0], answer)
    offer_own(work, turn)


def typed_choice(work: Work, message: Message) -> Choice | None:
    """The choice that the message is the label or the number of, if the asker has a question open."""
    own = work.own_turns
    if not picked(message.text, own):
        return None
    # As in the agent, what was offered under other rights no longer counts.
    rights = ("", work.services.answerer.rights_digest(work.asker))
    return picked(message.text, [turn for turn in own if turn.answer.rights in rights])


def _open_thread(work: Work, message: Message, drafts: tuple[Draft, ...]) -> None:
    """A command is no message, so post one for it, and queue the question under that."""
    # SQL may name what others here may not see, so it stays behind the answer's button.
    parent = Reply(about=work.user, text="ran a query." if drafts else f"asked: {message.text}")
    place, posted = work.reply(parent, work.state.parent)
    asked = message.model_copy(update={"id": posted, "place": work.chat.under(place, posted), "command": False})
    work.forward(asked, quota="", drafts=drafts)


def _answer(work: Work, message: Message, drafts: tuple[Draft, ...]) -> Turn | None:
    """None if the message was not for the bot."""
    services, claim, state = work.services, work.claim, work.state
    if claim.cancelled.is_set():
        raise Cancelled("Stopped.")
    if not drafts and services.stores.tokens.used_up() and not ((pick := typed_choice(work, message)) and pick.drafts):
        raise Refused(BUDGET_USED)
    question = Question(
        text=message.text,
        asker=work.asker,
        audience=audience_of(work.place),
        history=work.history,
        overheard=work.overheard,
        drafts=drafts,
    )
    waiting = work.waiting.shown_after(services.settings.placeholder_seconds, work.place, message.text)
    journal = JobJournal(work)
    with nullcontext() if state.overheard else waiting:
        answer = with_lessons_noted(work, _answer_or_failure(work, question, journal))
        if claim.cancelled.is_set():
            charge_dropped(work, answer.calls)
            raise Cancelled("Stopped.")
        if answer.silent:
            _stay_silent(work, answer)
            return None
        if work.overheard:
            _take_up(work, answer, journal)
        if not (postponed := journal.postponement(answer.text) if answer.retryable else None):
            turn = Turn(asker=question.asker, text=question.text, answer=_with_reference(answer, work.job.id))
            work.save(state.turn, turn, lambda stores: _keep(stores, work, turn, drafts))
            return turn
    charge_postponed(work, answer)
    if not (state.overheard or isinstance(postponed, AwaitsTurn)):
        work.waiting.show(work.place, message.text)
    raise postponed


def _stay_silent(work: Work, answer: Answer) -> None:
    """All that is kept is what it cost."""
    charge_dropped(work, answer.calls)
    work.record(SILENT, Turn(asker=work.asker, text="", answer=answer))


def _take_up(work: Work, answer: Answer, journal: JobJournal) -> None:
    """A model that did not stay silent has taken the message for its own. A failure before that proves nothing."""
    if any(call.step != DISCARDED for call in answer.calls) or answer.status in ("answered", "clarify"):
        work.take_up()
    elif answer.retryable and (postponed := journal.postponement(answer.text)):
        raise postponed
    else:
        if answer.retryable and not work.is_bystander:
            work.list_as_failed(answer.text)
        raise (Refused if answer.status == "refused" else AskrowError)(answer.text)


def _answer_or_failure(work: Work, question: Question, journal: JobJournal) -> Answer:
    try:
        schedules = partial(work.claim.outlast_redis, partial(offers.for_the_model, work))
        answer = work.services.answerer.answer(question, work.claim.cancelled, journal, schedules)
        return work.claim.outlast_redis(partial(_acted_on, work, answer))
    except Cancelled:
        charge_stopped(work)
        raise
    except (SetupError, Unavailable) as error:
        return Answer.saying("failed", str(error)).model_copy(update={"retryable": isinstance(error, Unavailable)})


def _acted_on(work: Work, answer: Answer) -> Answer:
    if answer.proposal is None:
        return answer
    if answer.proposal.action != "confirm":
        return offers.offered(work, answer)
    done = Part(text=scheduling.carry_out(work))
    return answer.model_copy(update={"parts": (done,), "proposal": None, "schedule": answer.proposal.target})


def _with_reference(answer: Answer, job_id: str) -> Answer:
    return answer.noting(f"Reference: {job_id}") if answer.status == "failed" else answer


def _keep(stores: Stores, work: Work, turn: Turn, drafts: tuple[Draft, ...]) -> None:
    charge(stores, turn.answer.calls)
    follows = work.job.follows if turn.answer.status == "failed" else None
    stores.answers.keep(work.job.id, KeptAnswer(turn=turn, place=work.place, drafts=drafts, follows=follows))
    work.add_to_thread(stores, turn)
