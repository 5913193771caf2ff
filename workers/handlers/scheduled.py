"""One run of a report or an alert."""

from contextlib import suppress
from datetime import UTC, datetime

from agent.answers.limits import is_blank
from agent.core.answer import Answer
from agent.core.errors import Refused, SetupError, Unavailable
from agent.core.question import Turn
from agent.core.schedules import Watch
from workers.chat import Press, Reply, Unreachable
from workers.handlers.posting import attach_unasked, post_answer, remember
from workers.handlers.work import Work
from workers.schedules.periods import for_any_release, news_of_migration
from workers.schedules.schedule import Schedule
from workers.schedules.store import DOUBT
from workers.store.answers import KeptAnswer

_DOUBTS = {"late": "a source is late", "blank": "there is no figure"}
_MIGRATED = ("sql", "parameters", "blanks", "periods", "today", "says", "measures")


def run_schedule(work: Work, press: Press) -> None:
    schedules = work.services.stores.schedules
    if (schedule := _schedule_of(work, press)) is None:
        return
    was = work.state.alert_was.once(lambda: schedules.state(schedule.id))
    try:
        turn = work.state.turn.once(lambda: _run(work, schedule, was))
        reading = turn.answer.reading
        state = reading.state if reading else _limit_state(schedule, turn.answer, was)
    except (Refused, SetupError) as error:
        cannot_run(work, press, str(error))
        return
    _migrate(work, schedule, turn)
    if not work.state.outcome.done:
        schedules.set_state(schedule.id, state)
    work.record("answered", turn)
    if not schedule.is_alert:
        _post(work, schedule, turn, f"gets this {schedule.when}: {schedule.question}")
    elif reading and reading.is_news:
        _post(work, schedule, turn, f"set an alert: {schedule.question}")
    elif not reading and state != was:
        _tell_of_limit(work, schedule, turn, state, was)
    _end_if_last(work, schedule)


def _limit_state(schedule: Schedule, answer: Answer, was: str) -> str:
    """Rows that have not loaded make a figure look smaller, so a move downwards is not believed while some are late.

    The sum of no rows is blank, and whoever waits for a fall must hear of that.
    """
    if schedule.threshold is None:
        return "clear"
    is_past = schedule.is_past_limit(answer)
    is_floor, is_late = schedule.threshold.side in ("below", "at most"), any(part.late for part in answer.parts)
    known, state = was.partition(DOUBT)[0], "crossed" if is_past else "clear"
    if is_floor and any(part.table.rows and is_blank(part.table) for part in answer.parts if part.table):
        return known + DOUBT + ("late" if is_late else "blank")
    return f"{known}{DOUBT}late" if state != known and is_past == is_floor and is_late else state


def _tell_of_limit(work: Work, schedule: Schedule, turn: Turn, state: str, was: str) -> None:
    if doubt := state.partition(DOUBT)[2]:
        news = f"{_DOUBTS[doubt]}, so I cannot tell whether this is"
    elif state == was.partition(DOUBT)[0]:
        return
    elif state == "crossed":
        news, turn = "this is now", work.state.with_drivers.once(lambda: _with_drivers(work, schedule, turn))
    else:
        news = "this is no longer"
    _post(work, schedule, turn, f"set an alert, and {news} {schedule.threshold}: {schedule.question}")


def _with_drivers(work: Work, schedule: Schedule, turn: Turn) -> Turn:
    """The alert goes out without them if they cannot be had, or if fewer people may read them."""
    drivers = work.run_queries(schedule.question, schedule.drafts, watch=Watch(kind="drivers"))
    if not (drivers.reading and drivers.reading.is_news) or drivers.private > turn.answer.private:
        return turn
    answer = turn.answer.model_copy(update={"parts": (*turn.answer.parts, *drivers.parts)})
    return turn.model_copy(update={"answer": answer})


