from collections import Counter
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.calendar.calendar import Calendar
from agent.core.errors import BadQuery, Restricted
from agent.database.rights import Rights
from agent.metrics.figure import aggregates_in
from agent.metrics.request import Filter, Slice
from agent.metrics.trees import Bounds, sql_of
from agent.metrics.written import read_filters
from agent.saved.arguments import Asking
from agent.saved.rerun import as_of_today
from tests.agent.metrics.conftest import Shop
from tests.support.semantic_project import ORDERS

METRICS = {
    "sold": {"sql": "SELECT sum(amount) FROM orders;", "synonyms": ["takings"]},
    "sales": {"sql": "SELECT count(*) FROM orders"},
    "buyers": {"sql": "SELECT count(DISTINCT customer_id) FROM orders WHERE status = 'paid' OR amount > 999"},
    "joined": {"sql": "SELECT sum(amount) FROM orders o, customers c WHERE c.id = o.customer_id AND NOT is_test"},
    "paid_share": {
        "sql": "WITH t AS (SELECT count(CASE WHEN status = 'paid' THEN 1 END) AS paid, count(*) AS n FROM orders)"
        " SELECT 1.0 * paid / n FROM t"
    },
    "per_customer": {
        "sql": "SELECT avg(total) FROM (SELECT customer_id, sum(amount) AS total FROM orders GROUP BY customer_id) t"
    },
    "held": {"sql": "SELECT sum(units) FROM stock", "over_time": "last"},
    "ever": {"sql": "SELECT sum(amount) FROM orders", "over_time": "running"},
    "retention": {
        "sql": "WITH b AS (SELECT customer_id, sum(amount) v FROM orders WHERE placed_on < :period_start GROUP BY 1),"
        " a AS (SELECT customer_id, sum(amount) AS v FROM orders WHERE placed_on < :period_end GROUP BY 1)"
        " SELECT 1.0 * sum(a.v) / sum(b.v) FROM b LEFT JOIN a ON a.customer_id = b.customer_id"
    },
    "latest": {"sql": "SELECT sum(units) FROM stock WHERE counted_on = (SELECT max(counted_on) FROM stock)"},
    "apart": {"sql": "SELECT (SELECT sum(amount) FROM orders) - (SELECT sum(units) FROM stock)"},
    "share": {"sql": "SELECT 1.0 * sum(amount) / max(t.v) FROM orders CROSS JOIN (SELECT sum(amount) v FROM orders) t"},
    "broken": {"sql": "SELECT sum(amont) FROM orders"},
    "grouped": {"sql": "SELECT sum(amount) FROM orders GROUP BY status"},
    "misdated": {"sql": "SELECT sum(amount) FROM orders", "time": "amount"},
}


@pytest.fixture(scope="module")
def shop(open_shop):
    return open_shop(metrics=METRICS)


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql", "mysql"])
def any_shop(open_shop, request):
    return open_shop(request.param, metrics=METRICS)


@pytest.mark.parametrize(("first_month", "first_day"), [(1, "monday"), (12, "sunday")])
def test_grains_are_those_of_the_calendar(any_shop, first_month, first_day):
    calendar = Calendar(date(2026, 2, 15), first_month, first_day)
    for grain in ("week", "month", "quarter", "year"):
        expected = Counter()
        for *_, amount, day in ORDERS:
            expected[str(calendar.on(date.fromisoformat(day)).read(f"this {grain}").dates.start)] += amount
        assert any_shop.rows("sold", grain, calendar=calendar) == sorted(expected.items())


@pytest.mark.parametrize("basis", ["fiscal", "calendar"])
def test_a_grain_is_of_the_kind_that_it_or_the_period_states(shop, basis):
    calendar = Calendar(date(2026, 2, 15), 2, basis=basis)

    def first_days(*by, **options):
        return {row[0][5:] for row in shop.rows("sold", *by, calendar=calendar, **options)}

    assert first_days("year") == first_days(f"{basis}_year") == {"02-01" if basis == "fiscal" else "01-01"}
    assert first_days("fiscal_year", order=("-fiscal_year",)) == first_days("year", during="FY26") == {"02-01"}
    assert first_days("calendar_year") == first_days("year", during="calendar 2025") == {"01-01"}
    assert shop.draft("sold", "fiscal_quarter").metrics.slicing == {"by": ["fiscal_quarter"], "grain": "quarter"}
    with pytest.raises(BadQuery, match="choose among calendar_year and fiscal_year"):
        shop.draft("sold", "fiscal_year", "calendar_year")


