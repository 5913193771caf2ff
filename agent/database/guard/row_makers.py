"""The columns of a function that makes rows, such as UNNEST, FLATTEN or explode."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from agent.database.guard.scope import Field
from agent.database.guard.shapes import PLAIN, Shape

_SPARK = ("databricks", "spark")
_EVERYWHERE = """
explode flatten generate_series generate_subscripts range regexp_matches regexp_split_to_table string_split
string_to_table unnest
"""
_OF_SPARK = "explode_outer inline inline_outer posexplode posexplode_outer stack variant_explode variant_explode_outer"
_OF_DIALECT = {
    "snowflake": "generator split_to_table strtok_split_to_table",
    "clickhouse": "numbers",
    "tsql": "openjson",
    "trino": "sequence",
    **dict.fromkeys(_SPARK, _OF_SPARK),
}
_JSON_WALK = "key value type atom id parent fullkey path"
_PAIRS = ("json_each", "json_each_text", "jsonb_each", "jsonb_each_text")
_ELEMENTS = ("json_array_elements", "json_array_elements_text", "jsonb_array_elements", "jsonb_array_elements_text")
_COLUMNS = {
    **{(dialect, name): _JSON_WALK for dialect in ("sqlite", "duckdb") for name in ("json_each", "json_tree")},
    **{("postgres", name): "key value" for name in _PAIRS},
    **{("postgres", name): "value" for name in _ELEMENTS},
    ("snowflake", "flatten"): "SEQ KEY PATH INDEX VALUE THIS",
    ("snowflake", "split_to_table"): "SEQ INDEX VALUE",
    ("snowflake", "strtok_split_to_table"): "SEQ INDEX VALUE",
    ("snowflake", "generator"): "",
    ("clickhouse", "numbers"): "number",
    ("trino", "sequence"): "sequential_number",
    ("tsql", "generate_series"): "value",
    ("tsql", "openjson"): "key value type",
    ("tsql", "string_split"): "value ordinal",
    ("databricks", "range"): "id",
    ("databricks", "variant_explode"): "pos key value",
}


def makes_rows(name: str, dialect: str) -> bool:
    """In FROM a name can mean another function: DuckDB's `glob` lists files, and its `histogram` reads a table."""
    return name in f"{_EVERYWHERE} {_OF_DIALECT.get(dialect, '')}".split() or name.startswith("json")


def arguments_of(call: exp.Expr) -> list[exp.Expr]:
    return [call.this] if isinstance(call, exp.Explode | exp.Inline) else call.expressions


def columns_of(
    name: str, call: exp.Expr, dialect: str, shapes: Sequence[Shape | None], of: Field
) -> list[Field] | None:
    """`shapes` are those of its arguments, and `of` holds what shows in them. None if only its alias names columns."""
    dialect, name = "databricks" if dialect in _SPARK else dialect, name.removesuffix("_outer")
    first = shapes[0] if shapes else None

    def column(called: str, shape: Shape | None = None) -> Field:
        return replace(of, name=called, shape=shape)

    if (fixed := _COLUMNS.get((dialect, name))) is not None:
        names = fixed.split()
        return list(map(column, names[:1] if name == "string_split" and len(shapes) < 3 else names))
    if dialect == "databricks" and name in ("explode", "posexplode"):
        counter = [column("pos", PLAIN)] * (name == "posexplode")
        if first and first.kind == "map":
            return [*counter, column("key"), column("value", first.element)]
        return [*counter, replace(column("col", first and first.element), spreads=first is None)]
    if dialect == "databricks":
        return spread(column("", first.element if first and name == "inline" else None))
    if dialect in ("trino", "athena", "presto") and isinstance(call, exp.Unnest):
        keys = ([column("")] if shape and shape.kind == "map" else [] for shape in shapes)
        values = (column("", shape and shape.element) for shape in shapes)
        return [
            one for key, value in zip(keys, values, strict=True) for one in ([*key, value] if key else spread(value))
        ]
    return None


def spread(value: Field) -> list[Field]:
    """A struct's fields as columns. Any other value stays one."""
    if value.shape and value.shape.kind == "struct":
        return [replace(value, name=name, origin=None, shape=shape) for name, shape in value.shape.fields]
    return [replace(value, spreads=value.shape is None)]
