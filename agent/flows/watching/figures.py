"""Figures for their last complete period: how each has changed, whether that is unusual, and why."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlglot import exp

from agent.analysis.drivers.comparison import Periods
from agent.analysis.series.series import TooLittleHistory, series_of
from agent.analysis.series.unusual import Point, latest
from agent.calendar.periods import NamedPeriod
from agent.core.answer import Answer, Measure
from agent.core.errors import BadQuery, QueryTimeout, Refused
from agent.core.evidence import Evidence
from agent.core.schedules import Per, Reading, Watch, Watched
from agent.core.table import Heading
from agent.flows.audience import may_be_shown
from agent.flows.context import RunContext
from agent.flows.reports import Passage, report_of
from agent.flows.watching.running import evidence_for
from agent.flows.why import why
from agent.metrics.drafting import sliced
from agent.metrics.figure import Figure, aggregates_in
from agent.metrics.request import Slice
from agent.metrics.slicing import LONGEST_HISTORY
from agent.metrics.totals import adds_up, with_zeros
from agent.metrics.written import read_period
from agent.text.formats import is_number, show

_HISTORY: dict[Per, int] = {"day": 800, "week": 160, "month": 60, "quarter": 24}
"""How many periods show what is usual."""
_WORTH_EXPLAINING = 0.1
"""In a digest, a change of this share gets its drivers even if it is not unusual."""


@dataclass(frozen=True)
class _Look:
    """At one figure."""

    label: str
    figure: Figure
    now: Evidence
    before: Evidence
    history: Evidence | None = None
    point: Point | None = None
    """None if there is too little history, or it was not asked for."""

    @property
    def values(self) -> tuple[float | None, float | None]:
        """Now and before. No rows add up to nothing, but of a balance or a rate they say nothing."""
        now, before = _number(self.now), _number(self.before)
        return (now or 0.0, before or 0.0) if adds_up(self.figure) else (now, before)

    @property
    def change(self) -> float | None:
        """As a share of the size that it had."""
        now, before = self.values
        return (now - before) / abs(before) if before and now is not None else None

    @property
    def is_late(self) -> bool:
        return self.now.late

    @property
    def is_unusual(self) -> bool:
        return bool(self.point and self.point.is_unusual)


def figures_answer(ctx: RunContext, watch: Watch, last_state: str | None) -> Answer:
    """The state lists what has been told of the period, so that each thing is told once."""
    calendar = ctx.calendar
    period = read_period("yesterday" if watch.per == "day" else f"last {watch.per}", calendar)
    before = calendar.year_ago(period) if watch.year_ago else calendar.before(period)
    assert before is not None
    looks = [_look(ctx, watch, each, period, before) for each in watch.figures]
    if watch.kind == "unusual" and not any(each.point or each.is_late for each in looks):
        raise Refused(f"There is too little history, by {watch.per}, to tell what is unusual.")
    found = {
        f"{period.dates.start}:{at}:{'late' if each.is_late else 'told'}": each
        for at, each in enumerate(looks)
        if each.is_late or _meets(watch, each)
    }
    # A source that stays late is told of once, and not for each period.
    told = (last_state or "").split()
    still_late = {mark.partition(":")[2] for mark in told if mark.endswith(":late")}
    news = [each for mark, each in found.items() if mark not in told and mark.partition(":")[2] not in still_late]
    shown = looks if watch.kind == "digest" or last_state is None else news
    results: dict[str, Evidence] = {}
    passages = [Passage("", f"{calendar.name(period.dates)}, against {calendar.name(before.dates)}.")]
    for look in shown:
        passages += _passages(ctx, watch, look, Periods(period, before), results)
    is_news = any(not each.is_late for each in news) if last_state is None else bool(news)
    # A figure that wavers while its rows come in is not told of again.
    marks = [*found, *(mark for mark in told if mark.startswith(f"{period.dates.start}:") and mark.endswith(":told"))]
    reading = Reading(state=" ".join(dict.fromkeys(marks)) or "-", is_news=is_news)
    return report_of(passages, results).model_copy(update={"reading": reading})


def _look(ctx: RunContext, watch: Watch, watched: Watched, period: NamedPeriod, before: NamedPeriod) -> _Look:
    figure = ctx.resources.metrics.figure(watched.figure, ctx.rights, watched.time, watched.database)
    figure = with_zeros(figure)
    if not figure.is_metric:
        figure = replace(figure, format=watched.format)
    now, then = (_run(ctx, figure, Slice(during=each)) for each in (period, before))
    look = _Look(watched.label, figure, now, then)
    if watch.kind == "change" or look.is_late:
        return look
    steps = min(_HISTORY[watch.per], LONGEST_HISTORY) if figure.is_stepwise else _HISTORY[watch.per]
    span = read_period(f"last {steps} complete {watch.per}s", ctx.calendar)
    with suppress(TooLittleHistory, BadQuery):
        history = _run(ctx, figure, Slice(grain=watch.per, during=span))
        rows = [row for row in history.table.rows if str(row[0])[:10] != period.dates.start.isoformat()]
        if (value := look.values[0]) is not None and not history.table.truncated:
            series = series_of([*rows, (period.dates.start, value)], measure_of(figure), ctx.calendar)
            if series.starts[-1] == period.dates.start:
                return replace(look, history=replace(history, warnings=()), point=latest(series))
    return look


def measure_of(figure: Figure) -> Measure:
    if figure.over_time != "within":
        return "balance"
    is_total = not figure.whole and all(each.find(exp.Sum, exp.Count) for each in aggregates_in(figure.value()))
    return "flow" if is_total and len(aggregates_in(figure.value())) == 1 else "rate"


def _run(ctx: RunContext, figure: Figure, wanted: Slice) -> Evidence:
    return evidence_for(ctx, sliced([figure], wanted, ctx.calendar))


def _meets(watch: Watch, look: _Look) -> bool:
    now, before = look.values
    if watch.kind != "change":
        before = look.point.expected if look.point and look.is_unusual else None
    if now is None or before is None:
        return False
    direction = "changes" if watch.kind == "digest" else watch.direction
    is_its_way = {"falls": now < before, "rises": now > before, "changes": now != before}[direction]
    if watch.kind != "change":
        return is_its_way
    return is_its_way and (look.change is None or round(abs(look.change) * 100, 6) >= watch.percent)


def _passages(
    ctx: RunContext, watch: Watch, look: _Look, periods: Periods, results: dict[str, Evidence]
) -> Iterator[Passage]:
    def kept(*evidence: Evidence | None) -> tuple[str, ...]:
        names = {f"r{len(results) + at}": each for at, each in enumerate(filter(None, evidence))}
        results.update(names)
        return tuple(names)

    yield Passage("point", " ".join(_sentences(look)), results=kept(look.now, look.before, look.history))
    is_large = watch.kind == "digest" and abs(look.change or 0) >= _WORTH_EXPLAINING
    if look.is_late or not (is_large or _meets(watch, look)):
        return
    with suppress(BadQuery, Refused, QueryTimeout):
        told = why(ctx, look.figure, periods)
        drafts = [each.draft for each in told.evidence]
        # What the channel may read goes there without a reason that it may not.
        if told.reason and (all(may_be_shown(ctx, each) for each in drafts) or not may_be_shown(ctx, look.now.draft)):
            ctx.seen += drafts
            yield Passage("reason", told.reason, results=kept(*told.evidence[:2]))


def _sentences(look: _Look) -> Iterator[str]:
    label, heading = look.label[:1].upper() + look.label[1:], look.now.table.headings[-1]
    now, before = (_shown(each, heading) for each in look.values)
    if look.is_late:
        yield f"{label}: a source is late, so I have not compared it. It is {now} so far."
        return
    change = look.change
    if look.values[0] is None:
        yield (
            f"{label} has no value for that period" + f", and was {before} before" * (look.values[1] is not None) + "."
        )
    elif now == before:
        yield f"{label} stayed at {now}."
    elif change is None or heading.format in ("percent", "fraction") or _is_negative(look.now, look.before):
        yield f"{label} went from {before} to {now}."
    else:
        size = f"{abs(change):.{0 if abs(change) >= 0.1 else 1}%}"
        yield f"{label} {'rose' if change > 0 else 'fell'} {size}, from {before} to {now}."
    if (point := look.point) and point.is_unusual:
        low, high = (_shown(float(f"{each:.3g}"), heading) for each in (point.low, point.high))
        yield f"That is unusual: {low} to {high} was to be expected."


def _is_negative(*results: Evidence) -> bool:
    """Of a loss that is stored with its sign, "fell" would be read the wrong way round."""
    return any((_number(each) or 0) < 0 for each in results)


def _number(evidence: Evidence) -> float | None:
    cell = evidence.table.rows[0][-1] if evidence.table.rows else None
    return float(cell) if is_number(cell) else None


def _shown(number: float | None, heading: Heading) -> str:
    return "none" if number is None else show(int(number) if number.is_integer() else number, heading)
