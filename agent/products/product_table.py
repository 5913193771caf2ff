"""A catalogue as one asker sees it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from agent.config.products import CatalogueSettings
from agent.core.errors import Restricted, SetupError
from agent.core.table import Cell, ResultTable
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import Column, Table
from agent.database.spelling import nearest


@dataclass(frozen=True)
class ProductTable:
    """Holds only the columns that `rights` can see, and reads only under those rights."""

    name: str
    settings: CatalogueSettings
    database: Database
    rights: Rights
    table: Table
    key: Column
    text: tuple[Column, ...]
    image: Column | None

    @property
    def narrowed(self) -> bool:
        return self.database.narrows(self.table.id, self.rights)

    @property
    def searched(self) -> tuple[Column | None, ...]:
        """What a ranking rests on, whether or not a result shows it."""
        return (*self.text, self.image)

    def select(self, columns: Iterable[Column], conditions: Sequence[str] = ()) -> str:
        return self.compute(", ".join(self.database.quote(column.name) for column in columns), conditions)

    def compute(self, expressions: str, conditions: Sequence[str] = ()) -> str:
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        return f"SELECT {expressions} FROM {self.database.table_sql(self.table.id)}{where}"

    def select_keyed(self, columns: Iterable[Column], conditions: Sequence[str], keys: Sequence[str]) -> str:
        """The rows of these keys that meet the conditions, in the keys' order."""
        sql = self.select(columns, [*conditions, self.among(keys)])
        places = " ".join(f"WHEN {self._key_literal(key)} THEN {place}" for place, key in enumerate(keys, 1))
        return f"{sql} ORDER BY CASE {self.database.quote(self.key.name)} {places} END" if len(keys) > 1 else sql

    def among(self, keys: Sequence[str]) -> str:
        listed = ", ".join(map(self._key_literal, keys))
        return f"{self.database.quote(self.key.name)} IN ({listed})" if keys else "1 = 0"

    def read(self, sql: str, rows: int | None = None) -> ResultTable:
        if rows is not None:
            # One more than is kept, so that the result says whether it was cut.
            sql = self._limited(sql, rows + 1)
        return self.database.query(sql, self.rights, rows=rows)

    def stream(self, sql: str) -> Iterable[Sequence[Cell]]:
        return self.database.stream(self.database.check(sql, self.rights), seconds=600)

    def _limited(self, sql: str, rows: int) -> str:
        if self.database.dialect == "tsql":
            return f"SELECT TOP {rows} {sql.removeprefix('SELECT ')}"
        return f"{sql} FETCH FIRST {rows} ROWS ONLY" if self.database.dialect == "oracle" else f"{sql} LIMIT {rows}"

    def _key_literal(self, key: str) -> str:
        is_number = self.key.kind in ("integer", "decimal", "float") and key.removeprefix("-").isdecimal()
        return key if is_number else self.database.literal(key)


def open_product_table(
    name: str, settings: CatalogueSettings, databases: Mapping[str, Database], rights: Rights
) -> ProductTable:
    """Raises SetupError if the settings name nothing real, and Restricted if the rights leave nothing to search."""
    database, whole = _table(name, settings, databases)
    for setting in ("text", "show", "key", "image"):
        given = getattr(settings, setting)
        for column in filter(None, (given,) if isinstance(given, str) else given):
            if not whole.column(column):
                hint = nearest(column, (each.name for each in whole.columns))
                raise SetupError(f"`catalogues.{name}.{setting}` names {column}, which {whole.id.label} lacks.{hint}")
    if settings.image_model and not (settings.image and (settings.image_url or settings.image_folder)):
        raise SetupError(f"`catalogues.{name}.image_model` needs `image`, and `image_url` or `image_folder`.")
    key_name = _key_name(name, settings, whole)
    table = database.schema(rights).by_id.get(whole.id)
    key = table and table.column(key_name)
    text = tuple(filter(None, map(table.column, settings.text))) if table else ()
    if not (table and key and text):
        raise Restricted(f"Your role may not search {name}." + (f" Ask {rights.contact}." if rights.contact else ""))
    return ProductTable(name, settings, database, rights, table, key, text, table.column(settings.image))


def _table(name: str, settings: CatalogueSettings, databases: Mapping[str, Database]) -> tuple[Database, Table]:
    if settings.database and settings.database not in databases:
        raise SetupError(f"`catalogues.{name}.database` names no database. They are: {', '.join(databases)}.")
    searched = [databases[settings.database]] if settings.database else list(databases.values())
    found = [
        (database, table)
        for database in searched
        for named in database.guard.catalog.tables_named(settings.table, opens=True)
        if (table := database.schema(UNRESTRICTED).by_id.get(named))
    ]
    if len(found) > 1:
        raise SetupError(f"Several tables are named {settings.table}. Set `catalogues.{name}.database`, or a schema.")
    if not found:
        labels = (table.id.label for database in searched for table in database.schema(UNRESTRICTED).tables)
        hint = nearest(settings.table, labels)
        raise SetupError(
            f"`catalogues.{name}.table` names {settings.table}, but there is no such table. Correct it.{hint}"
        )
    return found[0]


def _key_name(name: str, settings: CatalogueSettings, table: Table) -> str:
    keys = [key[0] for key in (table.primary_key, *table.unique) if len(key) == 1]
    for candidate in (settings.key, *keys, "id", "sku"):
        if table.column(candidate):
            return candidate
    raise SetupError(f"{table.id.label} has no key of one column. Name one that is unique in `catalogues.{name}.key`.")
