"""Reads BigQuery's projects in a few queries for each region, however many tables they hold."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import sqlglot
from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from sqlglot import exp

from agent.config.databases import DatabaseSettings
from agent.database.engines.catalogs import chosen_schemas, read_catalogs
from agent.database.engines.listing import Listing
from agent.database.engines.states import TableState
from agent.database.schema import Column, Reading, Table, TableId, in_catalog

Select: TypeAlias = Callable[[str, str | None], list[Any]]
"""Runs SQL in a location, and raises Google's errors."""

_DATASETS_AT_ONCE = 100
_STORED = 1
_QUERIES = {
    "tables": "table_type FROM {}.TABLES",
    "materialized": "ddl FROM {}.TABLES WHERE table_type = 'MATERIALIZED VIEW'",
    "views": "view_definition FROM {}.VIEWS",
    "columns": "ordinal_position, column_name, data_type, is_nullable, is_hidden, is_partitioning_column, "
    "clustering_ordinal_position FROM {}.COLUMNS",
    "options": "option_name, option_value FROM {}.TABLE_OPTIONS "
    "WHERE option_name IN ('description', 'require_partition_filter')",
    "descriptions": "column_name, field_path, description FROM {}.COLUMN_FIELD_PATHS WHERE description <> ''",
    "keys": "ordinal_position, constraint_name, column_name, position_in_unique_constraint FROM {}.KEY_COLUMN_USAGE",
    "targets": "table_catalog, constraint_schema, constraint_name FROM {}.CONSTRAINT_COLUMN_USAGE",
}
_OPTIONAL = ("materialized", "descriptions", "keys", "targets")


def quoted(*parts: str) -> str:
    return ".".join(exp.to_identifier(part, quoted=True).sql("bigquery") for part in parts)


