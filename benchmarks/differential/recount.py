"""Checks a note against the database, with queries that share no code with the checks that wrote it.

Names are resolved by sqlglot's optimizer and not by the guard, and ties are found by RANK() and not by reading on.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import cache, lru_cache
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify

from benchmarks.differential.suites import Case, Rows

_COLUMNS = {
    "sqlite": "SELECT m.name, p.name FROM sqlite_master m, pragma_table_info(m.name) p",
    "": "SELECT table_name, column_name FROM information_schema.columns "
    "WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY ordinal_position",
}
_DAY = r"(\d+ \w+ \d{4})"


def recount(case: Case, sql: str, note: str) -> bool | None:
    """Whether a warning about the query that ran is true. None for a note that is no warning."""
    for pattern, check in _CHECKS:
        if found := re.search(pattern, note):
            return check(_parsed(case, sql), *found.groups())
    return None


class _Query:
    def __init__(self, case: Case, sql: str) -> None:
        self.case, self.sql = case, sql
        self._run = cache(case.run)
        self.columns: dict[str, dict[str, str]] = {}
        for table, column in case.run(_COLUMNS.get(case.dialect, _COLUMNS[""])):
            self.columns.setdefault(table.lower(), {})[column.lower()] = "text"
        written = sqlglot.parse_one(sql, case.dialect)
        names = {name for columns in self.columns.values() for name in columns}
        for column in list(written.find_all(exp.Column)) if case.dialect == "sqlite" else ():
            if column.this.args.get("quoted") and column.name.lower() not in names:
                column.replace(exp.Literal.string(column.name))  # SQLite takes it for text.
        schema: dict[str, Any] = {db: self.columns for table in written.find_all(exp.Table) if (db := table.db)}
        self.tree = qualify(
            written, schema=schema or dict(self.columns), dialect=case.dialect, validate_qualify_columns=False
        )

    def run(self, query: exp.Query) -> Rows:
        """No rows if it cannot stand by itself, as a part of a correlated subquery cannot."""
        if shared := self.tree.args.get("with_"):
            query.set("with_", shared.copy())
        with suppress(Exception):
            return self._run(query.sql(self.case.dialect))
        return []

    def tables(self, select: exp.Select) -> dict[str, exp.Expr]:
        clauses = filter(None, (select.args.get("from_"), *select.args.get("joins", ())))
        return {clause.this.alias_or_name: clause.this for clause in clauses}

    def rows(self, select: exp.Select, *items: str | exp.Expr) -> exp.Select:
        kept = {key: value for key, value in select.copy().args.items() if key in ("from_", "joins", "where")}
        return exp.Select(**kept).select(*items)


_parsed = lru_cache(maxsize=1)(_Query)


def _number(text: str) -> int:
    return int(text.replace(",", ""))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _tie(query: _Query, at_least: str | None, count: str) -> bool:
    def beyond(ranked: exp.Select, window: exp.Window, places: int) -> Rows:
        for clause in ("order", "limit", "offset", "with_"):
            ranked.set(clause, None)
        numbered = window.copy()
        numbered.set("this", exp.RowNumber())
        window.set("this", exp.Rank())
        inner = ranked.select(window.as_("rank_"), numbered.as_("row_")).subquery("ranked")
        return query.run(exp.select("COUNT(*)").from_(inner).where(f"rank_ <= {places} AND row_ > {places}"))

    found: Rows = []
    for select in query.tree.find_all(exp.Select):
        if select.args.get("limit") and select.args.get("order"):
            named = {item.alias: item.unalias() for item in select.selects}
            order, ranked = select.args["order"].copy(), select.copy()
            if select.args.get("distinct") or select.find(exp.Window):
                ranked.set("order", None)
                ranked.set("limit", None)
                ranked.set("with_", None)
                ranked = exp.select("*").from_(ranked.subquery("listed"))
                aliases = {value: name for name, value in named.items()}
                order = order.transform(lambda n, a=aliases: exp.column(a[n], quoted=True) if n in a else n)
            else:
                order = order.transform(
                    lambda n, a=named: (
                        a[n.name].copy() if isinstance(n, exp.Column) and not n.table and n.name in a else n
                    )
                )
            places = sum(int(select.args[key].expression.name) for key in ("limit", "offset") if select.args.get(key))
            found += beyond(ranked, exp.Window(order=order), places)
    for window in (one for one in query.tree.find_all(exp.Window) if isinstance(one.this, exp.RowNumber)):
        for bound in (one.expression for one in query.tree.find_all(exp.EQ, exp.LTE) if one.expression.is_int):
            found += beyond(window.parent_select.copy(), window.copy(), int(bound.name)) if window.parent_select else []
    for extreme in query.tree.find_all(exp.Max, exp.Min):
        if (select := extreme.parent_select) and not select.args.get("group"):
            labels = [item.unalias().copy() for item in select.selects if not item.find(exp.AggFunc)]
            best = extreme.this.eq(query.rows(select, extreme.copy()).subquery())
            found.append((len(set(query.run(query.rows(select, *labels).where(best)))) - 1,))
    return any(tied >= _number(count) if at_least else tied == _number(count) for (tied,) in found)


def _days(query: _Query, column: str) -> list[date]:
    for table in query.tree.find_all(exp.Table):
        for name in query.columns.get(table.name.lower(), ()):
            values = exp.select(name).distinct().from_(table.copy())
            if _letters(name) == _letters(column) and (rows := query.run(values)):
                return sorted({date.fromisoformat(str(day)[:10]) for (day,) in rows if day})
    return []


def _partial(query: _Query, period: str, end: str, column: str, day: str) -> bool:
    """The date is the column's first or last, rows come more often than monthly, and the period is asked for."""
    days, told = _days(query, column), datetime.strptime(day, "%d %B %Y").date()
    if (
        not days
        or told != days[-1 if end == "latest" else 0]
        or len({each.replace(day=1) for each in days}) == len(days)
    ):
        return False
    filters = " ".join(where.sql() for where in query.tree.find_all(exp.Where))
    return str(told.year) in period and str(told.year) in filters + str(query.case.run(query.sql))


