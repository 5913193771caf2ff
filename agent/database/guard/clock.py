"""Puts a query on the asker's clock, so that its days, in filters and in groups, are theirs.

The session's time zone does that for timestamps that are stored with one. Others are converted where they are read.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.calendar.offsets import offsets
from agent.core.table import Cell
from agent.database.guard.scope import Binding
from agent.database.guard.syntax import Parsed
from agent.database.schema import Column, ColumnId, Table
from agent.sql.dates import day_of
from agent.sql.nodes import conjuncts
from agent.sql.splice import Edit, replacing

_ZONED = re.compile(r"(?i)with (?:local )?time zone|timestamp_?l?tz|datetimeoffset")
_TIMESTAMP_IS_ZONED = ("mysql", "bigquery", "databricks")
_BY_NAME = "(({column} AT TIME ZONE '{source}') AT TIME ZONE '{target}')"
_CONVERSIONS = {
    "postgres": _BY_NAME,
    "duckdb": _BY_NAME,
    "mysql": "({column} + INTERVAL ({minutes}) MINUTE)",
    "sqlite": "CASE WHEN length({column}) > 10 THEN datetime({column}, ({minutes}) || ' minutes') ELSE {column} END",
    "tsql": "DATEADD(minute, {minutes}, {column})",
    "oracle": "CAST(FROM_TZ(CAST({column} AS TIMESTAMP), '{source}') AT TIME ZONE '{target}' AS TIMESTAMP)",
    "bigquery": "DATETIME(TIMESTAMP({column}, '{source}'), '{target}')",
    "trino": "CAST(at_timezone(with_timezone({column}, '{source}'), '{target}') AS timestamp(6))",
    **dict.fromkeys(("snowflake", "redshift", "databricks"), "CONVERT_TIMEZONE('{source}', '{target}', {column})"),
}
_IN_THEIR_OWN_ZONE = {
    "oracle": "({column} AT TIME ZONE '{target}')",
    "snowflake": "CONVERT_TIMEZONE('{target}', {column})",
    "trino": "at_timezone({column}, '{target}')",
    "clickhouse": "toTimeZone({column}, '{target}')",
}
"""Where a zoned value falls on the day of its own zone, whatever the session's is."""
_CONVERTS = re.compile(r"(?i)\bat time zone\b|\b(?:convert_tz|convert_timezone|timezone|from_tz)\s*\(|'localtime'")
_MAX_MYSQL_OFFSET = timedelta(hours=13)
_MARGIN = timedelta(days=3)
"""More than two zones can be apart, with the day that a bound may include."""


