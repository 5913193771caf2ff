"""What tables and columns mean: from settings first, then a dbt manifest, then the database's own comments."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agent.config.databases import DatabaseSettings
from agent.core.errors import SetupError
from agent.database.catalog import Catalog
from agent.database.schema import ColumnId, Table, TableId


def described(catalog: Catalog, settings: DatabaseSettings) -> list[Table]:
    texts = dict(_from_dbt(settings.dbt_manifest, catalog)) if settings.dbt_manifest else {}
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


def _from_dbt(path: Path, catalog: Catalog) -> Iterator[tuple[TableId | ColumnId, str]]:
    cure = "Set `dbt_manifest` to the target/manifest.json that `dbt parse` writes."
    try:
        manifest = json.loads(path.expanduser().read_bytes())
        if any("resource_type" not in node for node in manifest["nodes"].values()):
            raise ValueError("It is dbt's catalog.json, or another of its files.")
        # Models come last, so that one wins over a source of the same name.
        for node in (*manifest.get("sources", {}).values(), *manifest["nodes"].values()):
            if node.get("resource_type") not in ("model", "seed", "snapshot", "source"):
                continue
            name = node.get("alias") or node.get("identifier") or node["name"]
            # A manifest is often built against a developer's schema, so the name alone will do if it is unique.
            found = catalog.find(node.get("schema") or "", name) or catalog.find("", name, readable=True)
            if len(found) != 1:
                continue
            if text := (node.get("description") or "").strip():
                yield found[0].id, text
            for column_name, details in (node.get("columns") or {}).items():
                column = found[0].column(column_name.strip('"`'))
                if column and (text := (details.get("description") or "").strip()):
                    yield ColumnId(found[0].id, column.name), text
    except OSError as error:
        raise SetupError(f"Cannot read the dbt manifest {path}: {error.strerror}. {cure}") from None
    except (ValueError, KeyError, AttributeError, TypeError):
        raise SetupError(f"{path} is not a dbt manifest. {cure}") from None
