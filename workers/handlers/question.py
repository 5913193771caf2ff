"""A question: answer it, store the answer, then deliver it."""

from agent.core.answer import Answer, Draft
from agent.core.errors import Cancelled, Refused, SetupError, Unavailable
from agent.core.question import Question, Turn
from workers.chat import Message, Reply
from workers.delivery.access import audience_of
from workers.handlers.posting import attach_unasked, post_answer
from workers.handlers.work import Postponed, Work
from workers.queue.jobs import thread_key
from workers.store import metrics
from workers.store.answers import KeptAnswer
from workers.store.stores import Stores

_BUDGET_USED = (
    "Today's budget for the model is used up. It starts anew at midnight UTC, "
    "and whoever runs Askrow can raise `workers.daily_tokens`."
)


def ask(work: Work, message: Message, drafts: tuple[Draft, ...] = ()) -> None:
    if message.command:
        _open_thread(work, message, drafts)
        return
    turn = work.state.turn.get() or _answer(work, question_of(work, message, drafts))
    answer = turn.answer
    work.record(answer.status, turn, note="" if answer.status == "answered" else answer.text)
    if answer.retryable:
        work.list_as_failed(answer.text)
    if work.state.withdrawn:
        raise Cancelled("The question was deleted.")
    posted = post_answer(work, turn)
    if not work.state.timed.done:
        work.state.timed.save(None, lambda client: metrics.time_reply(client, work.claim.age))
    if posted:
        attach_unasked(work, posted[0], answer)


def question_of(work: Work, message: Message, drafts: tuple[Draft, ...] = ()) -> Question:
    threads, place = work.services.stores.threads, work.place
    history = threads.history(thread_key(place))
    if not history and place.direct and place.thread:
        history = threads.history(thread_key(place.model_copy(update={"thread": ""})))
    if (follows := work.job.follows) and history[-1:] != (follows,):
        history += (follows,)
    audience = audience_of(work.place)
    return Question(text=message.text, asker=work.asker, audience=audience, history=history, drafts=drafts)


def _open_thread(work: Work, message: Message, drafts: tuple[Draft, ...]) -> None:
    """A command is no message, so post one for it, and queue the question under that."""
    # SQL may name what others here may not see, so it stays behind the answer's button.
    parent = Reply(about=work.user, text="ran a query." if drafts else f"asked: {message.text}")
    place, posted = work.reply(parent, work.state.parent)
    asked = message.model_copy(update={"id": posted, "place": work.chat.under(place, posted), "command": False})
    work.forward(asked, quota="", drafts=drafts)


def _answer(work: Work, question: Question) -> Turn:
    services, claim = work.services, work.claim
    if claim.cancelled.is_set():
        raise Cancelled("Stopped.")
    if not question.drafts and services.stores.tokens.used_up():
        raise Refused(_BUDGET_USED)
    with work.outbox.placeholder_after(services.settings.placeholder_seconds, work.place):
        answer = _answer_or_failure(work, question)
        if claim.cancelled.is_set():
            work.save(work.state.charged, claim.age, lambda stores: _charge(stores, answer))
            raise Cancelled("Stopped.")
        if not (answer.retryable and work.can_wait_out(work.state.answer_outage)):
            turn = Turn(asker=question.asker, text=question.text, answer=_with_reference(answer, work.job.id))
            work.save(work.state.turn, turn, lambda stores: _keep(stores, work, turn, question.drafts))
            return turn
    work.save(work.state.charged, claim.age, lambda stores: _charge(stores, answer))
    work.outbox.show_placeholder(work.place)
    raise Postponed(answer.text)


def _answer_or_failure(work: Work, question: Question) -> Answer:
    try:
        return work.services.answerer.answer(question, work.claim.cancelled)
    except (SetupError, Unavailable) as error:
        return Answer.saying("failed", str(error)).model_copy(update={"retryable": isinstance(error, Unavailable)})


def _with_reference(answer: Answer, job_id: str) -> Answer:
    if answer.status != "failed":
        return answer
    first, *others = answer.parts
    first = first.model_copy(update={"notes": (*first.notes, f"Reference: {job_id}")})
    return answer.model_copy(update={"parts": (first, *others)})


def _keep(stores: Stores, work: Work, turn: Turn, drafts: tuple[Draft, ...]) -> None:
    _charge(stores, turn.answer)
    stores.answers.keep(work.job.id, KeptAnswer(turn=turn, place=work.place, drafts=drafts))
    if not turn.answer.retryable:
        stores.threads.append(thread_key(work.place), turn)


def _charge(stores: Stores, answer: Answer) -> None:
    stores.tokens.spend(answer.tokens)
    for call in answer.calls:
        metrics.count_call(stores.client, call)
