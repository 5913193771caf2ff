"""What every check is handed: the query, its schema, and a careful way to ask the database."""

import logging
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from sqlglot import exp

from agent.core.caching import cached_property
from agent.core.errors import AskrowError
from agent.core.table import Row
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.default_filters.applying import Filtered, with_default_filters
from agent.database.schema import Column, ColumnId
from agent.lint.blocks import Blocks
from agent.sql.scopes import reference
from agent.sql.spans import Spans

logger = logging.getLogger(__name__)

_PROBE_SECONDS = 2.0
_LINT_SECONDS = 5.0
_SAMPLE = 20
_AS_WRITTEN = "as_written"

Finding = TypeVar("Finding")


def unless_broken(work: Callable[[], Finding], otherwise: Finding) -> Finding:
    """A check only adds to an answer, so one that breaks on an unusual query must not cost the answer."""
    try:
        return work()
    except Exception as error:
        # The error's text may quote the query, and so personal values.
        logger.warning("Part of a query's review was skipped after a %s", type(error).__name__)
        return otherwise


class Linter:
    def __init__(self, query: CheckedQuery, database: Database, filters: Filtered | None = None) -> None:
        """With `filters`, extra queries read the same rows as the query did."""
        self.query, self.database, self._filters = query, database, filters
        self._deadline = time.monotonic() + _LINT_SECONDS
        query.once("text", lambda: unless_broken(self._remember_text, None))

    def _remember_text(self) -> None:
        """Extra queries are generated from parts of the tree, and sqlglot writes some calls with another meaning."""
        for node in self.query.find_all(exp.Func, exp.Interval):
            # A subquery or the name of a result column may mean nothing where the part is put.
            movable = all(reference(column).relation for column in node.find_all(exp.Column))
            if movable and not node.find(exp.Query, exp.AggFunc):
                if isinstance(node, exp.Interval):
                    span = self.spans.of(node) if "." in node.name else None
                else:
                    span = self.spans.call(node)
                node.meta[_AS_WRITTEN] = span and self.spans.text(span)

    @cached_property
    def blocks(self) -> Blocks:
        query = self.query
        return query.once("blocks", lambda: Blocks(query, self.database.schema(query.rights).by_id))

    @cached_property
    def spans(self) -> Spans:
        return Spans(self.query.sql, self.query.dialect, self.query.tokens)

    def stored(self, node: exp.Expr) -> Column | None:
        """The stored column that a node is."""
        source = self.query.source(node) if isinstance(node, exp.Column) else None
        table = source and self.blocks.tables.get(source.table)
        return table.column(source.name) if source and table else None

    def findings(self, check: Callable[["Linter"], Iterable[Finding]]) -> list[Finding]:
        nothing: list[Finding] = []
        return unless_broken(lambda: list(dict.fromkeys(check(self))), nothing)

    def probe(self, probe: exp.Query, within: exp.Expr | None = None) -> tuple[Row, ...] | None:
        """The rows of an extra query, under the asker's rights. None if it failed or was slow.

        It may name the common table expressions that are in reach of `within`.
        """
        seconds = min(_PROBE_SECONDS, self._deadline - time.monotonic())
        if seconds <= 0:
            return None
        node = within
        clauses: list[exp.With] = []
        while node is not None:
            clauses[:0] = filter(None, [node.args.get("with_")])
            node = node.parent
        if clauses:
            tables = [table.copy() for clause in clauses for table in clause.expressions]
            probe.set("with_", exp.With(expressions=tables, recursive=any(clause.recursive for clause in clauses)))
        used = {placeholder.name for placeholder in probe.find_all(exp.Placeholder)}
        parameters = {name: value for name, value in self.query.parameters.items() if name in used}
        spelled = probe.transform(_as_written)
        try:
            sql = spelled.sql(self.query.dialect, copy=False)
            if self._filters and self._filters.left_out:
                checked = self.database.check(sql, self.query.rights, parameters)
                sql = with_default_filters(checked, self.database, self._filters.lifted).query.sql
            return self.database.query(sql, self.query.rights, parameters=parameters, seconds=seconds).rows
        except AskrowError as error:
            logger.debug("An extra query ended in a %s", type(error).__name__)
            return None

    def counts(self, probe: exp.Select, within: exp.Expr | None = None) -> list[int] | None:
        """The one row of an extra query that only counts."""
        rows = self.probe(probe, within)
        return [int(str(count or 0)) for count in rows[0]] if rows else None

    def table_of(self, column: ColumnId) -> exp.Select:
        """A query for all the values of a stored column."""
        table = exp.to_table(self.database.table_sql(column.table), dialect=self.query.dialect)
        return exp.select(exp.column(column.name, quoted=True)).from_(table)

    def sample(self, column: ColumnId) -> list[str]:
        """A few values, as text. SQLite stores whatever it is given, so only they tell what a column holds."""
        values = self.table_of(column)
        filled = values.where(values.selects[0].is_(exp.Null()).not_())
        return [str(value) for (value,) in self.probe(filled.limit(_SAMPLE)) or ()]

    def exists(self, probe: exp.Select, within: exp.Expr | None = None) -> bool | None:
        rows = self.probe(probe.limit(1), within)
        return None if rows is None else bool(rows)


def forget_text(part: exp.Expr) -> None:
    """For a part that is about to be replaced in a copy: the calls around it are no longer as they were written."""
    while part.parent is not None:
        part = part.parent
        part.meta.pop(_AS_WRITTEN, None)


def _as_written(node: exp.Expr) -> exp.Expr:
    """Placeholders keep the guard's spelling, which is not every dialect's own."""
    text = f":{node.name}" if isinstance(node, exp.Placeholder) else node.meta_get(_AS_WRITTEN)
    return exp.var(text) if text else node


def rows_of(select: exp.Select) -> exp.Select:
    """A query for the joined and filtered rows of a SELECT, before they are grouped, sorted or cut."""
    copy = select.copy()
    clauses = ("from_", "joins", "laterals", "prewhere", "where")
    return exp.Select(expressions=[exp.Literal.number(1)], **{key: copy.args.get(key) for key in clauses})
