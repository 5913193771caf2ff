"""Buttons that give an answer in another form: its SQL, a file, a chart."""

from agent.core.answer import Answer
from agent.core.errors import Refused
from agent.core.question import Turn
from workers.chat import AttachmentKind, Press, Reply
from workers.handlers.posting import attach, chart_of, has_rows
from workers.handlers.pressed import pressed_answer
from workers.handlers.work import Work


def show_sql(work: Work, press: Press) -> None:
    turn = _turn_for_presser(work, press, whole=False)
    work.record("shown", turn)
    work.whisper(Reply(code=sql_of(turn.answer)))


def sql_of(answer: Answer) -> str:
    queries = answer.queries
    values = [
        f"-- :{name} = {repr(value) if isinstance(value, str | bytes) else value}"
        for query in queries
        for name, value in query.parameters.items()
        if f":{name}" in query.readable_sql
    ]
    return "\n".join([";\n\n".join(query.readable_sql.rstrip("; \n") for query in queries), *values])


def send_csv(work: Work, press: Press) -> None:
    send_files(work, _turn_for_presser(work, press, whole=True), "csv")


def send_chart(work: Work, press: Press) -> None:
    send_files(work, _turn_for_presser(work, press, whole=True), "chart")


def send_files(work: Work, turn: Turn, kind: AttachmentKind) -> None:
    """One for each result that suits, where the answer may be shown."""
    work.record("shown", turn)
    place, answer = work.place, turn.answer
    if answer.private and not place.direct:
        work.whisper(Reply(text="I am sending it in a direct message, because not everyone here may see it."))
        place = work.direct_place
    if kind == "chart":
        parts = tuple(part.model_copy(update={"chart": chart_of(part)}) for part in answer.parts)
        answer = answer.model_copy(update={"parts": parts})
    suited = [at for at, part in enumerate(answer.parts) if (part.chart if kind == "chart" else has_rows(part))]
    if not suited:
        work.tell("The result has no rows now." if kind == "csv" else "This result does not suit a chart.")
    for position in suited:
        attach(work, place, answer, position, kind)


def _turn_for_presser(work: Work, press: Press, *, whole: bool) -> Turn:
    kept = pressed_answer(work, press)
    return as_it_may_be_seen(work, kept.turn, cut=whole and not kept.whole)


def as_it_may_be_seen(work: Work, turn: Turn, *, cut: bool) -> Turn:
    """What was kept is served only to someone who has, now, the rights that it was answered under.

    `cut` if more rows are wanted than were kept.
    """
    if turn.answer.rights == work.services.answerer.rights_digest(work.asker):
        if not cut or not turn.answer.queries:
            return turn
    elif not turn.answer.queries:
        raise Refused("This was answered under other rights than you have now. Ask the question again.")
    return work.state.turn.once(lambda: _run_again(work, turn))


def _run_again(work: Work, turn: Turn) -> Turn:
    """For the same days, with the rights that the person who pressed has now, and no model."""
    answer = work.run_queries(turn.text, tuple(each.model_copy(update={"today": None}) for each in turn.answer.queries))
    if answer.status != "answered":
        raise Refused(answer.text)
    return Turn(asker=work.asker, text=turn.text, answer=answer)