class Clock:
    """`asker` and `stored` name zones. Without the first nothing changes, and without the second no stored value."""

    def __init__(self, parsed: Parsed, binding: Binding, dialect: str, asker: str, stored: str) -> None:
        self._parsed, self._binding, self._dialect, self._asker, self._stored = parsed, binding, dialect, asker, stored
        fields = (*(field for _, field in binding.columns), *(field for _, star in binding.stars for field in star))
        last = {wildcard.last.id for wildcard in binding.wildcards.values()}
        read = {
            one for field in fields for one in (field.origin, *(each for each in field.shows if each.table in last))
        }
        self._timestamps = {
            ColumnId(table.id, column.name): column
            for _, table in (binding.tables if asker else ())
            for column in table.columns
            if column.kind == "timestamp" and ColumnId(table.id, column.name) in read
        }
        self._now = datetime.now(ZoneInfo(asker or "UTC")).utcoffset() or timedelta()

    @property
    def session_zone(self) -> str:
        """Empty leaves the server's, which timestamps of no known zone are best compared with `now()` in."""
        timestamps = self._timestamps.values()
        if not self._asker or (timestamps and not self._stored and not any(map(self._is_zoned, timestamps))):
            return ""
        # MySQL knows zones by name only where its tables of them were loaded.
        return (str(self._mysql_zone)[3:] or "+00:00") if self._dialect == "mysql" else self._asker

    def conversions(self, table: Table, quote: Callable[[str], str]) -> dict[str, str]:
        """By name, the SQL that stands in for a column. A query that converts between zones itself is left to do so."""
        own = (column for name, column in self._timestamps.items() if name.table == table.id)
        converted = (
            {} if _CONVERTS.search(self._parsed.sql) else {c.name: self._converted(c, quote(c.name)) for c in own}
        )
        return {name: sql for name, sql in converted.items() if sql}

    def limits(self, node: exp.Expr, name: str, quoted: str, parameters: Mapping[str, Cell]) -> Iterator[str]:
        """Conditions on the stored column that are wider than the query's own, so that its index is still used."""
        node = _standing_for(node)
        select, fields = node.parent_select, {id(column): field for column, field in self._binding.columns}
        joins = select.args.get("joins") or () if select else ()
        if select is None or node.alias_column_names or any(join.method not in ("", "NATURAL") for join in joins):
            return
        for condition in conjuncts(select.args.get("where")):
            field = fields.get(id(condition.this))
            if not (field and field.relation and field.relation.node is node and field.name == name):
                continue
            low = condition.expression if isinstance(condition, exp.GT | exp.GTE) else condition.args.get("low")
            high = condition.expression if isinstance(condition, exp.LT | exp.LTE) else condition.args.get("high")
            for bound, operator, margin in ((low, ">=", -_MARGIN), (high, "<", _MARGIN)):
                bound = bound.this if isinstance(bound, exp.Cast) else bound
                day = day_of(bound, None, parameters) if isinstance(bound, exp.Literal | exp.Placeholder) else None
                if day and 1 < day.year < 9999:
                    typed = "" if self._dialect in ("sqlite", "tsql") else "DATE "
                    yield f"{quoted} {operator} {typed}'{day + margin}'"

    def edits_of_now(self) -> Iterator[Edit]:
        """SQLite has no session zone, so its "now" must follow the columns that were converted."""
        if self._dialect != "sqlite" or not any(self.conversions(table, str) for _, table in self._binding.tables):
            return
        now = f"'now', '{self._now // timedelta(minutes=1)} minutes'"
        for literal in self._parsed.tree.find_all(exp.Literal):
            if literal.name.lower() == "now" and isinstance(literal.parent, exp.Func):
                yield from filter(None, [replacing(literal, f"datetime({now})")])
        functions = {TokenType.CURRENT_DATE: "date", TokenType.CURRENT_TIMESTAMP: "datetime"}
        for token in self._parsed.tokens:
            if token.token_type in functions:
                yield Edit(token.start, token.end + 1, f"{functions[token.token_type]}({now})")

    @property
    def _mysql_zone(self) -> timezone:
        return timezone(min(self._now, _MAX_MYSQL_OFFSET))

    def _is_zoned(self, column: Column) -> bool:
        is_timestamp = re.match(r"(?i)timestamp\b", column.type) and self._dialect in _TIMESTAMP_IS_ZONED
        return bool(is_timestamp or self._dialect == "clickhouse" or _ZONED.search(column.type))

    def _converted(self, column: Column, quoted: str) -> str:
        source: tzinfo
        if not self._is_zoned(column):
            if self._stored in ("", self._asker):
                return ""
            source = ZoneInfo(self._stored)
        elif self._dialect == "mysql":
            source = self._mysql_zone
        elif self._dialect == "tsql":
            source, quoted = ZoneInfo("UTC"), f"CAST(SWITCHOFFSET({quoted}, 0) AS datetime2)"
        else:
            return _IN_THEIR_OWN_ZONE.get(self._dialect, "").format(column=quoted, target=self._asker)
        *changes, (_, first) = offsets(source, ZoneInfo(self._asker))
        if not (changes or first or (self._is_zoned(column) and self._dialect == "tsql")):
            return ""
        # SQLite compares text, and some of it has a T between the date and the time.
        compared = f"datetime({quoted})" if self._dialect == "sqlite" else quoted
        cases = " ".join(f"WHEN {compared} >= '{since}' THEN {minutes}" for since, minutes in changes)
        minutes = f"CASE {cases} ELSE {first} END" if changes else first
        form = _CONVERSIONS.get(self._dialect, "")
        return form.format(column=quoted, source=self._stored, target=self._asker, minutes=minutes)


def _standing_for(table: exp.Expr) -> exp.Expr:
    """The subquery in FROM that only picks some of the table's rows, as a default filter's does. Else the table."""
    select = table.parent_select
    if not select or not isinstance(select.parent, exp.Subquery) or not select.parent.alias:
        return table
    clauses = {key for key, value in select.args.items() if value}
    picks = clauses == {"expressions", "from_", "where"} and [type(one) for one in select.expressions] == [exp.Star]
    return select.parent if picks and not any(map(_bounds_a_range, conjuncts(select.args["where"]))) else table


def _bounds_a_range(condition: exp.Expr) -> bool:
    return isinstance(condition, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between)
