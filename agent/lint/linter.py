"""What every check is handed: the query, its schema, and a careful way to ask the database."""

import logging
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeVar

from sqlglot import exp

from agent.core.errors import AskrowError
from agent.core.table import Row
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.schema import Column
from agent.lint.blocks import Blocks
from agent.sql.spans import Spans

logger = logging.getLogger(__name__)

_PROBE_SECONDS = 2.0
_LINT_SECONDS = 5.0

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
    def __init__(self, query: CheckedQuery, database: Database) -> None:
        self.query, self.database = query, database
        self._deadline = time.monotonic() + _LINT_SECONDS

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(self.query, self.database.schema(self.query.rights).by_id)

    @cached_property
    def spans(self) -> Spans:
        return Spans(self.query.sql, self.query.dialect)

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
        # Placeholders keep the guard's spelling, which is not every dialect's own.
        spelled = probe.transform(lambda part: exp.var(f":{part.name}") if isinstance(part, exp.Placeholder) else part)
        try:
            sql = spelled.sql(self.query.dialect)
            return self.database.query(sql, self.query.rights, parameters=parameters, seconds=seconds).rows
        except AskrowError as error:
            logger.debug("An extra query ended in a %s", type(error).__name__)
            return None

    def exists(self, probe: exp.Select, within: exp.Expr | None = None) -> bool | None:
        rows = self.probe(probe.limit(1), within)
        return None if rows is None else bool(rows)


def rows_of(select: exp.Select) -> exp.Select:
    """A query for the joined and filtered rows of a SELECT, before they are grouped, sorted or cut."""
    copy = select.copy()
    return exp.Select(
        expressions=[exp.Literal.number(1)], **{key: copy.args.get(key) for key in ("from_", "joins", "where")}
    )
