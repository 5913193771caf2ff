"""Telling a person that their message got no answer, without butting in on talk between people."""

from agent.core.answer import Answer
from agent.core.question import MAX_QUESTION_CHARACTERS, Turn
from workers.chat import Reply
from workers.handlers.work import Work


def notify(work: Work, text: str) -> None:
    """Of a failure, a refusal or a limit.

    No model has judged an overheard message that ends here, so it may be talk or a follow-up. Whoever has asked in
    the thread is told alone, and anyone else is told nothing.
    """
    if not work.overheard:
        work.tell(text)
    elif work.is_bystander:
        return
    else:
        work.whisper(Reply(text=f"In case your last message in the thread was for me: {text}"), secret=False)
    _keep(work, text)


def _keep(work: Work, text: str) -> None:
    """In the thread, so that "try again" has something to refer to."""
    event, state = work.job.event, work.state
    if not work.job.is_in_thread or work.job.drafts or len(event.text) > MAX_QUESTION_CHARACTERS:
        return
    if state.asker.done and not (state.turn.done or state.remembered.done or state.withdrawn or work.kept_from_model):
        turn = Turn(asker=work.asker, text=event.text, answer=Answer.saying("failed", text))
        work.save(state.remembered, None, lambda stores: work.add_to_thread(stores, turn))
