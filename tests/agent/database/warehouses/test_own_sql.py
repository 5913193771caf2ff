"""What BigQuery and Snowflake would reject or misread in Askrow's own SQL, and their emulators let pass."""

from datetime import date

from sqlglot import exp

from agent.calendar.calendar import Calendar
from agent.database.rights import Rights
from agent.lint.advice import advise
from agent.metrics.grains import as_date, shifted, start_of
from agent.metrics.trees import Bounds, sql_of
from tests.support.cloud_fixtures import BIGQUERY_COLUMNS
from tests.support.fake_clouds import table
from tests.support.scratch import Scratch


def test_bigquery_compares_a_timestamp_with_a_worked_out_date_as_a_date():
    today = exp.Placeholder(this="today")
    held = Bounds(today, shifted(as_date(today, "bigquery"), 1, "day", "bigquery")).hold(exp.column("sold_at"))
    assert sql_of(held, "bigquery").startswith("sold_at >= :today AND DATE(sold_at) < DATE_ADD(")


def test_bigquery_ends_a_range_of_timestamps_with_a_timestamp(bigquery):
    column = "shop", "events", 1, "sold_at", "TIMESTAMP", "YES", "NO", "NO", None
    bigquery.on(r"\.COLUMNS", table(BIGQUERY_COLUMNS, column))
    database = Scratch("bigquery", bigquery.url).open(options={"anonymous": True})
    query = database.check("SELECT count(*) FROM events WHERE sold_at <= '2026-01-31'", Rights())
    assert advise(query, database).sql.endswith("sold_at < CAST(DATE '2026-01-31' + INTERVAL '1' DAY AS TIMESTAMP)")


def test_a_week_on_snowflake_does_not_go_by_the_accounts_first_day():
    week = start_of(exp.column("sold_at"), "week", Calendar(date(2026, 1, 2)), "snowflake")
    assert "DAYOFWEEKISO(sold_at)" in week.sql("snowflake")
