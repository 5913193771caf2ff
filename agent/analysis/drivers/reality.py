"""Whether a change is real: the periods may be unlike, rows may be missing, or the figure may always do this."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from typing import Literal, TypeAlias

import numpy as np
from sqlglot import exp

from agent.analysis.drivers.comparison import Timing, holds, length, moment
from agent.analysis.drivers.contrasts import divide, level
from agent.analysis.drivers.cube import Floats, Sum
from agent.analysis.drivers.history import LEAST_COMPARISONS, History
from agent.analysis.drivers.source import Side, Source
from agent.calendar.periods import Period
from agent.calendar.wording import day_name, period_name
from agent.text.durations import in_words

Verdict: TypeAlias = Literal["unusual", "usual", "seasonal", "unknown"]

_DAY = timedelta(days=1)
_UNUSUAL, _MARKED = 2.5, 1.5
_MANY_COMPARISONS = 9
"""Of this many, the largest change is unusual if it is marked."""
_MUCH = 0.25
_FAR_CALMER = 0.4
_MISSED_ROWS = 15
"""A gap is no chance if this many rows would have been expected in it."""
_MAX_GAPS = 3


@dataclass(frozen=True)
class Reality:
    verdict: Verdict = "unknown"
    comparisons: int = 0
    """The earlier ones that it was judged against."""
    expected: float = 1.0
    """After over before, had nothing happened."""
    deviation: float = 0.0


def like_for_like(source: Source, history: History) -> tuple[Timing, list[str]]:
    """The periods up to where the later one's rows end, if that is early, and what the reader must know of it."""
    timing, today = history.timing, source.today
    after = timing.after
    if not source.is_dated or not timing.in_days:
        is_open = after.start <= today < after.end if timing.in_days else False
        return timing, [f"{_capital(period_name(after))} is not over."] * is_open
    last = _last_day(source, after)
    if last is None or last >= after.end or last < after.start:
        return timing, []
    is_open = after.start <= today < after.end
    reached = min(after.end, max(today, last + _DAY)) if is_open else after.end
    if _is_gap(history, Period(last + _DAY, reached)):
        end, cause = last + _DAY, f"There are no rows after {day_name(last)}, so the data may be late"
    elif is_open and last <= today:
        end, cause = max(today, last + _DAY), "The period is not over"
    else:
        return timing, []
    cut = timing.until(end)
    notes = [f"{cause}: {period_name(cut.after)} is compared with {period_name(cut.before)}."] * (cut != timing)
    return cut, notes + ["Today is not over, so more of its rows may come."] * (last == today)


def _last_day(source: Source, after: Period) -> date | None:
    """Rows past the period's end show that nothing is still to come."""
    rows = source.rows(Side(Period(after.start, after.end + min(length(after), date.max - after.end))))
    [[last]] = source.read(rows.select(exp.Max(this=source.figure.time_column()))).table.rows
    return source.day_of(last)


def _is_gap(history: History, empty: Period) -> bool:
    """Whether rows were to be expected then, going by the period before and by its own quiet days, as at weekends."""
    before = history.timing.before
    if empty.start >= empty.end:
        return False
    buckets = history.buckets(before) + [
        each for each in history.buckets(history.timing.after) if each.end <= empty.start
    ]
    quiet = max((length(each) for each in _empty_runs(history, buckets)), default=timedelta())
    if not buckets or length(buckets[0]) > _DAY or len(buckets) < 7:
        quiet = max(quiet, 2 * _DAY)
    return length(empty) > quiet and _expected(history, empty, buckets or [before]) >= _MISSED_ROWS


def _expected(history: History, empty: Period, known: list[Period]) -> float:
    """The rows that are usual then: on the same weekday, or failing that at the same time of day, or at any time."""
    rows = history.over(known)[Sum.N]
    rates = {each.start: count / length(each).total_seconds() for each, count in zip(known, rows, strict=True)}
    expected = 0.0
    for bucket in history.timing.buckets():
        if (seconds := (min(bucket.end, empty.end) - max(bucket.start, empty.start)).total_seconds()) > 0:
            alike = ([rates[at] for at in rates if not (bucket.start - at) % cycle] for cycle in (7 * _DAY, _DAY))
            expected += seconds * float(np.median(next(filter(None, alike), list(rates.values()))))
    return expected


