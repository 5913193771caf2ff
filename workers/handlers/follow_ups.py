"""Buttons that judge an answer or carry its conversation on."""

from agent.errors import Refused
from agent.question import MAX_QUESTION_CHARACTERS
from workers.chat import Message, Press
from workers.handlers.pressed import pressed_answer
from workers.threads import as_shown
from workers.work import Work


def mark_good(work: Work, press: Press) -> None:
    work.record("good", pressed_answer(work, press).turn)
    work.tell("Thanks, noted.")


def mark_wrong(work: Work, press: Press) -> None:
    turn = pressed_answer(work, press).turn
    work.record("wrong", turn, note=press.text)
    if not press.text:
        work.tell("Noted. Tell me in the thread what is wrong, and I will try again.")
        return
    correction = f"\nThe last answer was wrong: {press.text}"[: MAX_QUESTION_CHARACTERS * 3 // 4]
    text = turn.text[: MAX_QUESTION_CHARACTERS - len(correction)] + correction
    work.forward(_saying(press, f"{press.id}:again", text), echo=True, follows=as_shown(turn))


def choose(work: Work, press: Press) -> None:
    turn = pressed_answer(work, press, asker_only=True).turn
    labels = {str(position): choice.label for position, choice in enumerate(turn.answer.choices)}
    if (label := labels.get(press.value.partition(":")[2])) is None:
        raise Refused("That is not one of the choices. Type your reply in the thread instead.")
    # The id is the choice's, so a double click asks once.
    work.forward(_saying(press, press.value, label), echo=True, follows=as_shown(turn))


def retry(work: Work, press: Press) -> None:
    kept = pressed_answer(work, press, asker_only=True)
    work.forward(_saying(press, f"{press.value}:retry", kept.turn.text), drafts=kept.drafts)


def _saying(press: Press, message_id: str, text: str) -> Message:
    return Message(id=message_id, place=press.place, user=press.user, text=text, addressed=True)