def _nothing(query: _Query, period: str, column: str, first: str, last: str) -> bool:
    days = _days(query, column)
    told = [datetime.strptime(day, "%d %B %Y").date() for day in (first, last)]
    years = [int(year) for year in re.findall(r"\d{4}", period)]
    return bool(days) and told == [days[0], days[-1]] and (years[0] >= days[-1].year or years[-1] <= days[0].year)


def _average(query: _Query, kept: str, total: str) -> bool:
    return any(
        query.run(query.rows(call.parent_select, exp.Count(this=call.this.copy()), "COUNT(*)"))
        == [(_number(kept), _number(total))]
        for call in query.tree.find_all(exp.Avg)
        if call.parent_select
    )


def _few_rows(query: _Query, count: str) -> bool:
    selects = ((call, call.parent_select) for call in query.tree.find_all(exp.Avg) if call.parent_select)
    for call, select in selects:
        counted = query.rows(select, exp.Count(this=call.this.copy()))
        counted.set("group", (group := select.args.get("group")) and group.copy())
        if (int(count),) in query.run(counted):
            return True
    return False


def _losses(query: _Query) -> Iterator[tuple[exp.Select, int, int]]:
    """For each join or exclusion, how many rows come up to it, and how many fail it for want of a value."""
    for select in query.tree.find_all(exp.Select):
        if select.find_ancestor(exp.Union) or any(one.recursive for one in query.tree.find_all(exp.With)):
            continue  # Another branch may hold the rest, and a walk ends at an empty pointer.
        tables = query.tables(select)
        clauses = [select.args.get("where") and select.args["where"].this]
        clauses += [join.args.get("on") for join in select.args.get("joins", ()) if not join.side]
        tests = [
            one
            for clause in clauses
            if clause
            for one in (clause.flatten() if isinstance(clause, exp.And) else [clause])
        ]
        for test in tests:
            sides = [test.this, test.expression] if isinstance(test, exp.EQ) else []
            joined = all(isinstance(side, exp.Column) for side in sides)
            for pointer, target in (sides, sides[::-1]) if sides and joined else [(test.find(exp.Column), None)]:
                if pointer is None or (target is None and not isinstance(test, exp.NEQ | exp.Not)):
                    continue
                others = [
                    (one, {c.table for c in one.find_all(exp.Column)} & set(tables)) for one in tests if one is not test
                ]
                reached = {pointer.table}
                for _ in tables:
                    reached = reached.union(
                        *(used for _, used in others if used & reached and not (target and target.table in used))
                    )
                if not reached <= set(tables) or (target and target.table not in tables):
                    continue
                yield from _counted(query, select, reached, others, pointer, test if target else None)


