"""Buttons that give an answer in another form: its SQL, a file, a chart."""

from agent.core.answer import Answer
from agent.core.errors import Refused
from agent.core.question import Question, Turn
from workers.chat import AttachmentKind, Place, Press, Reply
from workers.delivery.access import audience_of
from workers.handlers.posting import attach, chart_of, has_rows
from workers.handlers.pressed import pressed_answer
from workers.handlers.work import Work


def show_sql(work: Work, press: Press) -> None:
    turn = _turn_for_presser(work, press, whole=False)
    work.record("shown", turn)
    work.whisper(Reply(code=sql_of(turn.answer)))


def sql_of(answer: Answer) -> str:
    queries = [part.query for part in answer.parts if part.query]
    values = [
        f"-- :{name} = {repr(value) if isinstance(value, str | bytes) else value}"
        for query in queries
        for name, value in query.parameters.items()
        if f":{name}" in query.readable_sql
    ]
    return "\n".join([";\n\n".join(query.readable_sql.rstrip("; \n") for query in queries), *values])


def send_csv(work: Work, press: Press) -> None:
    place, answer = _whole_answer(work, press)
    _attach_all(work, place, answer, "csv", [has_rows(part) for part in answer.parts])


def send_chart(work: Work, press: Press) -> None:
    place, answer = _whole_answer(work, press)
    parts = tuple(part.model_copy(update={"chart": chart_of(part)}) for part in answer.parts)
    _attach_all(work, place, answer.model_copy(update={"parts": parts}), "chart", [bool(part.chart) for part in parts])


def _attach_all(work: Work, place: Place, answer: Answer, kind: AttachmentKind, suited: list[bool]) -> None:
    if not any(suited):
        work.tell("The result has no rows now." if kind == "csv" else "This result does not suit a chart.")
    for position in range(len(suited)):
        if suited[position]:
            attach(work, place, answer, position, kind)


def _whole_answer(work: Work, press: Press) -> tuple[Place, Answer]:
    """The answer with all of its rows, and where it may be shown."""
    turn = _turn_for_presser(work, press, whole=True)
    work.record("shown", turn)
    if turn.answer.private and not work.place.direct:
        work.whisper(Reply(text="I am sending it in a direct message, because not everyone here may see it."))
        return work.direct_place, turn.answer
    return work.place, turn.answer


def _turn_for_presser(work: Work, press: Press, *, whole: bool) -> Turn:
    """What was kept is served only to someone who has, now, the rights that it was answered under."""
    kept = pressed_answer(work, press)
    has_queries = any(part.query for part in kept.turn.answer.parts)
    if kept.turn.answer.rights == work.services.answerer.rights_digest(work.asker):
        if kept.whole or not whole or not has_queries:
            return kept.turn
    elif not has_queries:
        raise Refused("This was answered under other rights than you have now. Ask the question again.")
    return work.state.turn.once(lambda: _run_again(work, kept.turn))


def _run_again(work: Work, turn: Turn) -> Turn:
    """For the same days, with the rights that the person who pressed has now, and no model."""
    drafts = tuple(part.query.model_copy(update={"today": None}) for part in turn.answer.parts if part.query)
    question = Question(text=turn.text, asker=work.asker, audience=audience_of(work.place), drafts=drafts)
    answer = work.services.answerer.answer(question, work.claim.cancelled)
    if answer.status != "answered":
        raise Refused(answer.text)
    return Turn(asker=work.asker, text=turn.text, answer=answer)
