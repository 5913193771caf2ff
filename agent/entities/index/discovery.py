"""Finds the columns that hold names: people, places, products, titles and statuses."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from agent.config.names import NameSettings
from agent.core.errors import BadQuery, Refused
from agent.core.table import Row
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import ColumnId, Table, TableId
from agent.entities.index.sources import Source
from agent.pii.personal import PersonalColumns
from agent.text.words import words

_JUDGED_ROWS = 200
_GIVEN = re.compile(
    r"(.*?)(?:(?:first|given|fore|christian)_?(?:name|nm)|(?<![a-z])(?:f_?name|first|vorname|prenom))(_.*|\d*)"
)
_FAMILY = re.compile(
    r"(.*?)(?:(?:last|family|sur)_?(?:name|nm)|(?<![a-z])(?:l_?name|sname|last|nachname|nom))(_.*|\d*)"
)
_NAME_WORD = re.compile(
    r"(?:first|given|fore|christian|last|family|sur|full|display|legal|[fls]|vor|nach)?(?:name|nm)?|(?:pre)?nom"
)
_NOT_NAMES = re.compile(
    r"(?:.*_)?(?:id|ids|uuid|guid|key|hash|salt|token|email|mail|phone|fax|mobile|url|uri|link|path|ip|ssn|iban|zip"
    r"|zipcode|postcode|postal_?code|date|timestamp|sku|isbn|json|xml|html|(?:email|mail|ip)_address|phone_number)"
)
_MAIL = re.compile(r"(?:.*_)?e?mail(?:_address)?")
_PROSE = re.compile(
    r"(?:.*_)?(?:desc|description|comments?|notes?|remarks?|body|text|message|summary|bio|content|review)"
)
_MACHINE_MADE = re.compile(r"\S+@\S+|\S+://\S+|[{<\[].*[}>\]]|[\d\W_TZ]+|[0-9a-fA-F-]{16,}|\S{40,}", re.DOTALL)
_WORDLIKE = re.compile(r"[^\W\d_]{2}|[^\x00-\x7f]")


def name_pairs(table: Table) -> list[tuple[str, str]]:
    """Given-name and surname columns that belong together, the table's own pair first."""
    spelled = {"_".join(words(column.name)): column.name for column in table.columns if column.kind == "text"}
    given = {match.groups(): name for text, name in spelled.items() if (match := _GIVEN.fullmatch(text))}
    family = {match.groups(): name for text, name in spelled.items() if (match := _FAMILY.fullmatch(text))}
    shared = sorted((affixes for affixes in given if affixes in family), key=lambda affixes: len("".join(affixes)))
    return [(given[affixes], family[affixes]) for affixes in shared]


def is_own(table: Table, column: str) -> bool:
    """Whether the column names the table's rows, as `customers.cust_name` does and `orders.customer_name` does not."""
    owners = [word for word in words(column) if not _NAME_WORD.fullmatch(word)]
    return all(any(own.startswith(word[:3]) for own in words(table.id.name)) for word in owners)


def is_listed(column: ColumnId, patterns: Iterable[str]) -> bool:
    spellings = (f"{column.table.name}.{column.name}", column.label, f"{column.table.database}.{column.label}")
    return any(fnmatchcase(text.casefold(), pattern.casefold()) for pattern in patterns for text in spellings)


@lru_cache(maxsize=20_000)
def may_hold_names(column: str) -> bool:
    """Keys, addresses of machines and dates are told by their names."""
    return not _NOT_NAMES.fullmatch("_".join(words(column)))


def is_code(source: Source) -> bool:
    """Its values may be looked up, but one that is a letter off is another code."""
    last = words(source.columns[0])[-1:]
    return last in (["code"], ["symbol"], ["ticker"], ["abbreviation"], ["abbrev"]) or _is_mail(source.columns[0])


def _is_mail(column: str) -> bool:
    """Some hold user names with no @. No pattern finds those in a text, so masking needs them in the index."""
    return bool(_MAIL.fullmatch("_".join(words(column))))


def look_like_names(column: str, values: Sequence[str]) -> bool:
    if not values:
        return True
    length = sum(len(value.split()) for value in values) / len(values)
    if length > (4 if _PROSE.fullmatch("_".join(words(column))) else 9):
        return False
    return 2 * sum(map(_looks_like_name, values)) > len(values)


def _looks_like_name(value: str) -> bool:
    text = value.strip()
    if _MACHINE_MADE.fullmatch(text) or not _WORDLIKE.search(text):
        return False
    return (2 if " " in text else 3) * sum(map(str.isdigit, text)) < len(text)


def candidates(database: Database, table: Table, settings: NameSettings) -> list[str]:
    """The columns whose values are worth a look."""
    names = []
    for column in table.columns:
        column_id = ColumnId(table.id, column.name)
        if column.kind in ("text", "other") and not is_listed(column_id, settings.skip):
            is_text = column.kind == "text" and not is_listed(column_id, database.settings.free_text)
            is_likely = is_text and (may_hold_names(column.name) or _is_mail(column.name))
            if is_listed(column_id, settings.add) or (is_likely and not _repeats_tables(database, table, column.name)):
                names.append(column.name)
    return names


def sources_of(
    table: Table, names: Sequence[str], rows: Sequence[Row], personal: PersonalColumns, settings: NameSettings
) -> list[Source]:
    """Judged by the candidates' names, and by some `rows` of them."""
    pairs = [pair for pair in name_pairs(table) if set(pair) <= set(names)]
    found = [Source(table=table.id, columns=pair, person=True) for pair in pairs]
    singles = {ColumnId(table.id, name): at for at, name in enumerate(names) if not any(name in one for one in pairs)}
    kinds = personal.current_kinds(singles) if rows else {column: personal.kind(column) for column in singles}
    for column, at in singles.items():
        sample = list({cell for row in rows[:_JUDGED_ROWS] if isinstance(cell := row[at], str) and cell.strip()})
        person = kinds[column] == "name" or personal.names_people(column)
        is_named = (sample or not _is_mail(column.name)) and look_like_names(column.name, sample)
        if person or is_listed(column, settings.add) or is_named:
            found.append(Source(table=table.id, columns=(column.name,), person=person))
    return found


def _repeats_tables(database: Database, table: Table, column: str) -> bool:
    """It is a view's column, and its values are indexed in the tables that they come from."""
    if not table.is_view:
        return False
    try:
        query = database.check(f"SELECT {database.quote(column)} FROM {database.table_sql(table.id)}", UNRESTRICTED)
    except (BadQuery, Refused):
        return True
    tables: dict[TableId, Table] = database.schema(UNRESTRICTED).by_id
    return any(origin.table in tables and not tables[origin.table].is_view for origin in query.lineage[0] or ())


def name_columns(table: Table) -> tuple[tuple[str, ...], ...]:
    """Judged by the schema alone. The likeliest to name a row comes first."""
    pairs = name_pairs(table)
    singles = [
        column.name
        for column in table.columns
        if column.kind == "text" and may_hold_names(column.name) and not any(column.name in pair for pair in pairs)
    ]

    def unlikeliness(columns: tuple[str, ...]) -> tuple[bool, ...]:
        spelled = "_".join(words(columns[0]))
        named = len(columns) > 1 or spelled.endswith(("name", "title", "label"))
        return not named, not is_own(table, columns[0]), bool(_PROSE.fullmatch(spelled))

    return tuple(sorted([*pairs, *((name,) for name in singles)], key=unlikeliness))
