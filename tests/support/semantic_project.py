"""A small shop, and the semantic manifest that dbt would write for it."""


def _model(name, entities, dimensions, measures=(), time=None):
    return {
        "name": name,
        "defaults": time and {"agg_time_dimension": time},
        "node_relation": {
            "alias": name,
            "schema_name": "main",
            "database": "built_as",
            "relation_name": f'"built_as"."main"."{name}"',
        },
        "entities": [{"name": each, "type": kind, "expr": expr} for each, kind, expr in entities],
        "dimensions": [
            {"name": each, "type": "categorical"}
            if not each.endswith(("_on", "_at"))
            else {"name": each, "type": "time", "type_params": {"time_granularity": "day"}}
            for each in dimensions
        ],
        "measures": [{"name": each, "agg": agg, "expr": expr, **more} for each, agg, expr, more in measures],
    }


def _metric(name, kind, where=None, config=None, **parameters):
    filters = where and {"where_filters": [{"where_sql_template": where}]}
    return {
        "name": name,
        "description": "",
        "label": name.replace("_", " ").capitalize(),
        "type": kind,
        "type_params": parameters,
        "filter": filters,
        "config": config,
    }


def _simple(name, measure, **more):
    return _metric(name, "simple", measure={"name": measure}, **more)


def manifest():
    last_day = {"non_additive_dimension": {"name": "counted_on", "window_choice": "max", "window_groupings": []}}
    return {
        "semantic_models": [
            _model(
                "orders",
                [("sale", "primary", "id"), ("customer", "foreign", "customer_id")],
                ["status", "amount", "placed_on"],
                [
                    ("sold", "sum", "amount", {}),
                    ("sales", "sum", "1", {}),
                    ("buyers", "count_distinct", "customer_id", {}),
                ],
                "placed_on",
            ),
            _model("customers", [("customer", "primary", "id")], ["name", "region", "is_test"]),
            _model(
                "stock",
                [("stock", "primary", "id")],
                ["depot", "counted_on"],
                [("held", "sum", "units", last_day)],
                "counted_on",
            ),
        ],
        "metrics": [
            _simple("sold", "sold", config={"meta": {"synonyms": ["takings"], "format": "money"}}),
            _simple("sales", "sales"),
            _simple("buyers", "buyers"),
            _simple("held", "held"),
            _simple("sold_north", "sold", where="{{ Dimension('customer__region') }} = 'North'"),
            _metric("basket", "ratio", numerator={"name": "sold"}, denominator={"name": "sales"}),
            _metric("sold_ever", "cumulative", measure={"name": "sold"}, cumulative_type_params={"period_agg": "last"}),
            _metric(
                "sold_ytd",
                "cumulative",
                measure={"name": "sold"},
                cumulative_type_params={"period_agg": "last", "grain_to_date": "year"},
            ),
            _metric(
                "growth",
                "derived",
                expr="sold - earlier",
                metrics=[
                    {"name": "sold"},
                    {"name": "sold", "alias": "earlier", "offset_window": {"count": 1, "granularity": "month"}},
                ],
            ),
        ],
        "project_configuration": {
            "time_spine_table_configurations": [
                {"location": '"built_as"."main"."days"', "column_name": "day", "grain": "day"}
            ],
            "time_spines": [],
        },
        "saved_queries": [],
    }


CUSTOMERS = [
    (1, "Acme", "North", False),
    (2, "Brill", "South", False),
    (3, "O'Hara {{ x }}", None, False),
    (4, "Probe", "North", True),
]
ORDERS = [
    # id, customer, who referred it, status, amount, day
    (1, 1, 2, "paid", 100, "2025-01-31"),
    (2, 1, None, "paid", 50, "2025-02-01"),
    (3, 2, 1, "open", 30, "2025-02-02"),
    (4, 3, 1, "paid", 20, "2025-03-31"),
    (5, None, None, "paid", 7, "2025-05-31"),
    (6, 99, None, None, 3, "2025-06-01"),
    (7, 2, 3, "paid", 40, "2026-01-04"),
    (8, 4, None, "paid", 1000, "2026-02-10"),
]
STOCK = [
    (1, "East", 10, "2025-01-15"),
    (2, "East", 12, "2025-01-31"),
    (3, "West", 5, "2025-01-31"),
    (4, "East", 9, "2025-02-28"),
]
REPS = [(1, "Red"), (1, "Blue"), (2, "Green"), (2, "Green")]


def fill(database):
    """`reps` looks like a table of keys, and has two rows for each."""

    def insert(table, rows):
        cells = (
            ("NULL" if c is None else "'" + c.replace("'", "''") + "'" if isinstance(c, str) else str(c) for c in row)
            for row in rows
        )
        return f"INSERT INTO {table} VALUES " + ", ".join(f"({', '.join(row)})" for row in cells)

    database.execute(
        "CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(40), region VARCHAR(40), is_test BOOLEAN)",
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, referring_customer_id INTEGER,"
        " status VARCHAR(10), amount INTEGER, placed_on DATE, rep_id INTEGER)",
        "CREATE TABLE stock (id INTEGER PRIMARY KEY, depot VARCHAR(10), units INTEGER, counted_on DATE)",
        "CREATE TABLE reps (rep_id INTEGER, team VARCHAR(10))",
        insert("customers", CUSTOMERS),
        insert("orders", [(*row, row[0] % 3) for row in ORDERS]),
        insert("stock", STOCK),
        insert("reps", REPS),
    )
    if database.engine == "duckdb":
        database.execute(
            "CREATE TABLE days AS SELECT CAST(range AS DATE) AS day"
            " FROM range(DATE '2025-01-01', DATE '2026-12-31', INTERVAL 1 DAY)"
        )
    return database
