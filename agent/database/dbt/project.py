"""A manifest's nodes, matched to the tables of one reading of a database. It knows nothing of rights."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from agent.core.caching import cached_property
from agent.core.graphs import breadth_first
from agent.database.catalog import Catalog
from agent.database.dbt.manifest import DataTest, Exposure, Manifest, Node
from agent.database.schema import TableId


class BuiltFrom(NamedTuple):
    """Where settings say that a table comes from."""

    table: TableId
    parents: tuple[TableId, ...]
    sql: str = ""


class Project:
    def __init__(self, manifest: Manifest, catalog: Catalog, origins: Iterable[BuiltFrom] = ()) -> None:
        self.manifest = manifest
        self.nodes = dict(manifest.nodes)
        """The manifest's, and one for each other table that `origins` name."""
        exact = _exact(manifest, catalog)
        self._by_table = _matched(manifest, catalog, exact)
        self._tables = exact | {node.id: table for table, node in self._by_table.items()}
        # A source can name a table that the project loads itself, as a seed. What reads the one reads the other.
        owners = {key: self._by_table[table].id for key, table in exact.items() if self.nodes[key].kind == "source"}
        for node in manifest.nodes.values():
            if more := {owners.get(parent, parent) for parent in node.parents} - {node.id, *node.parents}:
                self.nodes[node.id] = node.model_copy(update={"parents": (*node.parents, *sorted(more))})
        self._by_table = {table: self.nodes[node.id] for table, node in self._by_table.items()}
        for origin in origins:
            parents = tuple(self._node_for(parent).id for parent in origin.parents)
            node = self._node_for(origin.table)
            built = {"kind": "model", "parents": parents, "compiled_sql": origin.sql, "template": ""}
            self.nodes[node.id] = self._by_table[origin.table] = node.model_copy(update=built)

    def node(self, table: TableId) -> Node | None:
        return self._by_table.get(table)

    def table(self, node: str) -> TableId | None:
        """It may be one that nobody can read. None if it was not read from the database, or is not built."""
        return self._tables.get(node)

    def tests(self, node: str) -> list[DataTest]:
        """Those of the node itself, and the SQL files that read it."""
        return self._tests.get(node, [])

    def children(self, node: str) -> list[str]:
        return self._children.get(node, [])

    def exposures(self, node: str) -> list[Exposure]:
        return self._exposures.get(node, [])

    def upstream(self, node: str) -> list[Node]:
        """All that it is built from, down to the sources, the nearest first."""
        return [self.nodes[one] for one in breadth_first(node, lambda one: self.nodes[one].parents)][1:]

    def _node_for(self, table: TableId) -> Node:
        if table not in self._by_table:
            key, name = f"table.{table.label}", table.name
            node = Node(id=key, kind="source", name=name, relation=name, schema_name=table.schema)
            self.nodes[key], self._by_table[table], self._tables[key] = node, node, table
        return self._by_table[table]

    @cached_property
    def _tests(self) -> dict[str, list[DataTest]]:
        found = defaultdict(list)
        for test in self.manifest.tests.values():
            for node in (test.node,) if test.node else test.parents:
                found[node].append(test)
        return found

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for node in self.nodes.values():
            for parent in node.parents:
                found[parent].append(node.id)
        return found

    @cached_property
    def _exposures(self) -> dict[str, list[Exposure]]:
        found = defaultdict(list)
        for exposure in self.manifest.exposures:
            for parent in exposure.parents:
                found[parent].append(exposure)
        return found


def _exact(manifest: Manifest, catalog: Catalog) -> dict[str, TableId]:
    built = (node for node in manifest.nodes.values() if node.schema_name and not node.is_ephemeral)
    found = {
        node.id: catalog.find(node.schema_name, node.relation, catalog=catalog.if_read(node.database)) for node in built
    }
    return {node: tables[0].id for node, tables in found.items() if len(tables) == 1}


def _matched(manifest: Manifest, catalog: Catalog, exact: dict[str, TableId]) -> dict[TableId, Node]:
    """Each table's own node. A model wins over a source, and a node of this database over one of another."""
    nodes = [node for node in manifest.nodes.values() if not node.is_ephemeral]
    nodes.sort(key=lambda node: (node.kind == "source", node.database.casefold() not in catalog.own_names))
    matched: dict[TableId, Node] = {}
    for node in nodes:
        if node.id in exact:
            matched.setdefault(exact[node.id], node)
    for node in nodes:
        # A manifest is often built in a developer's schemas, such as dbt_ana_marts for marts.
        if node.id not in exact:
            find = partial(catalog.find, name=node.relation, catalog=catalog.if_read(node.database))
            found = find(node.schema_name.rpartition("_")[2])
            found = found if len(found) == 1 else find("", readable=True) or find("")
            if len(found) == 1:
                matched.setdefault(found[0].id, node)
    return matched
