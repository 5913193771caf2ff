"""Puts the lineage of a table or a column into lines, as far as the asker may be told."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.core.graphs import breadth_first
from agent.database.database import Database
from agent.database.lineage.graph import Graph
from agent.database.lineage.sight import Sight
from agent.database.rights import Rights
from agent.database.schema import ColumnId, TableId
from agent.database.spelling import nearest
from agent.text.descriptions import condensed

_MAX_LISTED = 20
_MAX_FOLLOWED = 200
_DESCRIPTION_CHARACTERS = 200
_RESTRICTED = "something restricted"
_WITHHELD = "is withheld, as it mentions something restricted."


@dataclass(frozen=True)
class Line:
    text: str
    """Askrow's words, and names."""
    prose: str = ""
    """What people wrote, such as an owner or a description."""
    sql: exp.Expr | None = None
    tables: tuple[TableId, ...] = ()
    """The one that `sql` builds, and those that it reads."""


class NoSuchTable(BadQuery):
    """It is said alike of a table that is hidden."""


def has_lineage(database: Database, rights: Rights) -> bool:
    project = database.dbt
    return any(table.is_view or project.node(table.id) for table in database.schema(rights).tables)


def lineage_of(database: Database, rights: Rights, table: str, column: str = "") -> list[Line]:
    """Raises BadQuery."""
    guard = database.guard
    graph, policy = Graph(database.name, guard.catalog, database.dbt), guard.policy(rights)
    above, schema, name = ["", "", *table.replace('"', "").split(".")][-3:]
    named = [one.id for one in guard.catalog.find(schema, name, catalog=guard.catalog.if_read(above), readable=True)]
    named += guard.catalog.tables_named(table)
    named += [one for one in graph.tables if table.casefold() in (one.name.casefold(), one.label.casefold())]
    for subject in dict.fromkeys(named):
        account = _Account(graph, Sight(graph, policy, (*rights.hide, *database.settings.deny), subject), subject)
        if account.is_open():
            return list(account.of_column(column) if column else account.of_table())
    raise NoSuchTable(f"There is no table {table}.{nearest(table, (one.id.label for one in policy.schema.tables))}")