class Projects:
    def __init__(
        self, name: str, settings: DatabaseSettings, select: Select, datasets: dict[str, dict[str, str]], dataset: str
    ) -> None:
        """`datasets` has the location of each, by project with the default one first. `dataset` is the URL's."""
        self._name, self._settings, self._select, self._datasets = name, settings, select, datasets
        self._project = next(iter(datasets))
        [self._dataset] = chosen_schemas(name, [dataset], datasets[self._project], "bigquery") if dataset else [""]

    def read(self) -> Reading:
        schemas = {project: list(datasets) for project, datasets in self._datasets.items()}
        tables = read_catalogs(self._name, self._settings, "bigquery", schemas, self._tables)
        return Reading(tables, self._dataset, database=self._project, catalog=self._project)

    def states(self) -> dict[TableId, TableState]:
        states = {}
        for project, datasets in self._datasets.items():
            wanted = "SELECT dataset_id, table_id, last_modified_time, row_count, size_bytes"
            for location, some in self._by_location(project, list(datasets)):
                selects = [f"{wanted} FROM {quoted(project, one)}.__TABLES__ WHERE type = {_STORED}" for one in some]
                for dataset, name, modified, rows, size in self._together(selects, location, optional=True):
                    states[self._id(project, dataset, name)] = TableState(f"{modified} {rows} {size}", rows, size)
        return states

    def _tables(self, project: str, datasets: list[str]) -> list[Table]:
        found: dict[str, list[Any]] = defaultdict(list)
        for location, some in self._by_location(project, datasets):
            for part, rows in self._in_region(project, location, some) or self._in_datasets(project, location, some):
                found[part] += rows
        listing = Listing(self._name, self._dataset)
        definitions = {(dataset, name): text for dataset, name, text in (*found["views"], *found["materialized"])}
        options = {(self._id(project, *row[:2]), row[2]): row[3] for row in found["options"]}
        for dataset, name, kind in found["tables"]:
            description = options.get((self._id(project, dataset, name), "description"))
            definition = definitions.get((dataset, name)) or "" if "VIEW" in kind else None
            listing.add_table(self._place(project, dataset), name, description and _text(description), definition)
        described = _descriptions(found["descriptions"])
        partitions, clusters = defaultdict(list), defaultdict(list)
        for row in sorted(found["columns"], key=lambda row: row[2] or 0):
            dataset, name, _, column, spelled, nullable, hidden, partitions_it, clustering = row
            if hidden != "YES":
                comment = described.get((dataset, name, column))
                listing.add_column(self._place(project, dataset), name, column, spelled, nullable == "YES", comment)
            if partitions_it == "YES":
                partitions[self._id(project, dataset, name)].append(column)
            if clustering:
                clusters[self._id(project, dataset, name)].append((clustering, column))
        self._add_keys(listing, project, found["keys"], found["targets"])
        return [
            replace(
                table,
                columns=tuple(map(_kinded, table.columns)),
                partitioned_by=tuple(partitions[table.id]),
                needs_partition_filter=options.get((table.id, "require_partition_filter")) == "true",
                clustered_by=tuple(column for _, column in sorted(clusters[table.id])),
            )
            for table in listing.tables()
        ]

    def _add_keys(self, listing: Listing, project: str, keys: list[Any], targets: list[Any]) -> None:
        primary, foreign = defaultdict(list), defaultdict(list)
        for dataset, table, _, constraint, column, position in sorted(keys, key=lambda row: row[2]):
            if position is None:
                primary[project, dataset, table].append(column)
            else:
                foreign[dataset, table, constraint].append((position, column))
        for (_, dataset, table), columns in primary.items():
            listing.add_unique(self._place(project, dataset), table, columns, primary=True)
        pointed = {(owner, constraint): (home, dataset, table) for dataset, table, home, owner, constraint in targets}
        for (dataset, table, constraint), pairs in foreign.items():
            # A foreign key always points to a primary key.
            if (target := pointed.get((dataset, constraint))) and len(primary.get(target, ())) == len(pairs):
                ours, there = [column for _, column in sorted(pairs)], self._place(*target[:2])
                listing.add_foreign_key(self._place(project, dataset), table, ours, there, target[2], primary[target])

    def _in_region(self, project: str, location: str, datasets: list[str]) -> list[tuple[str, list[Any]]]:
        """Each view that is read is billed 10 MiB, so the region's are cheapest. They need project-wide rights."""
        if len(datasets) == 1 or not location:
            return []
        scope = f"{quoted(project, f'region-{location.lower()}')}.INFORMATION_SCHEMA"
        listed = ", ".join(exp.Literal.string(dataset).sql("bigquery") for dataset in datasets)
        found = []
        for part, query in _QUERIES.items():
            among = f"{'AND' if ' WHERE ' in query else 'WHERE'} table_schema IN ({listed})"
            try:
                rows = self._select(f"SELECT table_schema, table_name, {query.format(scope)} {among}", location)
            except Forbidden as error:
                if not _is_denied(error):
                    raise
                return []
            if part == "tables" and not rows:
                return []
            found.append((part, rows))
        return found

    def _in_datasets(self, project: str, location: str, datasets: list[str]) -> Iterator[tuple[str, list[Any]]]:
        scopes = [f"{quoted(project, dataset)}.INFORMATION_SCHEMA" for dataset in datasets]
        for part, query in _QUERIES.items():
            selects = [f"SELECT table_schema, table_name, {query.format(scope)}" for scope in scopes]
            yield part, self._together(selects, location, optional=part in _OPTIONAL)

    def _together(self, selects: Sequence[str], location: str, *, optional: bool) -> list[Any]:
        """A dataset that cannot be read, or was just dropped, is left out."""
        if len(selects) <= _DATASETS_AT_ONCE:
            try:
                return self._select("\nUNION ALL ".join(selects), location or None)
            except (BadRequest, Forbidden, NotFound) as error:
                if isinstance(error, BadRequest) and optional:
                    return []
                if not _is_denied(error):
                    raise
                if len(selects) == 1:
                    return []
        half = len(selects) // 2
        halves = selects[:half], selects[half:]
        return [row for some in halves for row in self._together(some, location, optional=optional)]

    def _by_location(self, project: str, datasets: list[str]) -> Iterator[tuple[str, list[str]]]:
        grouped = defaultdict(list)
        for dataset in datasets:
            grouped[self._datasets[project][dataset]].append(dataset)
        yield from grouped.items()

    def _place(self, project: str, dataset: str) -> str:
        return in_catalog("" if project == self._project else project, dataset)

    def _id(self, project: str, dataset: str, name: str) -> TableId:
        place = self._place(project, dataset)
        return TableId(self._name, "" if place == self._dataset else place, name)


def reason(error: BaseException) -> str:
    """Google's word for the cause. A status alone does not tell a quota from a missing grant."""
    return next((str(each.get("reason")) for each in getattr(error, "errors", ()) if isinstance(each, dict)), "")


def _is_denied(error: Exception) -> bool:
    """To the data. An account that may run no job at all must not pass for one that sees no tables."""
    return reason(error) in ("accessDenied", "notFound") and "bigquery.jobs.create" not in str(error)


def _descriptions(rows: list[Any]) -> dict[tuple[str, str, str], str]:
    """A column's own, and then those of its fields."""
    texts = defaultdict(list)
    for dataset, table, column, path, text in sorted(rows, key=lambda row: row[3]):
        texts[dataset, table, column].append(text if path == column else f"{path.removeprefix(f'{column}.')}: {text}")
    return {column: "; ".join(parts) for column, parts in texts.items()}


def _text(literal: str) -> str:
    try:
        return sqlglot.parse_one(literal, read="bigquery").name
    except sqlglot.errors.SqlglotError:
        return literal.strip('"')


def _kinded(column: Column) -> Column:
    return replace(column, kind="other") if column.type.startswith("RANGE<") else column
