import json

import pytest
from redis import Redis

from agent.analysis.drivers.axes import Naming
from agent.analysis.drivers.comparison import Periods
from agent.analysis.drivers.explaining import explain
from agent.config.settings import AgentSettings
from agent.core.budget import Budget, BudgetSettings
from agent.core.errors import BadQuery, Restricted, SetupError
from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.flows.comparing import Comparison
from agent.metrics.drafting import sliced
from agent.metrics.metrics import Metrics
from agent.metrics.request import Slice
from tests.support.semantic_project import manifest
from workers.store.rules import RedisRuleStore

DBT = {"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json"}, "nodes": {}}


def project(folder, semantic):
    (folder / "manifest.json").write_text(json.dumps(DBT))
    (folder / "semantic_manifest.json").write_text(json.dumps(semantic))
    return {"dbt_manifest": folder / "manifest.json"}


@pytest.fixture(scope="module")
def shop(open_shop, tmp_path_factory):
    semantic = manifest()
    lost = semantic["metrics"][1] | {"name": "lost", "type_params": {"measure": {"name": "gone"}}}
    semantic["metrics"] += [lost, semantic["metrics"][1] | {"name": "novel", "type": "of_a_later_dbt"}]
    again = {"base_measure": {"name": "sales"}, "conversion_measure": {"name": "buyers"}, "entity": "customer"}
    inputs = {"metrics": [{"name": "sold"}, {"name": "sold_north"}]}
    semantic["metrics"] += [
        semantic["metrics"][1] | {"name": name, "type": kind, "type_params": parameters}
        for name, kind, parameters in (
            ("converted", "conversion", {"conversion_type_params": again | {"calculation": "conversions"}}),
            ("elsewhere", "derived", inputs | {"expr": "sold - sold_north"}),
            ("north", "derived", inputs | {"expr": "100.0 * sold_north / sold"}),
            ("opening", "cumulative", {"measure": {"name": "sold"}}),
            ("filled", "simple", {"measure": {"name": "sales", "join_to_timespine": True, "fill_nulls_with": 0}}),
        )
    ]
    own = {"own": {"sql": "SELECT max(amount) FROM orders"}}
    return open_shop(
        "duckdb",
        database=project(tmp_path_factory.mktemp("dbt"), semantic),
        metrics=own,
        answers={"fiscal_year_start": 2},
    )


def test_kinds_of_metrics_side_by_side(shop):
    assert shop.rows("takings basket buyers sold_north own", "customer__region") == [
        ("North", 1150, 383.33, 2, 1150, 1000),
        ("South", 70, 35, 1, None, 40),
        (None, 30, 10, 2, None, 20),
    ]
    assert shop.rows("held", "depot", during="January 2025") == [("East", 12), ("West", 5)]
    assert shop.draft("sold").formats == {"sold": "money"}


def test_grains_and_periods_are_the_calendars(shop):
    assert shop.rows("sold", "metric_time__quarter", during="FY2026") == [
        ("2025-02-01", 100),
        ("2025-05-01", 10),
        ("2025-11-01", 40),
    ]
    assert shop.rows("sold", "placed_on__week", during="2025-01-01..2025-03-01") == [
        ("2025-01-26", 150),
        ("2025-02-02", 30),
    ]


def test_a_cumulative_metric_is_not_added_up_over_days(shop):
    assert shop.rows("sold_ever sold_ytd", during="March 2025") == [(200, 100)]
    assert shop.rows("sold_ever sold_ytd") == [(1250, 1000)]
    assert shop.rows("sold_ever", "month", during="2025-02-01..2025-04-01") == [
        ("2025-02-01", 180),
        ("2025-03-01", 200),
    ]


def test_an_offset_reaches_before_the_period(shop):
    assert shop.rows("growth", "month", during="February 2025") == [("2025-02-01", -20)]
    with pytest.raises(BadQuery, match="by a time grain"):
        shop.draft("growth", during="February 2025")


def test_months_that_have_not_begun_have_no_row(shop):
    assert shop.rows("growth sold_ever filled", "month", during="2026") == [
        ("2026-01-01", None, 250, 1),
        ("2026-02-01", 960, 1250, 1),
    ]


