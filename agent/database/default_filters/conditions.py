"""The SQL for the rows of a table that its filters keep."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache

from sqlglot import exp

from agent.database.database import Database
from agent.database.default_filters.definitions import DefaultFilter
from agent.database.default_filters.reach import Route
from agent.database.guard.guard import Guard
from agent.database.guard.lookup import span
from agent.database.paths import JoinPath
from agent.database.repeats import ENFORCES_KEYS, has_repeats, is_stated_key
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import ForeignKey, TableId
from agent.sql.splice import splice

_HAS_IS_TRUE = ("sqlite", "postgres", "mysql", "duckdb", "bigquery", "databricks")
_BY_IN = {"sqlite": "({}) IS NOT TRUE", "clickhouse": "NOT coalesce({}, false)"}
"""Where IN takes the place of EXISTS, and how it is negated. SQLite runs EXISTS for each row, and older ClickHouse
not at all. Others plan NOT EXISTS as one join, and IN less well."""


class Conditions:
    def __init__(self, database: Database, taken: Collection[str] = (), rights: Rights = UNRESTRICTED) -> None:
        """`taken` are the names of the query's CTEs, in lower case: a table of such a name is written in full."""
        self._database, self._taken, self._quote = database, taken, database.quote
        self._rights = rights

    def keeping(self, routes: Sequence[Route]) -> str:
        """To follow `FROM table WHERE`. A row goes only if it leads to one that fails: a NULL or dangling key stays.

        A row that leads to one which the role hides goes too, since nothing tells whether that one would fail.
        """
        by_path: dict[JoinPath, list[str]] = defaultdict(list)
        for route in routes:
            by_path[route.path].append(self._condition(route.filter))
        tests = []
        for path, conditions in by_path.items():
            keeps = " AND ".join(dict.fromkeys(conditions))
            tests.append(self._leads_to_none_failing(path, keeps) if path.keys else keeps)
        hops = dict.fromkeys(
            JoinPath(path.start, path.keys[:length]) for path in by_path for length in range(1, len(path.keys) + 1)
        )
        tests += (self._leads_to_none_hidden(hop) for hop in hops if self._database.narrows(hop.end, self._rights))
        return " AND ".join(tests)

    def table(self, table: TableId) -> str:
        return self._database.guard.catalog.sql(table, in_full=table.name.casefold() in self._taken)

    def _leads_to_none_failing(self, path: JoinPath, keeps: str) -> str:
        last, dialect = path.keys[-1], self._database.dialect
        flag, rows = f"CASE WHEN {keeps} THEN 1 ELSE 0 END", self.table(last.target)
        test = f"({keeps}) IS NOT TRUE" if dialect in _HAS_IS_TRUE else f"{flag} = 0"
        if _repeats(self._database, self._database.guard, last.target, last.target_columns):
            # With a row for each version, as in a slowly changing dimension, one that stays is enough.
            columns = ", ".join(map(self._quote, last.target_columns))
            rows, test = f"(SELECT {columns}, MAX({flag}) AS stays FROM {rows} GROUP BY {columns})", "stays = 0"
        return self._unless(self._along(path, len(path.keys), rows, test))

    def _leads_to_none_hidden(self, path: JoinPath) -> str:
        *before, last = path.keys
        child = self._quote(_names(path)[-2])
        filled = " AND ".join(f"{child}.{self._quote(name)} IS NOT NULL" for name in last.columns)
        is_seen = self._along(path, len(path.keys), self.table(last.target), "1 = 1", first=len(before))
        is_hidden = f"({filled} AND {self._unless(is_seen)})"
        return self._unless(self._along(path, len(before), self.table(path.tables[-2]), is_hidden))

    def _along(self, path: JoinPath, hops: int, rows: str, test: str, first: int = 0) -> str:
        """Whether the keys from `first` up to `hops` lead to one of `rows` that passes the test."""
        names = _names(path)
        for at in reversed(range(first, hops)):
            key = path.keys[at]
            rows = rows if at == hops - 1 else self.table(key.target)
            needs_name = rows.startswith("(") or names[at + 1] != key.target.name
            source = f"{rows} {self._quote(names[at + 1])}" if needs_name else rows
            test = self._points_into(key, names[at], names[at + 1], source, test)
        return test

    def _unless(self, test: str) -> str:
        return _BY_IN.get(self._database.dialect, "NOT {}").format(test)

    def _points_into(self, key: ForeignKey, child: str, parent: str, source: str, test: str) -> str:
        ours = [f"{self._quote(child)}.{self._quote(name)}" for name in key.columns]
        theirs = [f"{self._quote(parent)}.{self._quote(name)}" for name in key.target_columns]
        if self._database.dialect in _BY_IN:
            own = f"({', '.join(ours)})" if ours[1:] else ours[0]
            return f"{own} IN (SELECT {', '.join(theirs)} FROM {source} WHERE {test})"
        joins = " AND ".join(map("{} = {}".format, theirs, ours))
        return f"EXISTS (SELECT 1 FROM {source} WHERE {joins} AND {test})"

    def _condition(self, one: DefaultFilter) -> str:
        query = one.query
        assert query is not None
        start = len(query.sql) - len(one.condition)
        read = ((node, query.table(node)) for node in query.tree.args["where"].find_all(exp.Table))
        edits = (span(*node.parts, text=self.table(table)) for node, table in read if table)
        return splice(query.sql, edits)[start:]


@lru_cache(maxsize=1024)
def _repeats(database: Database, guard: Guard, table: TableId, columns: tuple[str, ...]) -> bool:
    """Whether several rows may share a key. Warehouses enforce none, so the table is asked, once."""
    is_stated = is_stated_key(guard.catalog.tables[table], columns)
    if is_stated and database.dialect in ENFORCES_KEYS:
        return False
    return has_repeats(database, table, columns) is not False


def _names(path: JoinPath) -> list[str]:
    """Each subquery refers only to the one around it, so only neighbours need different names."""
    names = [table.name for table in path.tables]
    for at, name in enumerate(names[1:], 1):
        if name.casefold() == names[at - 1].casefold():
            names[at] = f"{name}_{at}"
    return names
