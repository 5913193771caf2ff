"""The keys, joins and values that a manifest states in its tests, its contracts and its semantic models."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from agent.database.dbt.manifest import Constraint, DataTest
from agent.database.dbt.references import References, unquoted
from agent.text.inflection import singular
from agent.text.words import words

Json: TypeAlias = Mapping[str, Any]

_UNIQUE = ("unique", "unique_combination_of_columns", "expect_compound_columns_to_be_unique")
_VALUES = ("accepted_values", "expect_column_values_to_be_in_set")
_MAX_HOMES = 3
"""An entity that is the key of more models than this, and is named for none, such as `id`, says nothing of joins."""
_TABLE_AND_COLUMNS = re.compile(r"(.+)\(([^()]+)\)\s*", re.DOTALL)


def constraints_of(
    manifest: Json, nodes: Mapping[str, Json], tests: Iterable[tuple[DataTest, Json]], references: References
) -> Iterator[Constraint]:
    for key, node in nodes.items():
        yield from _of_contract(key, node, references)
    for test, raw in tests:
        if test.node and test.columns:
            yield from _of_test(test, raw, references)
    yield from _of_entities((manifest.get("semantic_models") or {}).values(), references)


def columns_of(test: Json) -> tuple[str, ...]:
    given = _arguments(test)
    named = given.get("combination_of_columns") or given.get("column_list")
    named = named or [test.get("column_name") or given.get("column_name")]
    return tuple(unquoted(name) for name in named if isinstance(name, str)) if isinstance(named, list) else ()


def _arguments(test: Json) -> Json:
    given = (test.get("test_metadata") or {}).get("kwargs") or {}
    return {**given, **inner} if isinstance(inner := given.get("arguments"), dict) else given


def _of_test(test: DataTest, raw: Json, references: References) -> Iterator[Constraint]:
    given, config = _arguments(raw), raw.get("config") or {}
    if test.kind in ("relationships", "relationships_where"):
        to, field = str(given.get("to") or ""), unquoted(str(given.get("field") or ""))
        target = references.find(to, test.parents) or to
        yield Constraint(
            kind="foreign_key", node=test.node, columns=test.columns, target=target, target_columns=(field,)
        )
    is_lenient = test.only_warns or config.get("error_if", "!= 0").replace(" ", "") not in ("!=0", ">0")
    if is_lenient or config.get("where") or given.get("row_condition"):
        return  # It promises nothing of the whole table.
    if test.kind in _UNIQUE:
        yield Constraint(kind="unique", node=test.node, columns=test.columns)
    elif test.kind == "not_null":
        yield Constraint(kind="not_null", node=test.node, columns=test.columns)
    elif test.kind in _VALUES and isinstance(listed := given.get("values") or given.get("value_set"), list):
        values = tuple(str(value) for value in listed if value is not None)
        if not any("{{" in value for value in values):
            yield Constraint(kind="values", node=test.node, columns=test.columns, values=values)


def _of_contract(key: str, node: Json, references: References) -> Iterator[Constraint]:
    stated = [(one, one.get("columns") or ()) for one in node.get("constraints") or ()]
    for name, column in (node.get("columns") or {}).items():
        stated += [(one, (name,)) for one in column.get("constraints") or ()]
    for one, names in stated:
        columns = tuple(map(unquoted, names))
        if one.get("type") in ("primary_key", "unique", "not_null"):
            yield Constraint(kind=one["type"], node=key, columns=columns)
        elif one.get("type") == "foreign_key":
            to, fields = one.get("to") or "", one.get("to_columns") or ()
            if not to and (written := _TABLE_AND_COLUMNS.fullmatch(one.get("expression") or "")):
                to, fields = written[1].strip(), written[2].split(",")
            target, fields = references.find(to) or to, tuple(map(unquoted, fields))
            yield Constraint(kind="foreign_key", node=key, columns=columns, target=target, target_columns=fields)


def _of_entities(models: Iterable[Json], references: References) -> Iterator[Constraint]:
    """An entity joins each model that has it to the one whose rows it names."""
    holders: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for model in models:
        node = references.find(model.get("model") or "", (model.get("depends_on") or {}).get("nodes") or ())
        for entity in (model.get("entities") or ()) if node else ():
            holders[entity["name"]][node, unquoted(entity.get("expr") or entity["name"])] = entity["type"]
    for entity, held in holders.items():
        unique = [holder for holder, kind in held.items() if kind in ("primary", "unique")]
        yield from (Constraint(kind="unique", node=node, columns=(column,)) for node, column in unique)
        homes = [holder for holder in unique if held[holder] == "primary"] or unique
        if len(homes) > 1:
            homes = [(node, column) for node, column in homes if _is_named_for(node, entity)] or homes
        for target, field in homes if len(homes) <= _MAX_HOMES else ():
            for node, column in (holder for holder in held if holder not in homes and held[holder] != "natural"):
                yield Constraint(
                    kind="foreign_key", node=node, columns=(column,), target=target, target_columns=(field,)
                )


def _is_named_for(node: str, entity: str) -> bool:
    """As `model.shop.dim_customers` is for `customer` and for `customer_id`."""
    name, noun = [singular(word) for word in words(node.split(".")[2])], [singular(word) for word in words(entity)]
    return any(one in (noun, noun[:-1]) for one in (name, name[1:]) if one)