def _is_last(work: Work, schedule: Schedule) -> bool:
    """A run is queued under the time that it was due."""
    due = datetime.fromtimestamp(int(work.job.event.id.rpartition(":")[2]), UTC)
    return next(schedule.runs(max(due, datetime.now(UTC))), None) is None


def _end_if_last(work: Work, schedule: Schedule) -> None:
    if _is_last(work, schedule):
        work.services.stores.schedules.cancel(schedule.id)


def _migrate(work: Work, schedule: Schedule, turn: Turn) -> None:
    """A query from the first release has just run with its periods as parameters, and is kept so from now on."""
    ran = turn.answer.queries
    is_old = any(draft.today and not draft.periods for draft in schedule.drafts)
    if not is_old or len(ran) != len(schedule.drafts) or not all(part.table for part in turn.answer.parts):
        return
    if news := news_of_migration(schedule.question, schedule.drafts, ran):
        cancel = schedule.cancel_button("Cancel it")
        with suppress(Unreachable):
            work.reply(Reply(text=news, buttons=(cancel,)), work.state.migration_news, work.direct_place)
    # The stored draft is the base, since it holds the fields of later releases.
    drafts = tuple(
        for_any_release(old.model_copy(update={name: getattr(new, name) for name in _MIGRATED}))
        for old, new in zip(schedule.drafts, ran, strict=True)
    )
    work.services.stores.schedules.set_drafts(schedule, drafts)


def cannot_run(work: Work, press: Press, problem: str) -> None:
    """The owner is told at the first failure in a row, if they are still there to be told."""
    if (schedule := _schedule_of(work, press)) is None:
        return
    if not work.state.was_failing.done:
        failing = work.services.stores.schedules.is_failing(schedule.id)
        work.save(work.state.was_failing, failing, lambda stores: stores.schedules.set_failing(schedule.id))
    work.record("failed", note=problem)
    if not work.state.was_failing.value:
        text = f"Your schedule for “{schedule.question}” could not run. {problem}"
        if _is_last(work, schedule):
            told = Reply(text=f"{text} That was its last run.")
        else:
            cancel = schedule.cancel_button("Cancel it")
            told = Reply(text=f"{text} I will try again at its usual times.", buttons=(cancel,))
        with suppress(Unreachable):
            work.reply(told, place=work.direct_place)
    _end_if_last(work, schedule)


def _schedule_of(work: Work, press: Press) -> Schedule | None:
    schedule = work.services.stores.schedules.get(press.value)
    return schedule if schedule and schedule.owner.id == work.user else None


def _run(work: Work, schedule: Schedule, last_state: str) -> Turn:
    if schedule.channel and not work.chat.channel_of(work.place, work.user, work.place.channel):
        raise Refused(f"We are no longer both in {schedule.channel}.")
    answer = work.run_queries(schedule.question, schedule.drafts, watch=schedule.watch, last_state=last_state)
    if answer.retryable and work.can_wait_out(work.state.answer_outage):
        raise Unavailable(answer.text)
    if answer.status != "answered":
        raise Refused(answer.text)
    return Turn(asker=work.asker, text=schedule.question, answer=answer.model_copy(update={"schedule": schedule.id}))


def _post(work: Work, schedule: Schedule, turn: Turn, lead: str) -> None:
    turn = turn.model_copy(update={"answer": turn.answer.model_copy(update={"reading": None})})
    if turn.answer.private and not schedule.private:
        lead = f"{lead}. It comes to you alone, as not everyone in {schedule.channel or 'its channel'} may see it now."
    if turn.answer.private or schedule.private:
        work.move_to_direct()
    work.services.stores.answers.keep(work.job.id, KeptAnswer(turn=turn, place=work.place, drafts=work.job.drafts))
    if posted := post_answer(work, turn, lead, alert=schedule.is_alert):
        place, message = posted
        remember(work, place, message, turn)
        attach_unasked(work, place if place.direct else work.chat.under(place, message), turn.answer)
