"""One run of a report or an alert."""

from agent.errors import Refused, Unavailable
from agent.question import Question, Turn
from workers.access import audience_of
from workers.answers import KeptAnswer
from workers.chat import Button, Press, Reply
from workers.delivery import attach_unasked, post_answer
from workers.schedules.store import Schedule, State
from workers.work import Work


def run_schedule(work: Work, press: Press) -> None:
    schedules = work.services.stores.schedules
    schedule = schedules.get(press.value)
    if schedule is None or schedule.owner.id != work.user:
        return
    turn = Turn.model_validate_json(work.once("turn", lambda: _run(work, schedule).model_dump_json()))
    state, problem = _state(schedule, turn)
    if "was" not in work.claim.steps:
        work.save("was", schedules.state(schedule.id), lambda stores: stores.schedules.set_state(schedule.id, state))
    was = work.claim.steps["was"]
    work.record(turn.answer.status, turn, note=problem)
    if state == "failing":
        if was != "failing":
            _tell_owner(work, schedule, problem)
    elif schedule.threshold is None:
        _post(work, turn, f"gets this {schedule.when}: {schedule.question}")
    elif state != was and (state, was) != ("clear", "failing"):
        change = "now" if state == "crossed" else "no longer"
        _post(work, turn, f"set an alert, and this is {change} {schedule.threshold}: {schedule.question}")


def _run(work: Work, schedule: Schedule) -> Turn:
    """With the rights that the owner has now."""
    audience = audience_of(schedule.place)
    question = Question(text=schedule.question, asker=work.asker, audience=audience, drafts=schedule.drafts)
    answer = work.services.answerer.answer(question, work.claim.cancelled)
    if answer.retryable and work.can_wait_out("answer"):
        raise Unavailable(answer.text)
    return Turn(asker=work.asker, text=schedule.question, answer=answer)


def _state(schedule: Schedule, turn: Turn) -> tuple[State, str]:
    if turn.answer.status != "answered":
        return "failing", turn.answer.text
    try:
        return "crossed" if schedule.threshold and schedule.threshold.crossed(turn.answer) else "clear", ""
    except Refused as refusal:
        return "failing", str(refusal)


def _post(work: Work, turn: Turn, lead: str) -> None:
    if turn.answer.private:
        work.move_to_direct()
    work.services.stores.answers.keep(work.job.id, KeptAnswer(turn=turn, place=work.place, drafts=work.job.drafts))
    if place := post_answer(work, turn, lead):
        attach_unasked(work, place, turn.answer)


def _tell_owner(work: Work, schedule: Schedule, problem: str) -> None:
    text = f"Your schedule for “{schedule.question}” could not run. {problem} I will keep trying quietly."
    cancel = Button(label="Cancel it", action="unschedule", value=schedule.id)
    work.reply(Reply(text=text, buttons=(cancel,)), place=work.direct_place)
