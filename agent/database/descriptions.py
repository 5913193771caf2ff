"""What tables and columns mean, and which to use: from settings first, then dbt, then the database's own comments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from agent.config.databases import DatabaseSettings
from agent.database.catalog import Catalog
from agent.database.dbt.manifest import Node
from agent.database.dbt.project import Project
from agent.database.schema import NO_REASON, Column, ColumnId, Table, TableId, Target
from agent.database.stated import Stated
from agent.text.descriptions import condensed

# The mark opens a sentence. "Replaces the deprecated table" and "Deprecated products" are about something else.
_MARK = re.compile(
    r"(?:^|(?<=[.!;\n(\[])|(?<= [-–]))[^\w\n]*(?:DEPRECATED\b|(?i:deprecated)(?= *(?:[^\w\s]|$)))[^\w`\"']*", re.M
)
_NAME = re.compile(r"(?:(?:(\w+)\.)?(\w+)\.)?(\w+)")
_REASON_CHARACTERS = 300


def described(
    tables: Sequence[Table], catalog: Catalog, settings: DatabaseSettings, stated: Stated, project: Project
) -> list[Table]:
    texts = dict(_from_dbt(project, tables))
    own = {target: text for rule, text in settings.descriptions.items() for target in catalog.named(rule)}
    retired = {target: text for rule, text in settings.deprecated.items() for target in catalog.named(rule, opens=True)}
    values, preferred = _accepted_values(project, catalog) | stated.values(), stated.preferred()
    told = {one.table for one in (*texts, *own, *retired, *values) if isinstance(one, ColumnId)}

    def said_of(target: Target, comment: str) -> list[str]:
        return [text for text in (own.get(target), texts.get(target), comment) if text is not None]

    def column_of(table: Table, column: Column) -> Column:
        key = ColumnId(table.id, column.name)
        said = said_of(key, column.comment)
        if key in retired:
            said[0] = f"DEPRECATED. {_sentence(retired[key])} {said[0]}".strip()
        if key in values and not column.labels:
            column = replace(column, labels=values[key], labels_are_stated=True)
        return replace(column, comment=_comment(said)) if said != [column.comment] else column

    def table_of(table: Table) -> Table:
        node, said = project.node(table.id), said_of(table.id, table.comment)
        reason = _deprecation(retired.get(table.id), node, said, project)
        is_preferred = table.id in preferred or bool(node and _is_preferred(node, project))
        return replace(
            table,
            comment=_MARK.split(said[0])[0].strip(" ([-–") if reason else _comment(said),
            columns=tuple(column_of(table, column) for column in table.columns) if table.id in told else table.columns,
            deprecated=reason,
            successors=_named_in(reason, table.id, catalog),
            preferred=is_preferred and not reason,
        )

    return list(map(table_of, tables))


def _comment(said: Sequence[str]) -> str:
    """The first, and before it any other that warns of what the first does not."""
    warnings = [text for text in said if "deprecated" in text.casefold()]
    return f"{_sentence(warnings[0])} {said[0]}" if warnings and warnings[0] != said[0] else said[0]


def _deprecation(stated: str | None, node: Node | None, said: Sequence[str], project: Project) -> str:
    if stated is not None:
        return _sentence(stated) or NO_REASON
    reasons = [text[mark.end() :].replace("]", "").rstrip(") ") for text in said if (mark := _MARK.search(text))]
    if node and node.deprecated is not None:
        reasons.insert(0, node.deprecated)
    if node and node.latest:
        latest = project.table(node.latest)
        reasons.append(f"It is an old version. Use {latest.label}" if latest else "It is an old version")
    if node and node.deprecation_date and node.deprecation_date <= date.today():
        reasons.append(f"Its support ended on {node.deprecation_date}")
    sentences = dict.fromkeys(filter(None, map(_sentence, reasons)))
    return " ".join(sentences) or (NO_REASON if reasons else "")


def _sentence(text: str) -> str:
    text = condensed(text, _REASON_CHARACTERS)
    if text.partition(" ")[0].isalpha():
        text = text[0].upper() + text[1:]
    return text if not text or text.endswith((".", "!", "?", "…")) else f"{text}."


def _named_in(reason: str, table: TableId, catalog: Catalog) -> tuple[TableId, ...]:
    names = ((catalog.if_read(above or table.catalog), schema, name) for above, schema, name in _NAME.findall(reason))
    found = (one.id for above, schema, name in names for one in catalog.find(schema, name, catalog=above))
    others = [one for one in dict.fromkeys(found) if one != table]
    return tuple(one for one in others if one.schema == table.schema or one._replace(schema=table.schema) not in others)


def _is_preferred(node: Node, project: Project) -> bool:
    if node.preferred is not None:
        return node.preferred
    is_relied_on = node.id in project.manifest.measured or bool(project.exposures(node.id))
    return node.access == "public" or (node.kind == "model" and is_relied_on)


def _from_dbt(project: Project, tables: Sequence[Table]) -> Iterator[tuple[Target, str]]:
    for table in tables:
        if node := project.node(table.id):
            if node.description:
                yield table.id, node.description
            for name, text in node.columns.items():
                if column := table.column(name):
                    yield ColumnId(table.id, column.name), text


def _accepted_values(project: Project, catalog: Catalog) -> dict[ColumnId, tuple[str, ...]]:
    found = {}
    for one in project.manifest.constraints:
        if one.kind == "values" and (table := project.table(one.node)):
            column = catalog.tables[table].column(one.columns[0])
            if column and column.kind in ("text", "integer", "other"):
                found[ColumnId(table, column.name)] = one.values
    return found
