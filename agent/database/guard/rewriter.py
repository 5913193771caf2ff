"""The guard's third layer: the text to send, in which each table holds only what the role may see.

A table with hidden columns or rows is replaced by a subquery without them. So stars, whole-row references and natural
joins need no rules of their own, and no mistake in resolving a column can reach what is hidden.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.core.errors import AskrowError, Restricted, SetupError
from agent.core.table import Cell
from agent.database.catalog import Catalog
from agent.database.guard import wildcards
from agent.database.guard.clock import Clock
from agent.database.guard.grouping import widened_groups
from agent.database.guard.literals import as_meant
from agent.database.guard.lookup import ROW_IDS, span
from agent.database.guard.policy import Policy
from agent.database.guard.resolving import placeholders, resolve_filter
from agent.database.guard.scope import Binding, Field, Wildcard
from agent.database.guard.stand_ins import adjustments, check_constants, modifiers
from agent.database.guard.syntax import Parsed
from agent.database.guard.views import Views
from agent.database.schema import Table, TableId
from agent.sql.splice import Edit, splice

SLOT = "\0"
"""Stands on both sides of a parameter's name. No query can hold it."""

# A planner that merges a subquery into its query may test the asker's conditions on rows that the filter has not yet
# removed, and an error would then quote them. None merges, or pushes a condition into, a subquery that ends like this.
FENCES = {
    "sqlite": " LIMIT -1 OFFSET 0",
    "postgres": " OFFSET 0",
    "mysql": " LIMIT 18446744073709551615",
    "duckdb": " LIMIT 4611686018427387903",
    "oracle": " AND ROWNUM > 0",
}
_MAX_NAME_LENGTH = 63
_NAMES_ALL_IT_READS = ("sqlite", "postgres", "mysql", "duckdb")
"""Where the ways to reach a column without its name are few and known. Elsewhere a subquery always stands in."""
_PATHS_WITH_COLONS = ("snowflake", "databricks", "spark")