def _empty_runs(history: History, buckets: list[Period]) -> list[Period]:
    counted = zip(buckets, history.over(buckets)[Sum.N], strict=True)
    runs = (list(run) for is_empty, run in groupby(counted, key=lambda each: not each[1]) if is_empty)
    return [Period(run[0][0].start, run[-1][0].end) for run in runs]


def unlike(source: Source, history: History) -> list[str]:
    """What makes the periods differ, apart from the business."""
    timing, notes = history.timing, []
    for own, other in (timing.pair, timing.pair[::-1]):
        quiet = max(map(length, _empty_runs(history, history.buckets(other))), default=timedelta())
        buckets = [*history.buckets(own), *history.buckets(other)]
        gaps = [
            each
            for each in _empty_runs(history, history.buckets(own))
            if length(each) > 2 * quiet and each != own
            if _expected(history, each, [one for one in buckets if not holds(each, one)]) >= _MISSED_ROWS
        ]
        if gaps:
            named = ", ".join(map(period_name, gaps[:_MAX_GAPS])) + " and more" * (len(gaps) > _MAX_GAPS)
            notes.append(f"There are no rows at all for {named}. Some may be missing.")
    if length_matters(source, history):
        before, after = (_span(each, timing.in_days) for each in timing.pair)
        notes.append(f"The periods differ in length: {after} against {before}.")
    return notes


def grows_with_length(source: Source, history: History) -> bool:
    """As daily sales do. Monthly bills do not, which shows in earlier changes that are far calmer as they stand."""
    if not source.is_dated or history.shape.ratio:
        return False
    earlier = history.covered(history.timing.earlier())
    if len(earlier) < LEAST_COMPARISONS:
        return True
    plain, by_day = (_changes(history, earlier, day_for_day) for day_for_day in (False, True))
    return bool(
        np.median(np.abs(plain - np.median(plain))) >= _FAR_CALMER * np.median(np.abs(by_day - np.median(by_day)))
    )


def _changes(history: History, pairs: list[tuple[Period, Period]], day_for_day: bool) -> Floats:
    """From -2 to 2, and near the relative change where that is small."""
    before, after = level(history.of(pairs), history.shape)
    if day_for_day:
        before = before * np.array([length(later) / length(earlier) for earlier, later in pairs])
    return divide(2 * (after - before), np.abs(after) + np.abs(before))


def length_matters(source: Source, history: History) -> bool:
    """Whether it makes up much of the change."""
    if not grows_with_length(source, history):
        return False
    before, after = level(history.of([history.timing.pair]), history.shape)[:, 0]
    return bool(abs(before * (history.timing.stretch - 1)) > _MUCH * abs(after - before))


def _span(period: Period, in_days: bool) -> str:
    days = length(period).days
    return f"{days} day{'s' * (days != 1)}" if in_days else in_words(moment(period.end) - moment(period.start))


def judge(source: Source, history: History) -> Reality:
    """Against the earlier changes from one such period to the next, a sum's day for day."""
    timing = history.timing
    flows = grows_with_length(source, history) and not source.measure.distinct
    changes = partial(_changes, history, day_for_day=flows)
    stretch = timing.stretch if flows else 1.0
    earlier = history.covered(timing.earlier())
    if len(earlier) < LEAST_COMPARISONS:
        return Reality(expected=stretch)
    [now], past = changes([timing.pair]), changes(earlier)
    usual = float(np.median(past))
    spread = max(1.25 * float(np.abs(past - usual).mean()) * (1 + 2 / len(past)), 1e-9)
    deviation = float(now - usual) / spread
    is_record = len(past) >= _MANY_COMPARISONS and abs(now - usual) > np.abs(past - usual).max()
    verdict: Verdict = "unusual" if abs(deviation) >= (_MARKED if is_record else _UNUSUAL) else "usual"
    if season := history.covered(list(filter(None, [timing.year_ago()]))):
        [then] = changes(season)
        # One year shows a season only if both its change and this one stand clear of all the others.
        others = np.abs(changes([each for each in earlier if each != season[0]]) - usual)
        is_clear = min(abs(then - usual), abs(now - usual)) > _MARKED * np.quantile(others, 0.9)
        if is_clear and 0.7 <= (then - usual) / (now - usual) <= 1.4:
            verdict, usual = "seasonal", then
        else:
            usual = (usual + then) / 2
    usual = float(np.clip(usual, -1, 1))
    return Reality(verdict, len(past), stretch * (2 + usual) / (2 - usual), deviation)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
