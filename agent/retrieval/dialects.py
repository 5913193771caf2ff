"""What a model is told of each warehouse: the few things that would else cost it a failed query or a wrong figure."""

_PIVOT = "List the values after PIVOT … IN."
_ADVICE = {
    "snowflake": (
        "Keep the double quotes of a name that is shown with them. Read VARIANT as v:a.b::string, and arrays with "
        f"LATERAL FLATTEN(input => v). {_PIVOT}"
    ),
    "bigquery": (
        "Many shards are best read as `dataset.prefix_*`, with _TABLE_SUFFIX BETWEEN two constants. Read arrays with "
        "UNNEST. Write UNION ALL or UNION DISTINCT, and SAFE_DIVIDE. Compare a TIMESTAMP with a DATE as DATE(x). "
        "No scripts, variables or pipe syntax."
    ),
    "databricks": (
        f"Quote names in backticks. Read arrays with LATERAL VIEW explode, and JSON as v:a.b. Use try_divide. {_PIVOT}"
    ),
    "redshift": (
        "Read SUPER as alias.column.field, and its arrays with FROM t alias, alias.column element. "
        "There is no FILTER, DISTINCT ON or generate_series: use CASE, QUALIFY and LISTAGG."
    ),
    "clickhouse": (
        "Names and functions are case-sensitive. An alias hides the column of its name in the whole SELECT, so give "
        "it another. Read arrays with ARRAY JOIN. Use uniqExact, as uniq is an estimate. No SETTINGS or FORMAT. "
        "Write UNION ALL or UNION DISTINCT, in a subquery if it is to be ordered or limited."
    ),
    "trino": (
        "Write dates as DATE '2026-01-31', and date_diff('day', a, b). Read arrays with CROSS JOIN UNNEST(x) AS u (e). "
        "Cast to DOUBLE before dividing. GROUP BY cannot name an alias."
    ),
    "tsql": (
        "Write TOP n, not LIMIT. A condition is no value: use CASE. GROUP BY cannot name an alias or a position. "
        "Name every column of a subquery. No hints such as NOLOCK, and no variables."
    ),
    "oracle": (
        "Write dates as DATE '2026-01-31', FETCH FIRST n ROWS ONLY, and no AS before a table's alias. A DATE holds a "
        "time: use TRUNC(x) or TRUNC(x, 'MM'). '' is NULL. GROUP BY cannot name an alias or a position."
    ),
}


def advice_on(dialect: str) -> list[str]:
    return [_ADVICE[dialect]] if dialect in _ADVICE else []