def test_balances_stand_at_each_periods_end_beside_other_metrics(any_shop):
    assert any_shop.rows("held ever sales retention", "month", during="2025-01-20..2025-04-01") == [
        ("2025-01-01", 17, 100, 1, None),
        ("2025-02-01", 9, 180, 2, 1.5),
        ("2025-03-01", None, 200, 1, 1.0),
    ]
    assert any_shop.rows("held ever") == [(9, 1250)]
    assert any_shop.rows("held", "depot", during="February 2025") == [("East", 9)]


def test_a_key_that_is_not_unique_repeats_no_row(any_shop):
    draft = any_shop.draft("sold", "team")
    assert any_shop.run(draft) == [("Green", 1057), (None, 193)]
    assert draft.metrics.notes == (
        "reps has several rows for some values of rep_id. Where they disagree, the slice is blank.",
    )


@settings(max_examples=8)
@given(data=st.data())
def test_slices_add_up_to_the_total(shop, data):
    name = data.draw(st.sampled_from(["sold", "joined"]))
    known = [one.name for one in shop.metrics.figure(name, Rights()).dimensions]
    by = data.draw(st.lists(st.sampled_from([*known, "quarter"]), min_size=1, max_size=3))
    assert sum(row[-1] for row in shop.rows(name, *by)) == {"sold": 1250, "joined": 240}[name]


def test_two_roads_to_one_table_are_told_apart(shop):
    assert shop.rows("sold", "customer.region") == [("North", 1150), ("South", 70), (None, 30)]
    assert shop.rows("sold", "referring_customer__region") == [(None, 1100), ("South", 100), ("North", 50)]
    with pytest.raises(BadQuery, match=r"could be customer\.region or referring_customer\.region"):
        shop.draft("sold", "region")
    assert shop.rows("joined", "region", limit=1) == [("North", 150)]


def test_figures_that_do_not_add_up_are_worked_out_for_each_slice(shop):
    assert shop.rows("paid_share buyers", "customer.region", order=("region",)) == [
        ("North", 1, 2),
        ("South", 0.5, 1),
        (None, 0.67, 1),
    ]
    assert shop.rows("per_customer", "region") == [("North", 575), ("South", 70), (None, 10)]
    assert shop.rows("retention", "region", during="2025-02-03..2026-02-01") == [("South", 2.33), ("North", 1)]


@pytest.mark.parametrize(
    ("where", "total"),
    [
        ("status = paid", 1217),
        ("status != 'paid'", 33),
        ("status IS NULL", 3),
        ("status NOT IN ('open', NULL) AND amount BETWEEN 20 AND 50", 110),
        ("NOT customer.is_test", 240),
        ("customer.name = 'O''Hara {{ x }}'", 20),
        ("customer.name contains RIL", 70),
        ("customer.name contains %", None),
        ("placed_on>=2026-01-04", 1040),
        ("placed_on__month = '2025-02-01'", 80),
    ],
)
def test_filters(shop, where, total):
    assert shop.rows("takings", where=where) == [(total,)]


@pytest.mark.parametrize("text", ["a = 1 OR 1 = 1", "a = 'x'; DROP TABLE t", "a IN (SELECT 1)", "lower(a) = 'x'", ""])
def test_a_filter_is_no_way_in_for_sql(text):
    with pytest.raises(BadQuery, match="is not a filter"):
        read_filters(text)


def test_values_stay_text(any_shop):
    for value in ("x' OR '1'='1", "\\' OR 1=1 -- ", ":today %s"):
        wanted = Slice(where=(Filter("status", (value,)),))
        assert any_shop.run(any_shop.metrics.draft(["sales"], wanted, Rights(), any_shop.calendar)) == [(0,)]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("retention", {}, "is defined for a period"),
        ("latest", {"during": "2025"}, 'already chooses dates by counted_on.*over_time = "last"'),
        ("apart", {"where": "status = paid"}, "no slicing apart by status"),
        ("share", {"where": "status = paid"}, "a total that is worked out apart"),
        ("per_customer", {"during": "2025"}, "rows have no date"),
        ("held", {"where": "counted_on > '2025-01-01'"}, "is a balance"),
        ("ever", {"during": "2025", "grain": "day"}, "at most 60 times"),
        ("sold held", {"where": "depot = East"}, "no dimension depot for sold"),
        ("sold", {"where": "amount = many"}, "is a number"),
        ("sold", {"order": ("size",)}, "no column size to sort by"),
        ("broken", {}, r"amont.*Mend it in \[metrics.broken\]"),
        ("grouped", {}, "leave out GROUP BY"),
        ("misdated", {}, "holds no dates"),
        ("sold", {"where": "customer = Acme"}, r"customer is a table\. Name one of its columns: customer\.name"),
        ("sodl", {}, "Did you mean sold"),
    ],
)
def test_what_cannot_be_sliced_rightly_says_why(shop, name, options, message):
    with pytest.raises(BadQuery, match=message):
        shop.draft(name, **options)


