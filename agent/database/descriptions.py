"""What tables and columns mean: from settings first, then a dbt manifest, then the database's own comments."""

from collections.abc import Iterator
from dataclasses import replace

from agent.config.databases import DatabaseSettings
from agent.database.catalog import Catalog
from agent.database.dbt.project import Project
from agent.database.schema import ColumnId, Table, TableId


def described(catalog: Catalog, settings: DatabaseSettings, project: Project) -> list[Table]:
    texts = dict(_from_dbt(project, catalog))
    texts |= {target: text for rule, text in settings.descriptions.items() for target in catalog.named(rule)}
    if not texts:
        return list(catalog.tables.values())
    return [
        replace(
            table,
            comment=texts.get(table.id, table.comment),
            columns=tuple(
                replace(column, comment=texts.get(ColumnId(table.id, column.name), column.comment))
                for column in table.columns
            ),
        )
        for table in catalog.tables.values()
    ]


def _from_dbt(project: Project, catalog: Catalog) -> Iterator[tuple[TableId | ColumnId, str]]:
    for table in catalog.tables.values():
        if node := project.node(table.id):
            if node.description:
                yield table.id, node.description
            for name, text in node.columns.items():
                if column := table.column(name):
                    yield ColumnId(table.id, column.name), text
