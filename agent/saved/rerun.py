"""Running a stored query on a later day, with its relative dates moved along."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple, TypeAlias

from sqlglot import exp

from agent.calendar.periods import Period, is_relative, names_a_date, period_in
from agent.core.answer import Draft
from agent.database.databases import Databases
from agent.saved.arguments import Asking
from agent.sql.splice import replacing, splice

_Bound: TypeAlias = Literal["start", "last", "end"]
_DAY_LENGTH = len("2024-01-01")


class _Shift(NamedTuple):
    """What words such as "last week" meant when the query was written, and what they mean today."""

    then: Period
    now: Period


def as_of_today(draft: Draft, asking: Asking, databases: Databases) -> Draft:
    if draft.today is None or draft.today == asking.today:
        return draft
    conventions = asking.conventions
    shifts = {
        blank: _Shift(then, now)
        for blank, typed in draft.blanks.items()
        if is_relative(typed)
        and (then := period_in(typed, draft.today, conventions))
        and (now := period_in(typed, asking.today, conventions))
    }
    moved = {"today": asking.today}
    for blank, (_, now) in shifts.items():
        moved |= {f"{blank}_start": now.start, f"{blank}_end": now.end, blank: now.start}
    parameters = {
        name: moved.get(name, value) if isinstance(value, date) else value for name, value in draft.parameters.items()
    }
    # The literals of a saved query are an analyst's, and mean what they say.
    sql = draft.sql if draft.verified else _with_moved_literals(draft, asking, databases, list(shifts.values()))
    # A model's account of the dates is true only for the day on which it was written.
    dated = {name: "" for name in ("says", "measures") if sql != draft.sql and names_a_date(getattr(draft, name))}
    return draft.model_copy(update={"sql": sql, "parameters": parameters, "today": asking.today, **dated})


def _with_moved_literals(draft: Draft, asking: Asking, databases: Databases, shifts: Sequence[_Shift]) -> str:
    query = databases.check(draft.sql, asking.rights, draft.parameters, draft.database)
    literals = [each for each in query.tree.find_all(exp.Literal) if each.is_string and "start" in each.meta]
    edits = []
    for literal in literals:
        day, time = literal.name[:_DAY_LENGTH], literal.name[_DAY_LENGTH:]
        bound = _bound_of(literal)
        new = _moved(literal, bound, shifts, literals) if bound else None
        new = new or (asking.today if day == str(draft.today) else None)
        new = new or _moved(literal, "start", shifts, literals) or _moved(literal, "end", shifts, literals)
        if new and (edit := replacing(literal, exp.Literal.string(f"{new}{time}").sql(query.dialect))):
            edits.append(edit)
    return splice(query.sql, edits)


def _bound_of(literal: exp.Literal) -> _Bound | None:
    """Which end of a period the literal is. On a Monday, last week's end is also today and this week's start."""
    node: exp.Expr = literal
    while node.parent and not isinstance(node.parent, exp.Predicate):
        node = node.parent
        if len(list(node.find_all(exp.Literal))) > 1 or node.find(exp.Column):
            return None  # Something is worked out from it.
    if isinstance(node.parent, exp.Between):
        return "start" if node.arg_key == "low" else "last"
    on_the_right: dict[type, _Bound] = {exp.GTE: "start", exp.EQ: "start", exp.LT: "end", exp.LTE: "last"}
    on_the_left: dict[type, _Bound] = {exp.LTE: "start", exp.EQ: "start", exp.GT: "end", exp.GTE: "last"}
    return (on_the_left if node.arg_key == "this" else on_the_right).get(type(node.parent))


def _moved(
    literal: exp.Literal, bound: _Bound, shifts: Sequence[_Shift], literals: Sequence[exp.Literal]
) -> date | None:
    """Where two periods share the bound, it belongs to the one whose other end stands nearest in the text."""

    def distance(shift: _Shift) -> float:
        ends = (_day(shift.then, "end"), _day(shift.then, "last")) if bound == "start" else (shift.then.start,)
        partners = (
            other for other in literals if other is not literal and other.name.startswith(tuple(map(str, ends)))
        )
        return min((abs(other.meta["start"] - literal.meta["start"]) for other in partners), default=float("inf"))

    fitting = [shift for shift in shifts if literal.name.startswith(str(_day(shift.then, bound)))]
    return _day(min(fitting, key=distance).now, bound) if fitting else None


def _day(period: Period, bound: _Bound) -> date:
    return {"start": period.start, "last": period.end - timedelta(days=1), "end": period.end}[bound]