def test_a_time_that_may_mislead_is_named_or_not_taken(scratch, tmp_path):
    database = scratch("sqlite")
    database.execute(
        "CREATE TABLE depots (id INTEGER PRIMARY KEY, opened_on DATE)",
        "CREATE TABLE bays (depot_id INTEGER REFERENCES depots, size INTEGER)",
        "CREATE TABLE counts (depot_id INTEGER REFERENCES depots, units INTEGER, taken_at TIMESTAMP)",
    )
    metrics = {
        "room": {"sql": "SELECT sum(size) FROM bays"},
        "held": {"sql": "SELECT sum(units) FROM counts", "over_time": "last"},
        "usual": {"sql": "SELECT avg(n) FROM (SELECT depot_id, sum(units) AS n FROM counts GROUP BY 1) t"},
    }
    shop = Shop(database.url, tmp_path, metrics=metrics)
    assert shop.draft("room", during="2025").metrics.notes == ("Rows are dated by depots.opened_on.",)
    assert "only the rows with the very last taken_at" in shop.draft("held").metrics.notes[0]
    with pytest.raises(BadQuery, match="rows have no date"):
        shop.draft("usual", during="2025")


@pytest.mark.parametrize("rows", ["counts", "days, counts WHERE days.id = day_id AND units > 0"])
def test_a_balance_that_a_table_of_dates_dates_stands_at_its_own_last_day(scratch, tmp_path, rows):
    database = scratch("sqlite")
    database.execute(
        "CREATE TABLE days (id INTEGER PRIMARY KEY, day DATE)",
        "CREATE TABLE counts (day_id INTEGER REFERENCES days, units INTEGER)",
        "INSERT INTO days VALUES (1, '2025-01-10'), (2, '2025-01-20'), (3, '2025-01-31'), (4, '2030-01-01')",
        "INSERT INTO counts VALUES (1, 5), (2, 7), (2, 1)",
    )
    shop = Shop(
        database.url, tmp_path, metrics={"held": {"sql": f"SELECT sum(units) FROM {rows}", "over_time": "last"}}
    )
    assert shop.rows("held") == shop.rows("held", during="January 2025") == [(8,)]
    assert shop.rows("held", "month") == [("2025-01-01", 8)]


def test_a_stored_draft_moves_with_the_day_and_grows_with_its_period(shop):
    draft = shop.draft("ever sold", "month", during="year to date", calendar=shop.calendar.on(date(2025, 2, 1)))
    assert shop.run(draft) == [("2025-02-01", 150, 50)]
    later = as_of_today(draft, Asking("", Rights(), shop.calendar.on(date(2026, 1, 31))), shop.databases)
    rows = shop.run(later)
    assert (len(rows), rows[0], rows[-1]) == (12, ("2025-02-01", 180, 80), ("2026-01-01", 250, 40))


def test_roles_decide_which_metrics_and_dimensions_exist(shop):
    rights = Rights(hide=("stock", "customers.region"), contact="#data")
    listed = {metric.name: outline for metric, outline in shop.metrics.usable(rights)}
    assert "held" not in listed and "customer.name" in listed["sold"].dimensions
    assert not [name for name in listed["sold"].dimensions if "region" in name]
    with pytest.raises(Restricted, match=r"^The metric held is restricted\. Ask #data\.$"):
        shop.draft("held", rights=rights)
    with pytest.raises(BadQuery) as error:
        shop.draft("helt", rights=rights)
    assert "held" not in str(error.value)


def test_any_select_gives_its_aggregates_and_its_rows(shop):
    figure = shop.metrics.figure("SELECT sum(amount) FILTER (WHERE status = 'paid') / count(*) FROM orders", Rights())
    region = figure.dimension("customer.region")
    query = (
        figure.rows([region], Bounds.named("p"))
        .select(*aggregates_in(figure.value()))
        .where(figure.column(region).eq("North"))
    )
    days = {"p_start": date(2025, 1, 1), "p_end": date(2026, 1, 1)}
    assert figure.time.name == "placed_on"
    assert figure.database.query(sql_of(query, "sqlite"), Rights(), parameters=days).rows == ((150, 2),)