class Rewriter:
    def __init__(self, catalog: Catalog, views: Views, policy: Policy, functions: Collection[str]) -> None:
        self._catalog = catalog
        self._views = views
        self._policy = policy
        self._functions = functions
        self._quote = catalog.spelling.quote
        self._filtered: dict[TableId, str] = {}
        self.filter_reads: dict[TableId, set[TableId]] = {}
        """The tables that each filter reads, once it has been used."""

    def rewrite(self, parsed: Parsed, binding: Binding, clock: Clock, parameters: Mapping[str, Cell]) -> str:
        edits = list(clock.edits_of_now())
        dialect = self._catalog.spelling.dialect

        def replacement(node: exp.Table, table: Table) -> str | None:
            extras, wildcard = binding.extras.get(id(node), []), binding.wildcards.get(id(node))
            visible = self._policy.visible_columns(table)
            if wildcard:
                visible = [one.name for one in wildcards.columns_of(wildcard, self._policy.hidden, dialect)[0]]
            moved = modifiers(parsed, node) if not table.is_view else None
            rows = self._shards(wildcard, extras) if wildcard else self._narrowed(table, extras, moved)
            if rows and dialect == "sqlite" and any(_is_row_id(*pair) for pair in binding.columns):
                raise Restricted(f"rowid is restricted, as only some rows of {table.id.label} are yours. Use its key.")
            # Without need a table is left alone: a subquery has no key, which GROUP BY may rely on.
            may_reach = rows or dialect not in _NAMES_ALL_IT_READS
            hides = len(visible) < len(table.columns) and (may_reach or _may_reach_hidden(parsed, node, table, visible))
            converted = clock.conversions(table, self._quote)
            if moved and (rows or hides or converted):
                edits.append(moved._replace(text=""))
            if not (hides or converted or (wildcard and rows)):
                return rows
            source = f"{rows} askrow_rows" if rows else wildcard.sql if wildcard else self._whole(table, moved)
            columns = [f"{converted[n]} AS {self._quote(n)}" if n in converted else self._quote(n) for n in visible]
            limits = [each for name in converted for each in clock.limits(node, name, self._quote(name), parameters)]
            return (
                f"(SELECT {', '.join(columns + extras)} FROM {source}{' WHERE ' * bool(limits)}{' AND '.join(limits)})"
            )

        return self._render(parsed, binding, replacement, edits)

    def _whole(self, table: Table, moved: Edit | None) -> str:
        return self._catalog.sql(table.id, in_full=True) + (f" {moved.text}" if moved else "")

    def _narrowed(self, table: Table, extras: list[str], moved: Edit | None) -> str | None:
        """Like `filtered`, for a table that is sampled or read as FINAL, or whose pseudo-columns are needed."""
        if table.id not in self._policy.filters or table.is_view or not (extras or moved):
            return self.filtered(table)
        columns = ", ".join([*(self._quote(column.name) for column in table.columns if column.readable), *extras])
        return self._where(table, f"(SELECT {columns} FROM {self._whole(table, moved)})", star=True)

    def _shards(self, wildcard: Wildcard, extras: list[str]) -> str | None:
        """The role's rows of the tables that are known and open. None if no rule could keep any from it."""
        if not (self._policy.restricts or wildcard.covers_hidden):
            return None
        by_filters: dict[tuple[str, ...], list[Table]] = defaultdict(list)
        for shard in wildcard.shards:
            by_filters[tuple(self._policy.filters.get(shard.id, ()))].append(shard)
        columns = ", ".join(["*", *(name for name in extras if name.upper().startswith(("_TABLE_", "_PARTITION")))])
        parts = []
        for conditions, shards in by_filters.items():
            pin = wildcards.pinned(wildcard, shards, self._catalog.spelling.literal)
            rows = f"(SELECT {columns} FROM {wildcard.sql} WHERE {pin})"
            parts.append(self._where(shards[-1], rows, star=True) if conditions else rows)
        return f"({' UNION ALL '.join(parts)})" if parts[1:] else parts[0]

    def filtered(self, table: Table) -> str | None:
        """A subquery with all of the table's columns and only the role's rows. None if those are all."""
        if table.id not in self._policy.narrowed:
            return None
        if table.id not in self._filtered:
            rows = self._inlined(table)
            self._filtered[table.id] = self._where(table, rows) if table.id in self._policy.filters else rows or ""
        return self._filtered[table.id]

    def _inlined(self, table: Table) -> str | None:
        view = self._views.trace(table.id) if table.is_view else None
        if view is None or not any(below in self._policy.narrowed for below in view.tables):
            return None
        query = self._render(view.parsed, view.binding, lambda _, below: self.filtered(below))
        columns = ", ".join(map(self._quote, view.columns))
        return f"(WITH askrow_view ({columns}) AS ({query}) SELECT * FROM askrow_view)"

    def _where(self, table: Table, rows: str | None, *, star: bool = False) -> str:
        """A filter is the operator's own SQL, so the tables that it reads are not narrowed in turn."""
        try:
            conditions = self._policy.filters[table.id]
            parsed, binding = resolve_filter(table, conditions, self._catalog, self._functions, star=star)
        except AskrowError as error:
            raise SetupError(
                f"The row filter of the role {self._policy.role} on {table.id.label} is wrong. {error}"
            ) from None
        self.filter_reads[table.id] = set(binding.read)
        outermost = binding.tables[0][0]
        query = self._render(parsed, binding, lambda node, _: rows if node is outermost else None)
        return f"({query}{FENCES.get(self._catalog.spelling.dialect, '')})"

    def _render(
        self,
        parsed: Parsed,
        binding: Binding,
        replacement: Callable[[exp.Table, Table], str | None],
        further: Iterable[Edit] = (),
    ) -> str:
        spelling = self._catalog.spelling
        edits = [span(node.this, text=spelling.literal(node.name)) for node in binding.texts]
        edits += as_meant(parsed, binding, spelling.dialect)
        wrapped = []
        for node, table in binding.tables:
            # Named in full, a table cannot be taken for another through the server's search path.
            text = replacement(node, table)
            if text:
                check_constants(binding, text)
                wrapped.append(node)
                text += "" if node.alias else f" {self._quote(table.id.name)}"
                edits += widened_groups(node, table, binding, spelling) if spelling.dialect == "postgres" else ()
            elif wildcard := binding.wildcards.get(id(node)):
                text = wildcard.sql
            edits.append(span(*node.parts, text=text or self._catalog.sql(table.id, in_full=True)))
        edits += adjustments(binding, wrapped)
        # Renamed, a CTE cannot stand in for a table that a filter reads, and no table can be read in a CTE's name.
        names = {id(cte): f"askrow_cte_{number}" for number, cte in enumerate(binding.ctes, 1)}
        edits += [span(cte.declared, text=names[id(cte)]) for cte in binding.ctes]
        for node, cte in binding.cte_uses:
            edits.append(span(node.this, text=names[id(cte)] + ("" if node.alias else f" {self._quote(cte.name)}")))
        wanted = placeholders(parsed)
        for colon, name in pairwise(parsed.tokens if wanted else ()):
            is_path = spelling.dialect in _PATHS_WITH_COLONS and re.match(r'[\w"`)\]]', parsed.sql[colon.start - 1])
            is_quoted = parsed.sql[name.start] in "'\""
            if colon.token_type is TokenType.COLON and name.text in wanted and not (is_path or is_quoted):
                edits.append(Edit(colon.start, name.end + 1, f"{SLOT}{name.text}{SLOT}"))
        return splice(parsed.sql, (*edits, *further))


def _is_row_id(node: exp.Column, field: Field) -> bool:
    return node.name.lower() in ROW_IDS and not field.name


def _may_reach_hidden(parsed: Parsed, node: exp.Table, table: Table, visible: list[str]) -> bool:
    """Errs towards yes, and does not rely on how names were resolved."""
    risky = {column.name.casefold() for column in table.columns if column.name not in visible} | ROW_IDS | {"natural"}
    if node.alias_column_names or any(token.text.casefold() in risky for token in parsed.tokens):
        return True
    if parsed.tree.find(exp.Pivot):
        return True
    for one in parsed.tree.find_all(exp.Star, exp.Identifier, exp.Subquery):
        if isinstance(one, exp.Star):
            reaches = not isinstance(one.parent, exp.Count)
        elif isinstance(one, exp.Subquery):
            reaches = bool(one.alias) and not isinstance(one.unnest(), exp.Select | exp.SetOperation)
        else:
            # Servers differ in how they compare accents and overlong names.
            odd = not one.name.isascii() or len(one.name) > _MAX_NAME_LENGTH
            as_value = one.arg_key != "table" and not isinstance(one.parent, exp.Table | exp.TableAlias)
            reaches = odd or (as_value and one.name.casefold() == node.alias_or_name.casefold())
        if reaches:
            return True
    return False
