"""The dimensions and entities of a dbt metric that one asker may see, and what the database knows of them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from agent.core.errors import BadQuery, QueryTimeout, Refused
from agent.database.database import Database
from agent.database.repeats import PROBE_SECONDS
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import ColumnId, ForeignKey, Kind
from agent.metrics.conditions import condition
from agent.metrics.dbt.layer import TIME, Item, SemanticLayer
from agent.metrics.dimensions import plain, unknown
from agent.metrics.joins import is_unique
from agent.metrics.request import Filter
from agent.metrics.trees import sql_of


@dataclass(frozen=True)
class Element:
    item: Item
    sql: str
    """On its own table."""
    description: str
    source: ColumnId | None
    kind: Kind


class Elements:
    def __init__(self, layer: SemanticLayer, database: Database, rights: Rights) -> None:
        self._layer, self._database, self._rights = layer, database, rights
        self._catalogs = {each["node_relation"].get("database") for each in layer.models.values()}

    def parsed(self, sql: str) -> exp.Expr:
        """A project that was built in one database is read from the one at hand, whatever that is called."""
        try:
            tree = sqlglot.parse_one(sql, dialect=self._database.dialect)
        except SqlglotError as error:
            raise BadQuery(f"Its SQL cannot be read. {str(error).splitlines()[0]}") from None
        for table in tree.find_all(exp.Table) if len(self._catalogs) == 1 else ():
            table.set("catalog", None)
        return tree

    def of(self, metric: str) -> dict[str, Element]:
        """Each by the shortest name that means it."""
        found = [one for item in self._layer.items(metric) if item.element != TIME and (one := self._element(item))]
        meanings = _meanings(found)
        return {next(name for name in _spellings(one.item) if meanings[name] == [one]): one for one in found}

    def named(self, elements: dict[str, Element], name: str, metric: str) -> Element:
        found = _meanings(list(elements.values())).get(plain(name).replace(".", "__"), [])
        if len(found) > 1:
            raise BadQuery(f"For {metric}, {name} could be {' or '.join(one.item.name for one in found)}. Say which.")
        if not found:
            raise unknown(name, list(elements), metric)
        return found[0]

    def holds_numbers(self, model: str, dimension: str) -> bool:
        """dbt takes a time dimension's type on trust, and a seed's empty column becomes one of integers."""
        element = self._element(Item((), dimension.lower(), model, (), False, ""))
        return element is not None and element.kind in ("integer", "decimal", "float", "boolean")

    def repeats(self, used: Sequence[Element], filters: Sequence[tuple[Element, Filter]]) -> list[str]:
        """Notes on joined models that break dbt's word that they have one row for an entity. MetricFlow trusts it."""
        notes = []
        for model, link in dict.fromkeys((one.item.model, one.item.links[-1]) for one in used if one.item.through[1:]):
            entity = self._defined(model, link, is_entity=True)
            key = self._element(Item((), link, model, (), True, ""))
            if key is None or entity.get("type") == "natural":
                continue
            if key.source and is_unique(ForeignKey((), key.source.table, (key.source.name,)), self._database):
                continue
            select = self.parsed(f"SELECT COUNT(*) FROM {self._table(model)} GROUP BY {key.sql} HAVING COUNT(*) > 1")
            own = [
                condition(exp.paren(self.parsed(one.sql)), one.kind, wanted)
                for one, wanted in filters
                if one.item.model == model
            ]
            assert isinstance(select, exp.Select)
            sql = sql_of(
                select.where(f"NOT ({key.sql}) IS NULL", *own, dialect=self._database.dialect), self._database.dialect
            )
            with suppress(BadQuery, Refused, QueryTimeout):
                if self._database.query(sql, UNRESTRICTED, rows=1, seconds=PROBE_SECONDS).rows:
                    notes.append(
                        f"{model} has several rows for one {link}, although dbt declares one. "
                        f"Such a {link} counts once for each, so these figures can add up to more than the total."
                    )
        return notes

    def _element(self, item: Item) -> Element | None:
        """None if the asker may not read it, or a table on the way to it."""
        defined = self._defined(item.model, item.element, item.is_entity)
        sql = str(defined.get("expr") or item.element)
        try:
            for model in item.through:
                if model in self._layer.models:
                    self._source("1", model)
            source = self._source(sql, item.model)
        except (BadQuery, Refused):
            return None
        column = self._database.schema(self._rights).column(source)
        kind: Kind = "date" if item.grain else column.kind if column else "other"
        return Element(item, sql, " ".join((defined.get("description") or "").split()), source, kind)

    def _source(self, expression: str, model: str) -> ColumnId | None:
        sql = f"SELECT {expression}\nFROM {self._table(model)}"
        query = self._database.guard.check_shared(sql, self._rights)
        column = query.tree.expressions[0].unalias()
        return query.source(column) if isinstance(column, exp.Column) else None

    def _table(self, model: str) -> str:
        relation = self._layer.models[model]["node_relation"]
        parts = (relation.get(part) for part in ("database", "schema_name", "alias"))
        table = exp.to_table(
            relation.get("relation_name") or ".".join(filter(None, parts)), dialect=self._database.dialect
        )
        if len(self._catalogs) == 1:
            table.set("catalog", None)
        return table.sql(self._database.dialect)

    def _defined(self, model: str, name: str, is_entity: bool) -> dict[str, Any]:
        listed = self._layer.models[model].get("entities" if is_entity else "dimensions") or ()
        return next((each for each in listed if each["name"].lower() == name), {})


def _spellings(item: Item) -> list[str]:
    """`region`, `customer__region` and `sale__customer__region`."""
    return ["__".join((*item.links[at:], item.element)) for at in range(len(item.links), -1, -1)]


def _meanings(elements: Sequence[Element]) -> dict[str, list[Element]]:
    """By spelling, the nearest that go by it. A whole name always means its own element."""
    meanings: dict[str, list[Element]] = defaultdict(list)
    for one in elements:
        for name in _spellings(one.item):
            if not meanings[name] or len(meanings[name][0].item.through) == len(one.item.through):
                meanings[name].append(one)
    return meanings | {one.item.name: [one] for one in elements}
