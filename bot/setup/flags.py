"""The default filters that a schema's flags suggest, and the views that such filters cannot reach into."""

from collections.abc import Iterator
from contextlib import suppress

from sqlglot import exp

from agent.config.databases import DefaultFilterSettings
from agent.core.errors import BadQuery, QueryTimeout, Refused, TooCostly
from agent.core.graphs import breadth_first
from agent.database.database import Database
from agent.database.default_filters.reach import reach_of
from agent.database.lineage.graph import Graph
from agent.database.rights import UNRESTRICTED
from agent.database.schema import Column, Table, TableId
from agent.text.inflection import singular
from agent.text.lists import listed
from agent.text.words import words

_MARKS = ("test", "deleted", "demo", "sandbox", "dummy", "fake")
_FLAG_WORDS = {"is", "flag", "flg", "ind", "fivetran"}
_BESIDE_THE_MARK = {"soft", "data", "record", "row"}
_TIME_WORDS = {"at", "on", "date", "time", "ts", "timestamp", "utc"}
_PROBE_SECONDS = 5


def proposed_filters(database: Database) -> dict[TableId, tuple[DefaultFilterSettings, ...]]:
    """A time of deletion is not followed along joins: what a deleted user bought or looked after still counts."""
    tables = database.schema(UNRESTRICTED).tables
    targets = {key.target for table in tables for key in table.foreign_keys if key.target != table.id}
    found = {}
    for table in (one for one in tables if not one.deprecated):
        flags = [_unmarked(database, column) for column in table.columns if _is_flag(table, column)]
        times = [f"{database.quote(column.name)} IS NULL" for column in table.columns if _is_deletion(table, column)]
        groups = ((flags, True), (times, False)) if table.id in targets else ((flags + times, True),)
        kept = (([one for one in group if _keeps_most(database, table, one)], follow) for group, follow in groups)
        if filters := [DefaultFilterSettings(keep=" AND ".join(each), follow=follow) for each, follow in kept if each]:
            found[table.id] = tuple(filters)
    return found


def unfiltered_views(database: Database) -> Iterator[tuple[TableId, str]]:
    """Those that add up rows which the database's filters leave out, each with what to do instead."""
    graph, tables = Graph(database.name, database.guard.catalog, database.dbt), database.schema(UNRESTRICTED).by_id
    for table in tables.values():
        beyond = reach_of(database, table.id).beyond if table.is_view and not table.deprecated else ()
        if not beyond or not (view := database.guard.views.trace(table.id)):
            continue
        # SQL on the way that tests the flag may leave those rows out in its own words.
        above = (query for one in breadth_first(table.id, graph.parents) for query in graph.queries(one)[:1])
        tests = (test for query in above for test in query.find_all(exp.Where, exp.Join, exp.Case, exp.AggFunc))
        tested = {column.name.casefold() for test in tests for column in test.find_all(exp.Column)}
        if missed := [one.name for one in beyond if tested.isdisjoint(map(str.casefold, one.columns))]:
            instead = [one.label for one in view.tables if one in tables and not reach_of(database, one).beyond]
            yield table.id, f"It may count {listed(missed)}." + (f" Use {listed(instead)}." if instead else "")


def _rest(table: Table, column: Column) -> set[str]:
    """The words of its name that tell it from its table's other columns."""
    own = {singular(word) for word in words(table.id.name)} - {*_MARKS}
    return set(words(column.name)) - _FLAG_WORDS - _BESIDE_THE_MARK - own


def _is_deletion(table: Table, column: Column) -> bool:
    """Such as deleted_at. Text and numbers must call themselves a time, since `deleted` may be a flag."""
    rest = _rest(table, column)
    is_time = column.kind in ("date", "timestamp") or (column.kind in ("text", "integer") and bool(rest & _TIME_WORDS))
    return is_time and column.nullable and rest - _TIME_WORDS == {"deleted"}


def _is_flag(table: Table, column: Column) -> bool:
    """Such as is_test, deleted and is_test_account. A number must call itself a flag, since `test` may be a key."""
    name, rest = words(column.name), _rest(table, column)
    is_called_one = not _FLAG_WORDS.isdisjoint(name) or name == ["deleted"]
    is_typed_so = column.kind == "boolean" or (column.kind in ("integer", "decimal") and is_called_one)
    return is_typed_so and len(rest) == 1 and rest <= {*_MARKS}


def _unmarked(database: Database, column: Column) -> str:
    """A row whose flag is NULL stays."""
    name = database.quote(column.name)
    if column.kind == "boolean":
        return f"{name} IS NOT TRUE" if column.nullable else f"NOT {name}"
    return f"COALESCE({name}, 0) = 0" if column.nullable else f"{name} = 0"


def _keeps_most(database: Database, table: Table, condition: str) -> bool:
    """A flag that most rows have is what the table is about. One that is too slow to count is taken at its name."""
    sql = f"SELECT COUNT(*), COUNT(CASE WHEN {condition} THEN 1 END) FROM {database.table_sql(table.id)}"
    with suppress(BadQuery, Refused):
        with suppress(QueryTimeout, TooCostly):
            [(rows, kept)] = database.query(sql, UNRESTRICTED, seconds=_PROBE_SECONDS).rows
            return 2 * int(str(kept)) >= int(str(rows))
        return True
    return False
