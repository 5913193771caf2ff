import os
from contextlib import closing

import pytest

from tests.support.fake_clouds import FakeBigQuery, FakeSnowflake, table

# No driver may look for a cloud's metadata address, in this process or in any that it starts.
os.environ |= {"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true", "NO_GCE_CHECK": "true"}

SNOWFLAKE_TABLES = "table_schema table_name table_type comment clustering_key"
SNOWFLAKE_COLUMNS = (
    "table_schema table_name column_name ordinal_position data_type numeric_precision numeric_scale is_nullable comment"
)
BIGQUERY_COLUMNS = "dataset table position name type nullable hidden partitions clustering"


@pytest.fixture
def snowflake():
    with closing(FakeSnowflake()) as fake:
        fake.on("CURRENT_DATABASE", table("DB SCH", ("SHOP", "PUBLIC")))
        fake.on("SHOW DATABASES", table("name", ["SHOP"], ["RAW"]))
        fake.on("SHOW SCHEMAS", table("name", ["PUBLIC"], ["INFORMATION_SCHEMA"]))
        orders = "PUBLIC", "ORDERS", "BASE TABLE", "One row a sale", "LINEAR(to_date(sold_at), id)"
        fake.on(r"\.TABLES", table(SNOWFLAKE_TABLES, orders))
        columns = [
            ("SOLD_AT", 3, "TIMESTAMP_NTZ", None, None),
            ("ID", 1, "NUMBER", 38, 0),
            ("AMOUNT", 2, "NUMBER", 10, 2),
            ("EXTRA", 4, "OBJECT", None, None),
        ]
        fake.on(r"\.COLUMNS", table(SNOWFLAKE_COLUMNS, *(("PUBLIC", "ORDERS", *one, "YES", None) for one in columns)))
        yield fake


@pytest.fixture
def bigquery():
    with closing(FakeBigQuery()) as fake:
        fake.on("table_type FROM", table("dataset table type", ("shop", "events", "BASE TABLE")))
        columns = [
            (1, "day", "DATE", "YES", "NO", "YES", None),
            (2, "amount", "INT64", "YES", "NO", "NO", None),
            (3, "store_id", "INT64", "YES", "NO", "NO", 1),
            (4, "device", "STRUCT<os STRING, sizes ARRAY<INT64>>", "YES", "NO", "NO", None),
        ]
        fake.on(r"\.COLUMNS", table(BIGQUERY_COLUMNS, *(("shop", "events", *one) for one in columns)))
        yield fake
