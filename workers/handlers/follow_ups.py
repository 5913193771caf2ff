"""Buttons that judge an answer or carry its conversation on."""

from agent.core.errors import Refused
from agent.core.question import MAX_QUESTION_CHARACTERS
from workers.chat import Message, Press
from workers.handlers.curating import curator_offer, tell_curators
from workers.handlers.pressed import pressed_answer
from workers.handlers.reporting import count_against, report_wrong
from workers.handlers.work import Work
from workers.phrases import WAS_WRONG
from workers.store.answers import KeptAnswer
from workers.store.threads import as_shown


def mark_good(work: Work, press: Press) -> None:
    _judge(work, press, "good", "Thanks, noted.")


def mark_wrong(work: Work, press: Press) -> None:
    thanks = "" if press.text else "Noted. Tell me in the thread what is wrong, and I will try again."
    kept = _judge(work, press, "wrong", thanks)
    report_wrong(work, kept, press.text)
    tell_curators(work, press, kept)
    if not press.text:
        return
    turn = kept.turn
    correction = (WAS_WRONG + press.text)[: MAX_QUESTION_CHARACTERS * 3 // 4]
    text = turn.text[: MAX_QUESTION_CHARACTERS - len(correction)] + correction
    work.forward(_saying(press, text), echo=True, follows=as_shown(turn))


def _judge(work: Work, press: Press, verdict: str, thanks: str) -> KeptAnswer:
    """A curator is also offered what only curators can do, so that nobody else has those buttons in the way."""
    kept = pressed_answer(work, press)
    if work.services.stores.answers.first_verdict(press.value, verdict):
        if verdict == "good":
            work.services.answerer.judge(kept.turn.answer, good=True)
        else:
            count_against(work, kept.turn)
    work.record(verdict, kept.turn, note=press.text)
    if offer := curator_offer(work, press.value, kept, f"{thanks} As a curator, you can also:".strip()):
        work.tell(offer)
    elif thanks:
        work.tell(thanks)
    return kept


def choose(work: Work, press: Press) -> None:
    turn = pressed_answer(work, press, asker_only=True).turn
    labels = {str(position): choice.label for position, choice in enumerate(turn.answer.choices)}
    if (label := labels.get(press.value.partition(":")[2])) is None:
        raise Refused("That is not one of the choices. Type your reply in the thread instead.")
    work.forward(_saying(press, label), echo=True, follows=as_shown(turn))


def retry(work: Work, press: Press) -> None:
    kept = pressed_answer(work, press, asker_only=True)
    work.forward(_saying(press, kept.turn.text), drafts=kept.drafts, follows=kept.follows, retries=press.value)


def _saying(press: Press, text: str) -> Message:
    return Message(id=f"{press.id}:again", place=press.place, user=press.user, text=text, addressed=True)