class _Account:
    def __init__(self, graph: Graph, sight: Sight, subject: TableId) -> None:
        self._graph, self._sight, self._subject = graph, sight, subject

    def is_open(self) -> bool:
        """One that cannot be read is told of only as the origin of one that can."""
        return self._sight.names(self._subject) and any(map(self._sight.reads, self._below()))

    def of_table(self) -> Iterator[Line]:
        yield from self._facts(self._subject)
        yield from self._upstream()
        yield self._sql()
        yield from self._downstream()

    def of_column(self, name: str) -> Iterator[Line]:
        stored = self._graph.catalog.tables.get(self._subject)
        column = ColumnId(self._subject, found.name if stored and (found := stored.column(name)) else name)
        is_there = stored.column(name) if stored else self._sight.tells(name)
        if not is_there or not self._sight.names_column(column):
            raise BadQuery(f"{self._subject.label} has no column {name}.")
        yield from self._facts(self._subject)
        columns = [column]
        for each in islice(columns, _MAX_LISTED):
            made = self._graph.derivation(each)
            sources = made.sources if made else ()
            columns += [one for one in sources if self._sight.names_column(one) and one not in columns]
            yield from self._step(each)
        if columns[_MAX_LISTED:]:
            yield Line(f"Not followed further: {_listed([one.label for one in columns[_MAX_LISTED:]])}.")
        yield from self._upstream()

    def _step(self, column: ColumnId) -> Iterator[Line]:
        made, node = self._graph.derivation(column), self._graph.node(column.table)
        if made is None:
            if self._graph.parents(column.table) or self._graph.texts(column.table):
                yield Line(
                    f"{column.label} cannot be traced further, as the SQL that makes it is not known or not understood."
                )
            else:
                described = {name.lower(): text for name, text in node.columns.items()} if node else {}
                yield Line(
                    f"{column.label} has no known origin further up.",
                    self._prose(described.get(column.name.lower(), "")),
                )
            return
        names = [one.label if self._sight.names_column(one) else _RESTRICTED for one in made.sources]
        names += ["a column whose table is unclear"] * (not made.is_whole)
        verb = "is computed from" if made.steps or not made.is_whole else "is a copy of"
        yield Line(f"{column.label} {verb} {', '.join(dict.fromkeys(names)) or 'no column'}.")
        reads = tuple(dict.fromkeys(one.table for one in made.sources))
        steps = [self._sight.shown(column.table, step, reads) for step in made.steps[:_MAX_LISTED]]
        if steps and (_RESTRICTED in names or None in steps):
            yield Line(f"  Its expression {_WITHHELD}")
        else:
            yield from (Line("  Expression:", sql=step, tables=(column.table, *reads)) for step in steps)

    def _facts(self, table: TableId) -> Iterator[Line]:
        node, stored = self._graph.node(table), self._graph.catalog.tables.get(table)
        if node and not node.id.startswith("table."):
            facts = [
                f"dbt {'ephemeral ' * node.is_ephemeral}{node.kind}",
                node.source_name and f"from “{node.source_name}”",
                node.file and f"in {node.file}",
            ]
            facts.append(node.loader and f"loaded by {node.loader}")
        else:
            facts = ["view" if stored and stored.is_view else "table"]
        closed = "" if self._sight.reads(table) else " It cannot be queried."
        told = " ".join(filter(self._prose, facts))
        yield Line(f"{table.label} is a {told}.{closed}", self._prose(node.description) if node else "")
        if node and node.owner and table == self._subject:
            yield Line("Owner:", node.owner)

    def _upstream(self) -> Iterator[Line]:
        above = list(breadth_first(self._subject, lambda one: filter(self._sight.names, self._graph.parents(one))))
        built = [table for table in above if self._graph.parents(table)]
        for table in built[:_MAX_LISTED]:
            names = (one.label if self._sight.names(one) else _RESTRICTED for one in self._graph.parents(table))
            yield Line(f"{table.label} is built from {_listed(list(dict.fromkeys(names)))}.")
        if built[_MAX_LISTED:]:
            yield Line(f"{len(built) - _MAX_LISTED} more steps are left out.")
        roots = [table for table in above[1:] if not self._graph.parents(table)]
        for table in roots[:_MAX_LISTED]:
            yield from self._facts(table)
        if roots[_MAX_LISTED:]:
            yield Line(f"{len(roots) - _MAX_LISTED} more origins are left out.")
        if not built:
            yield Line("It is not known to be built from another table.")

    def _sql(self) -> Line:
        if not (queries := self._graph.queries(self._subject)):
            node = self._graph.node(self._subject)
            is_uncompiled = node and node.template and not node.compiled_sql
            return Line(f"Its SQL is not known{', as dbt has not compiled it' if is_uncompiled else ''}.")
        reads = self._graph.reads(self._subject, queries[0])
        if (sql := self._sight.shown(self._subject, queries[0], reads)) is None:
            return Line(f"Its SQL {_WITHHELD}")
        return Line("Its SQL:", sql=sql, tables=(self._subject, *reads))

    def _downstream(self) -> Iterator[Line]:
        below = list(self._below())
        direct = self._graph.children(self._subject)
        readable = [table for table in below[1:] if self._sight.reads(table)]
        near, far = ([one.label for one in readable if (one in direct) == is_direct] for is_direct in (True, False))
        if near:
            yield Line(f"It is used by {_listed(near)}.")
        if far:
            yield Line(f"Through other tables, it feeds {_listed(far)}.")
        if not all(map(self._sight.reads, direct)):
            yield Line("It is used by tables that the asker cannot query.")
        exposures = list(self._exposures(below))
        yield from exposures[:_MAX_LISTED]
        if exposures[_MAX_LISTED:] or len(below) == _MAX_FOLLOWED:
            yield Line("It may feed more than is listed here.")
        if not direct and not exposures:
            yield Line("No model, view or dbt exposure is known to use it.")

    def _exposures(self, below: Sequence[TableId]) -> Iterator[Line]:
        seen = set()
        for table in filter(self._sight.reads, below):
            node = self._graph.node(table)
            for one in self._graph.project.exposures(node.id) if node else ():
                if one.name not in seen and self._sight.tells(f"{one.name} {one.url}"):
                    seen.add(one.name)
                    details = ", ".join(filter(None, (one.url, one.owner and f"owner {one.owner}")))
                    yield Line(f"{table.label} feeds the {one.kind or 'exposure'} {one.name}.", details)

    def _below(self) -> Iterator[TableId]:
        found = breadth_first(self._subject, lambda one: filter(self._sight.names, self._graph.children(one)))
        return islice(found, _MAX_FOLLOWED)

    def _prose(self, text: str) -> str:
        return condensed(text, _DESCRIPTION_CHARACTERS) if self._sight.tells(text) else ""


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_MAX_LISTED]) + (f" and {len(names) - _MAX_LISTED} more" if names[_MAX_LISTED:] else "")