def _counted(
    query: _Query,
    select: exp.Select,
    reached: set[str],
    others: list[tuple[exp.Expr, set[str]]],
    pointer: exp.Expr,
    join: exp.Expr | None,
) -> Iterator[tuple[exp.Select, int, int]]:
    """With and without each table that hangs on a single join, since that may only look something up."""
    tables = query.tables(select)
    for name in reached - {pointer.text("table")}:
        if [len(used) for _, used in others if name in used and used <= reached] == [2]:
            yield from _counted(query, select, reached - {name}, others, pointer, join)
    first, *rest = (tables[name].copy() for name in reached)
    rows = exp.Select(joins=[exp.Join(this=one) for one in rest]).from_(first)
    rows = rows.where(*(one.copy() for one, used in others if used <= reached))
    fails: exp.Expr = pointer.is_(exp.Null())
    for target in {one.table for one in join.find_all(exp.Column)} - reached if join else ():
        assert join is not None
        fails = exp.Exists(this=exp.select("1").from_(tables[target].copy()).where(join.copy())).not_()
    counts = [*query.run(rows.select("COUNT(*)")), *query.run(rows.select("COUNT(*)").where(fails))]
    sizes = [query.run(exp.select("COUNT(*)").from_(tables[name].copy())) for name in reached]
    # More rows than any one table has are combinations, and no count of things.
    if len(counts) == 2 and [counts[0]] <= max(sizes):
        yield select, counts[0][0], counts[1][0]


def _left_out(query: _Query, lost: str, total: str) -> bool:
    return any(found == [_number(total), _number(lost)] for _, *found in _losses(query))


def _covers(query: _Query, kept: str, total: str) -> bool:
    """As many as it says must also come through all of the joins."""
    for select, before, lost in _losses(query):
        if (before, before - lost) == (_number(total), _number(kept)):
            counts = (exp.Count(this=exp.Distinct(expressions=[_row_id(query, name)])) for name in query.tables(select))
            if any(
                query.run(query.rows(select, count)) == [(before - lost,)]
                for count in (exp.Count(this=exp.Star()), *counts)
            ):
                return True
    return False


def _row_id(query: _Query, table: str) -> exp.Column:
    return exp.column("ctid" if query.case.dialect == "postgres" else "rowid", exp.to_identifier(table, quoted=True))


def _repeated(query: _Query) -> bool:
    """Some row of a table that is added up or counted comes more than once in a group."""
    for call in query.tree.find_all(exp.Sum, exp.Avg, exp.Count):
        select = call.parent_select
        for table in {one.table for one in call.find_all(exp.Column)} or query.tables(select) if select else ():
            assert select is not None
            group = select.args.get("group")
            keys = [one.copy() for one in group.find_all(exp.Column)] if group else []
            row = _row_id(query, table)
            if query.run(query.rows(select, "1").group_by(row, *keys).having(exp.Count(this=row.copy()) > 1).limit(1)):
                return True
    return False


def _absent(query: _Query, value: str) -> bool:
    """No row has the value in a column that the query compares with it."""
    for literal in (one for one in query.tree.find_all(exp.Literal) if one.name.strip("%") == value):
        test, select = literal.find_ancestor(exp.Predicate), literal.parent_select
        if test and select and (column := test.find(exp.Column)) and column.table in query.tables(select):
            same = test.copy() if isinstance(test, exp.Like) else test.this.eq(literal.copy())
            if query.run(exp.select("COUNT(*)").from_(query.tables(select)[column.table].copy()).where(same)) == [(0,)]:
                return True
    return False


def _unconfirmed(query: _Query) -> bool:
    """A warning for which there is no recount does not pass for true."""
    return False


_CHECKS: list[tuple[str, Callable[..., bool]]] = [
    (r"(?i)(at least )?([\d,]+) more rows? ties? (?:with|for)", _tie),
    (r"rests on only (\d+)", _few_rows),
    (rf"covers only part of (.+): the (earliest|latest) (.+) is {_DAY}", _partial),
    (rf"has nothing for (.+): its (.+) runs from {_DAY} to {_DAY}", _nothing),
    (r"The average covers ([\d,]+) of ([\d,]+)", _average),
    (r"This covers ([\d,]+) of ([\d,]+)", _covers),
    (r"^([\d,]+) of ([\d,]+) .* left out", _left_out),
    (r"no such name as “(.+?)”", _absent),
    (r"The one matching", lambda query: _left_out(query, "1", "1")),
    (r"counted once for every|counted more than once|counted repeatedly", _repeated),
    (r"may be wrong|may be too high|added up as one|drops its remainder|The range ends", _unconfirmed),
]
