"""Typed filters, and the SQL that each becomes. No text of a filter reaches SQL but as a literal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal, TypeAlias

from pydantic import BaseModel, model_validator
from pydantic import Field as Described
from rapidfuzz.distance import OSA
from sqlglot import exp

from agent.core.answer import NameMatch
from agent.core.errors import BadQuery
from agent.database.spelling import nearest
from agent.products.audiences import audience_in
from agent.products.fields import NUMBER, Field
from agent.products.product_table import ProductTable
from agent.products.wording import telling_words
from agent.text.formats import phrase
from agent.text.keys import twin
from agent.text.terms import terms
from agent.text.words import words

Operator: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">="]

MAX_FILTERS = 12
_MAX_VALUES = 30
_MAX_VALUE_LENGTH = 200
_WRITTEN = re.compile(r"\s*([^<>=!]+?)\s*(<=|>=|!=|<>|==?|<|>)\s*(\S.*?)\s*", re.DOTALL)
_SAID = {"=": "is", "!=": "is not", "<": "is under", "<=": "is at most", ">": "is over", ">=": "is at least"}
_SAID_OF = {
    "date": _SAID | {"<": "is before", "<=": "is on or before", ">": "is after", ">=": "is on or after"},
    "list": {"=": "includes", "!=": "does not include"},
}
_SPELLINGS = {
    "==": "=", "eq": "=", "in": "=", "<>": "!=", "ne": "!=", "not in": "!=", "lt": "<", "lte": "<=", "gt": ">",
    "gte": ">=",
}  # fmt: skip
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Filter(BaseModel):
    field: str
    op: Operator = "="
    values: list[str | float | bool] = Described(description="One, or for = and != any of several")

    @model_validator(mode="before")
    @classmethod
    def _as_models_write_it(cls, given: object) -> object:
        """One value with no list around it, and other spellings of an operator, need no second call."""
        if not isinstance(given, dict):
            return given
        values, op = given.get("values", given.get("value")), str(given.get("op", "=")).strip().lower()
        return given | {"op": _SPELLINGS.get(op, op), "values": values if isinstance(values, list) else [values]}

    @classmethod
    def parse(cls, written: str) -> "Filter":
        """From `price<100`, `colour=red` or `colour=red|blue`."""
        match = _WRITTEN.fullmatch(written) if len(written) <= 2_000 else None
        if not match:
            raise BadQuery(
                f"{written[:80]!r} is not a filter. Write one like price<100, colour=red or colour=red|blue."
            )
        values = [re.sub(r"""^(['"])(.*)\1$""", r"\2", value.strip()) for value in match[3].split("|")]
        return cls.model_validate({"field": match[1], "op": match[2], "values": values})


@dataclass(frozen=True)
class Condition:
    field: Field
    op: Operator
    values: tuple[str, ...]
    sql: str
    repairs: tuple[NameMatch, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def said(self) -> str:
        verb = _SAID_OF.get(self.field.type, _SAID)[self.op]
        return f"{phrase(self.field.name)} {verb} {' or '.join(self.values)}"


def condition_for(given: Filter, fields: Sequence[Field], products: ProductTable) -> Condition:
    """Raises BadQuery, in words that let the filter's writer mend it."""
    field = next((each for each in fields if words(each.name) == words(given.field)), None)
    if field is None:
        known = [each.name for each in fields]
        raise BadQuery(
            f"{products.name} has no filter {given.field[:80]}.{nearest(given.field[:80], known)} "
            f"Its filters are: {', '.join(known) or 'none'}."
        )
    values = tuple(dict.fromkeys(map(_as_text, given.values)))
    if not 0 < len(values) <= _MAX_VALUES or not all(0 < len(value) <= _MAX_VALUE_LENGTH for value in values):
        raise BadQuery(f"Give {field.name} 1 to {_MAX_VALUES} values, each of 1 to {_MAX_VALUE_LENGTH} characters.")
    if given.op not in ("=", "!=") and field.type not in ("number", "date"):
        raise BadQuery(f"{field.name} is not a number or a date, so it takes only = and !=.")
    if given.op not in ("=", "!=") and len(values) > 1:
        raise BadQuery(f"{given.op} takes one value. For a range of {field.name}, give two filters.")
    meant = {typed: audience_in(field, typed) or [typed] for typed in values}
    stored = tuple(dict.fromkeys(value for spellings in meant.values() for value in spellings))
    condition = _BUILDERS[field.type](products, field, given.op, stored)
    repairs = (
        _repair(products, field, typed, value)
        for typed in values
        for value in meant[typed]
        if twin(typed) != twin(value)
    )
    return replace(condition, repairs=(*repairs, *condition.repairs))


def _repair(products: ProductTable, field: Field, typed: str, stored: str) -> NameMatch:
    table = products.table.id
    return NameMatch(
        mention=typed, value=stored, table=table.label, columns=(field.name,), score=0.9, sure=True,
        database=table.database,
    )  # fmt: skip


def unfiltered_words(text: str, conditions: Sequence[Condition]) -> set[str]:
    """The stems that say what is wanted and that no filter stands for."""
    wanted = [each for each in conditions if each.op == "="]
    said = (value for each in wanted for value in (*each.values, *(repair.mention for repair in each.repairs)))
    return telling_words(text) - set(terms(" ".join(said)))


def number_sql(products: ProductTable, field: Field) -> str:
    column = products.database.quote(field.name)
    if field.column.kind not in ("text", "other"):
        return column
    kind = {"sqlite": "REAL", "bigquery": "BIGNUMERIC"}.get(products.database.dialect, "DECIMAL(30, 12)")
    return f"CAST(NULLIF(TRIM({column}), '') AS {kind})"


def _as_text(value: str | float | bool) -> str:
    return f"{Decimal(str(value)).normalize():f}" if isinstance(value, float) else str(value).strip()


def _compared(column: str, op: Operator, literals: Sequence[str]) -> str:
    if len(literals) == 1:
        return f"{column} {op.replace('!=', '<>')} {literals[0]}"
    return f"{column} {'IN' if op == '=' else 'NOT IN'} ({', '.join(literals)})"


def _number(products: ProductTable, field: Field, op: Operator, values: tuple[str, ...]) -> Condition:
    numbers = tuple(re.sub(r"(?<=\d),(?=\d{3}\b)", "", value.strip("$€£¥ ")) for value in values)
    if not all(map(NUMBER.fullmatch, numbers)):
        raise BadQuery(f"{field.name} is a number. Give it digits alone, such as 59.99.")
    column = number_sql(products, field)
    sql = _compared(column, op, numbers)
    if products.database.dialect == "sqlite" and op in (">", ">=", "!="):
        # SQLite lets a column of numbers hold text, such as the '' of a CSV file, and ranks it above every number.
        sql += f" AND TYPEOF({column}) <> 'text'"
    return Condition(field, op, numbers, sql)


def _boolean(products: ProductTable, field: Field, op: Operator, values: tuple[str, ...]) -> Condition:
    truth = _TRUTHS.get(values[0].lower())
    if truth is None or len(values) > 1:
        raise BadQuery(f"{field.name} is true or false.")
    truth = truth == (op == "=")
    literal = str(int(truth)) if products.database.dialect in ("sqlite", "oracle", "tsql") else str(truth).upper()
    return Condition(field, "=", (str(truth).lower(),), f"{products.database.quote(field.name)} = {literal}")


def _date(products: ProductTable, field: Field, op: Operator, values: tuple[str, ...]) -> Condition:
    """By whole days, also where the column holds times."""
    try:
        [day] = map(date.fromisoformat, values)
        days = day, day + timedelta(days=1)
    except (ValueError, OverflowError):
        raise BadQuery(f"{field.name} takes one date, such as 2025-12-31.") from None
    column, prefix = products.database.quote(field.name), "DATE " if products.database.dialect == "oracle" else ""
    start, end = (f"{prefix}'{each}'" for each in days)
    sql = {
        "<": f"{column} < {start}",
        "<=": f"{column} < {end}",
        ">": f"{column} >= {end}",
        ">=": f"{column} >= {start}",
        "=": f"{column} >= {start} AND {column} < {end}",
        "!=": f"({column} < {start} OR {column} >= {end})",
    }
    return Condition(field, op, (str(day),), sql[op])


def _text(products: ProductTable, field: Field, op: Operator, values: tuple[str, ...]) -> Condition:
    literals = [products.database.literal(value) for value in values]
    return Condition(field, op, values, _compared(products.database.quote(field.name), op, literals))


def _list(products: ProductTable, field: Field, op: Operator, values: tuple[str, ...]) -> Condition:
    """Matches whole items, so that size S does not find XS. Name repair knows whole cells, so items are mended here."""
    items = [_item(field, value) for value in values]
    database, mark = products.database, field.separator
    tight = f"REPLACE(REPLACE({database.quote(field.name)}, '{mark} ', '{mark}'), ' {mark}', '{mark}')"
    # MySQL reads || as OR, so each dialect spells the joining for itself.
    fenced = exp.DPipe(
        this=exp.DPipe(this=exp.var(f"'{mark}'"), expression=exp.var(tight)), expression=exp.var(f"'{mark}'")
    )
    tests = []
    for item in items:
        if database.dialect in ("bigquery", "clickhouse"):  # They have no ESCAPE, and always take a backslash.
            escaped, escape = re.sub(r"[%_\\]", r"\\\g<0>", item), ""
        else:
            escaped, escape = re.sub(r"[%_!\\]", r"!\g<0>", item), " ESCAPE '!'"
        pattern = database.literal(f"%{mark}{escaped}{mark}%") + (escape if escaped != item else "")
        tests.append(f"{fenced.sql(database.dialect)} LIKE {pattern}")
    repairs = tuple(
        _repair(products, field, typed, item)
        for typed, item in zip(values, items, strict=True)
        if twin(typed) != twin(item)
    )
    return Condition(field, op, tuple(items), f"{'NOT ' if op == '!=' else ''}({' OR '.join(tests)})", repairs)


def _item(field: Field, typed: str) -> str:
    """The stored item, if there is only one within a slip. Short items and numbers are never slips."""
    for slips in (0, 1) if len(typed) > 3 and typed.isalpha() else (0,):
        near = [item for item in field.values if OSA.distance(twin(item), twin(typed), score_cutoff=1) <= slips]
        if len(near) == 1:
            return near[0]
    return typed


_BUILDERS = {"number": _number, "boolean": _boolean, "date": _date, "text": _text, "list": _list}