def test_the_reader_is_told_what_dbt_makes_of_a_month(shop):
    draft = shop.draft("opening", "month", during="February 2025")
    assert shop.run(draft) == [("2025-02-01", 150)]
    assert "opening is the running figure at the start of each month" in draft.metrics.notes[0]
    assert "only part of a month" in shop.draft("growth", "month", during="last 30 days").metrics.notes[0]
    assert not shop.draft("growth sold_ever", "month", during="last quarter").metrics.notes
    with pytest.raises(BadQuery, match="not its time dimension"):
        shop.draft("sold_ever", "placed_on__month")


def test_a_conversion_is_sliced_as_its_first_event_is(shop):
    assert shop.rows("converted", "status", during="February 2025") == [("open", 1), ("paid", 1)]


def test_values_and_names_never_reach_jinja(shop):
    assert shop.rows("sold", where="name = 'O''Hara {{ x }}' AND amount >= '20' AND customer = 3") == [(20,)]
    with pytest.raises(BadQuery, match="There is no dimension"):
        shop.draft("sold", "region') }} {{ 1 / 0")


def test_as_a_figure(shop):
    basket = shop.metrics.figure("basket", Rights())
    assert basket.time.name == "placed_on" and not basket.takes_period
    for name, expected in (("basket", 40), ("sold_north", 50), ("held", 9), ("sold_ever", 180)):
        figure = shop.metrics.figure(name, Rights())
        wanted = Slice(grain="month", during=shop.calendar.read("February 2025"))
        assert shop.run(sliced([figure], wanted, shop.calendar)) == [("2025-02-01", expected)], name


def test_why_a_metric_changed(shop):
    naming, periods = Naming(lambda _: (), lambda _: None), Periods(shop.calendar.read("February 2025"))
    for name in ("basket", "sold_north", "held"):
        found = explain(
            shop.metrics.figure(name, Rights()),
            periods,
            budget=Budget(BudgetSettings()),
            calendar=shop.calendar,
            naming=naming,
        )
        assert [(found.before,), (found.after,)] == [
            shop.rows(name, during=f"{month} 2025")[0] for month in ("January", "February")
        ], name


def test_a_slice_that_is_gone_fell_to_nothing_unless_it_is_a_balance_or_a_rate(shop):
    def compared(name, by):
        figure = shop.metrics.named(name, Rights()).sliceable(Rights())
        wanted = Slice((by,), during=shop.calendar.read("2024"))
        return shop.run(Comparison(figure, wanted, shop.calendar.read("January 2025"), shop.calendar).as_wanted())

    for name, by, after in (("sold", "status", 0), ("basket", "status", None), ("held", "depot", None)):
        assert {row[2] for row in compared(name, by)} == {after}, name


def test_a_derived_difference_counts_no_rows_as_nothing_and_a_derived_share_changes_by_points(shop):
    def compared(name, *by):
        figure = shop.metrics.named(name, Rights()).sliceable(Rights())
        wanted = Slice(by, during=shop.calendar.read("February 2025"))
        return shop.run(Comparison(figure, wanted, shop.calendar.read("March 2025"), shop.calendar).as_wanted())

    assert compared("elsewhere", "status") == [("open", 0, 30, 30, None), ("paid", 20, 0, -20, -100)]
    assert compared("north") == [(None, 62.5, None)]


def test_roles(shop):
    rights = Rights(hide=("customers.region", "stock"))
    listed = {metric.name: outline for metric, outline in shop.metrics.usable(rights)}
    assert not {"held", "sold_north"} & listed.keys()
    assert "name" in listed["sold"].dimensions and "region" not in listed["sold"].dimensions
    with pytest.raises(Restricted):
        shop.draft("sold_north", rights=rights)


def test_broken_metrics_are_named(shop):
    lost, novel = shop.metrics.problems()
    assert lost == "The metric lost does not work. No semantic model has the measure gone. Mend it in the dbt project."
    assert novel.startswith("The metric novel does not work.")


def test_a_filter_reaches_as_far_as_a_slice(open_shop, tmp_path):
    semantic = manifest()
    customers, stock = semantic["semantic_models"][1:]
    customers["entities"].append({"name": "stock", "type": "foreign", "expr": "id"})
    stock["entities"].append({"name": "shelf", "type": "foreign", "expr": "units"})
    shop = open_shop("duckdb", database=project(tmp_path, semantic))
    assert shop.rows("sold", where="customer__stock__depot = West") == [(20,)]
    assert shop.rows("sold", where="customer__stock__shelf = 12") == [(70,)]
    assert shop.rows("sold", where="customer__stock__counted_on__month = 2025-02-01") == [(1000,)]
    assert shop.rows("sold", where="placed_on__month = 2025-02-01") == [(80,)]


