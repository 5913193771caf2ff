"""Tells a warehouse's marts from the raw and staging copies that they are built from."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PureWindowsPath

from agent.database.catalog import Catalog
from agent.database.database import Database
from agent.database.lineage.graph import Graph
from agent.database.rights import UNRESTRICTED
from agent.database.schema import TableId
from agent.text.words import words

_LOWER_PLACES = {"raw", "landing", "bronze", "src", "sources", "stg", "staging", "stage", "int", "intermediate", "tmp"}
_LOWER_PREFIXES = {"raw", "src", "stg", "staging", "tmp"}
_LOWER_PREFIXES_OF_MODELS = {"int", "base"}
_MART_PLACES = {"mart", "marts", "datamart", "gold", "analytics", "reporting", "presentation", "core", "dw", "dwh"}
_MART_PREFIXES = {"dim", "fct", "fact", "mart", "rpt"}
_MAX_PATTERNS = 40


@dataclass(frozen=True)
class Layers:
    allow: tuple[str, ...] = ()
    preferred: tuple[str, ...] = ()
    left_out: tuple[TableId, ...] = ()


def layers_of(database: Database) -> Layers:
    """Nothing is proposed unless the database has both marts and copies."""
    catalog = database.guard.catalog
    graph = Graph(database.name, catalog, database.dbt)
    tables = [table.id for table in database.schema(UNRESTRICTED).tables]
    lower = {table for table in tables if _is_lower(graph, table)}
    marts = {table for table in tables if table not in lower and _is_mart(graph, table)}
    copies = {table for table in lower if not _is_needed(graph, table)}
    if not marts or not lower:
        return Layers()
    kept = set(tables) - copies
    allow, preferred = _patterns(catalog, kept, tables), _patterns(catalog, marts, tables)
    if not copies or len(allow) > _MAX_PATTERNS:
        return Layers(preferred=preferred)
    return Layers(allow, _patterns(catalog, marts, kept) if marts != kept else (), tuple(sorted(copies)))


def _is_lower(graph: Graph, table: TableId) -> bool:
    node, prefix = graph.node(table), _prefix(table).casefold()
    if node and node.kind in ("source", "seed"):
        return True
    folders = {part.casefold() for part in PureWindowsPath(node.file).parts[1:-1]} if node else set()
    return (
        prefix in _LOWER_PREFIXES
        or (prefix in _LOWER_PREFIXES_OF_MODELS and (node is not None or "__" in table.name))
        or not _LOWER_PLACES.isdisjoint({*words(graph.catalog.schema_of(table)), *folders})
        or table.schema.casefold().endswith("dbt_test__audit")
    )


def _is_mart(graph: Graph, table: TableId) -> bool:
    in_place = not _MART_PLACES.isdisjoint(words(graph.catalog.schema_of(table)))
    return graph.node(table) is not None or in_place or _prefix(table).casefold() in _MART_PREFIXES


def _is_needed(graph: Graph, table: TableId) -> bool:
    """Metrics or dashboards read it, or dbt builds nothing from it, so that no mart has its data."""
    if (node := graph.node(table)) is None:
        return False
    project = graph.project
    return node.id in project.manifest.measured or bool(project.exposures(node.id)) or not graph.children(table)


def _prefix(table: TableId) -> str:
    return table.name.partition("_")[0] if "_" in table.name else ""


def _patterns(catalog: Catalog, wanted: Collection[TableId], among: Collection[TableId]) -> tuple[str, ...]:
    """With wildcards where those take in nothing else, so that new tables of the same kind are covered."""

    def forms(table: TableId) -> list[str]:
        schema, prefix = catalog.schema_of(table), _prefix(table)
        names = ["*", *[f"{prefix}_*"] * (prefix.casefold() in _MART_PREFIXES), table.name]
        return [f"{schema}.{name}" if schema else name for name in names]

    members: dict[str, set[TableId]] = defaultdict(set)
    for table in among:
        for form in forms(table):
            members[form].add(table)
    whole = {form for form, tables in members.items() if all(table in wanted for table in tables)}
    return tuple(dict.fromkeys(next(form for form in forms(table) if form in whole) for table in sorted(wanted)))
