"""One run of a report or an alert."""

from contextlib import suppress

from agent.core.errors import Refused, SetupError, Unavailable
from agent.core.question import Turn
from workers.chat import Button, Press, Reply, Unreachable
from workers.handlers.posting import attach_unasked, post_answer, remember
from workers.handlers.work import Work
from workers.queue.state import AlertState
from workers.schedules.periods import for_any_release, news_of_migration
from workers.schedules.store import Schedule
from workers.store.answers import KeptAnswer

_MIGRATED = ("sql", "parameters", "blanks", "periods", "today", "says", "measures")


def run_schedule(work: Work, press: Press) -> None:
    schedules = work.services.stores.schedules
    if (schedule := _schedule_of(work, press)) is None:
        return
    try:
        turn = work.state.turn.once(lambda: _run(work, schedule))
        state: AlertState = "crossed" if schedule.threshold and schedule.threshold.crossed(turn.answer) else "clear"
    except (Refused, SetupError) as error:
        cannot_run(work, press, str(error))
        return
    _migrate(work, schedule, turn)
    was = work.state.alert_was
    if not was.done:
        work.save(was, schedules.state(schedule.id), lambda stores: stores.schedules.set_state(schedule.id, state))
    work.record("answered", turn)
    if schedule.threshold is None:
        _post(work, schedule, turn, f"gets this {schedule.when}: {schedule.question}")
    elif state != was.value:
        change = "now" if state == "crossed" else "no longer"
        _post(work, schedule, turn, f"set an alert, and this is {change} {schedule.threshold}: {schedule.question}")


def _migrate(work: Work, schedule: Schedule, turn: Turn) -> None:
    """A query from the first release has just run with its periods as parameters, and is kept so from now on."""
    ran = turn.answer.queries
    is_old = any(draft.today and not draft.periods for draft in schedule.drafts)
    if not is_old or len(ran) != len(schedule.drafts) or not all(part.table for part in turn.answer.parts):
        return
    if news := news_of_migration(schedule.question, schedule.drafts, ran):
        cancel = Button(label="Cancel it", action="unschedule", value=schedule.id)
        with suppress(Unreachable):
            work.reply(Reply(text=news, buttons=(cancel,)), work.state.migration_news, work.direct_place)
    # The stored draft is the base, since it holds the fields of later releases.
    drafts = tuple(
        for_any_release(old.model_copy(update={name: getattr(new, name) for name in _MIGRATED}))
        for old, new in zip(schedule.drafts, ran, strict=True)
    )
    work.services.stores.schedules.set_drafts(schedule.id, drafts)


def cannot_run(work: Work, press: Press, problem: str) -> None:
    """The owner is told at the first failure in a row, if they are still there to be told."""
    if (schedule := _schedule_of(work, press)) is None:
        return
    if not work.state.was_failing.done:
        failing = work.services.stores.schedules.is_failing(schedule.id)
        work.save(work.state.was_failing, failing, lambda stores: stores.schedules.set_failing(schedule.id))
    work.record("failed", note=problem)
    if not work.state.was_failing.value:
        text = f"Your schedule for “{schedule.question}” could not run. {problem} I will try again at its usual times."
        cancel = Button(label="Cancel it", action="unschedule", value=schedule.id)
        with suppress(Unreachable):
            work.reply(Reply(text=text, buttons=(cancel,)), place=work.direct_place)


def _schedule_of(work: Work, press: Press) -> Schedule | None:
    schedule = work.services.stores.schedules.get(press.value)
    return schedule if schedule and schedule.owner.id == work.user else None


def _run(work: Work, schedule: Schedule) -> Turn:
    answer = work.run_queries(schedule.question, schedule.drafts)
    if answer.retryable and work.can_wait_out(work.state.answer_outage):
        raise Unavailable(answer.text)
    if answer.status != "answered":
        raise Refused(answer.text)
    return Turn(asker=work.asker, text=schedule.question, answer=answer)


def _post(work: Work, schedule: Schedule, turn: Turn, lead: str) -> None:
    if turn.answer.private or schedule.private:
        work.move_to_direct()
    work.services.stores.answers.keep(work.job.id, KeptAnswer(turn=turn, place=work.place, drafts=work.job.drafts))
    if posted := post_answer(work, turn, lead):
        place, message = posted
        remember(work, place, message, turn)
        attach_unasked(work, place if place.direct else work.chat.under(place, message), turn.answer)