def test_an_entity_that_is_not_unique_is_told(open_shop, tmp_path):
    semantic = manifest()
    orders, customers = semantic["semantic_models"][:2]
    orders["entities"].append({"name": "rep", "type": "foreign", "expr": "rep_id"})
    reps = {"name": "reps", "node_relation": {"alias": "reps", "schema_name": "main", "database": "built_as"}}
    reps |= {
        "entities": [{"name": "rep", "type": "primary", "expr": "rep_id"}],
        "dimensions": [{"name": "team", "type": "categorical"}],
    }
    semantic["semantic_models"].append(customers | reps)
    shop = open_shop("duckdb", database=project(tmp_path, semantic))
    assert "reps has several rows for one rep" in shop.draft("sold", "team").metrics.notes[0]
    assert not shop.draft("sold", "region", where="team = Red").metrics.notes


@pytest.mark.parametrize(
    "spoiled", ['{"semantic_models": [{"na', '{"semantic_models": [{"name": "x"}], "metrics": [{"name": "y"}]}']
)
def test_the_last_good_manifest_stays_in_use(open_shop, tmp_path, spoiled):
    settings = {"database": project(tmp_path, manifest()), "home": tmp_path / "home"}
    running = open_shop("duckdb", **settings)
    assert "sales" in running.metrics.defined()
    (tmp_path / "semantic_manifest.json").write_text(spoiled)
    assert running.rows("sales") == open_shop("duckdb", **settings).rows("sales") == [(8,)]
    assert "the last good ones stay in use" in running.metrics.problems()[0]


def test_a_new_machine_finds_the_last_good_manifests_in_redis(open_shop, tmp_path, redis_url):
    database = {"url": open_shop("duckdb").url, **project(tmp_path, manifest())}

    def defined(home):
        settings = AgentSettings.model_validate({"databases": {"shop": database}, "home": tmp_path / home})
        with Redis.from_url(redis_url, decode_responses=True) as client:
            metrics = Metrics(settings, Databases.of(settings, RedisRuleStore(client)))
            return metrics.named("takings", Rights()).name

    assert defined("first") == "sold"
    for name in ("manifest.json", "semantic_manifest.json"):
        (tmp_path / name).write_text("{")
    assert defined("second") == "sold"


def test_a_time_dimension_of_numbers_gives_no_period(open_shop, tmp_path):
    semantic = manifest()
    semantic["semantic_models"][0]["dimensions"][2]["expr"] = "rep_id"
    shop = open_shop("duckdb", database=project(tmp_path, semantic))
    assert shop.rows("sold") == [(1250,)]
    with pytest.raises(BadQuery, match="no time dimension that holds dates"):
        shop.draft("sold", during="2025")


def test_dbts_manifest_alone_will_do(open_shop, tmp_path):
    semantic = manifest()
    parts = {part: {each["name"]: each for each in semantic[part]} for part in ("semantic_models", "metrics")}
    spine = {"name": "days", "alias": "days", "schema": "main", "database": "built_as", "relation_name": "main.days"}
    spine |= {"resource_type": "model", "time_spine": {"standard_granularity_column": "day"}}
    (tmp_path / "manifest.json").write_text(
        json.dumps(DBT | parts | {"nodes": {"model.shop.days": spine}}), "utf-8-sig"
    )
    shop = open_shop("duckdb", database={"dbt_manifest": tmp_path / "manifest.json"})
    assert shop.rows("sold sold_ever", during="March 2025") == [(20, 200)]


def test_without_metricflow_the_cure_is_named(open_shop, tmp_path, monkeypatch):
    database = project(tmp_path, manifest())
    with pytest.raises(SetupError, match=r"writes no SQL for sqlite\. Define them as \[metrics"):
        open_shop("sqlite", database=database).draft("sold")
    monkeypatch.setattr("agent.metrics.dbt.layer.find_spec", lambda name: None)
    assert open_shop("duckdb", database=database).metrics.problems() == [
        "dbt's metrics need MetricFlow. Install askrow[metricflow]."
    ]
