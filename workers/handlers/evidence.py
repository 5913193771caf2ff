"""The buttons that open a point of an investigation to its rows and its query."""

from agent.core.answer import Answer
from agent.core.errors import Refused
from agent.core.question import Turn
from workers.chat import Button, Press, Reply
from workers.handlers.posting import has_rows
from workers.handlers.pressed import pressed_answer
from workers.handlers.results import as_it_may_be_seen, send_files, sql_of
from workers.handlers.work import Work


def show_evidence(work: Work, press: Press) -> None:
    turn = _cited(work, press, whole=False)
    work.record("shown", turn)
    parts = tuple(part.model_copy(update={"query": None, "chart": None}) for part in turn.answer.parts)
    csv = Button(label="CSV", action="evidence_csv", value=press.value)
    shown = Answer(status="answered", parts=parts)
    work.whisper(Reply(answer=shown, code=sql_of(turn.answer), buttons=(csv,) * any(map(has_rows, parts))))


def send_csv(work: Work, press: Press) -> None:
    send_files(work, _cited(work, press, whole=True), "csv")


def _cited(work: Work, press: Press, *, whole: bool) -> Turn:
    """The results that the button names, as an answer of their own."""
    kept, positions = pressed_answer(work, press), press.value.partition(":")[2].split(",")
    answer = kept.turn.answer
    parts = tuple(part for at, part in enumerate(answer.evidence) if str(at) in positions)
    if not parts:
        raise Refused("I don't know this button. Ask the question again for a fresh answer.")
    cited = answer.model_copy(update={"parts": parts, "evidence": ()})
    return as_it_may_be_seen(work, kept.turn.model_copy(update={"answer": cited}), cut=whole and not kept.whole)
