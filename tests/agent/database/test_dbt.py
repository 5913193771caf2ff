"""What a dbt manifest, or the settings that stand in for one, add to a schema."""

import json
import random

import pytest

from agent.config.databases import DatabaseSettings
from agent.core.errors import SetupError
from agent.database.databases import Databases
from agent.database.dbt.parsing import read_manifest
from agent.database.rights import Rights
from agent.database.schema import NO_REASON
from tests.support.manifests import check, exposure, model, semantic_model, source, write_manifest


@pytest.fixture(scope="module")
def warehouse(scratch):
    database = scratch("duckdb")
    database.execute(
        "CREATE SCHEMA raw",
        "CREATE TABLE raw.sales (id INT, who INT)",
        "CREATE TABLE clients (client_no INT, name TEXT)",
        "CREATE TABLE sales (sale_no INT, buyer INT, shop INT, day DATE, state TEXT, total INT)",
        "CREATE TABLE shop_days (shop INT, day DATE)",
        "CREATE TABLE sales_v1 (sale_no INT)",
        "CREATE TABLE takings (day DATE)",
        "COMMENT ON TABLE takings IS 'DEPRECATED, use sales'",
        "COMMENT ON COLUMN sales.total IS 'Deprecated: use net'",
    )
    return database


@pytest.fixture
def tables(warehouse, tmp_path):
    def read(*entries, hide=(), **settings):
        if entries:
            settings["dbt_manifest"] = write_manifest(tmp_path, *entries)
        databases = Databases({"wh": DatabaseSettings(url=warehouse.url, **settings)}, {}, home=tmp_path / "home")
        return {table.id.label: table for table in databases["wh"].schema(Rights(hide=hide)).tables}

    return read


def joins(table):
    return {key.columns: (key.target.label, key.target_columns) for key in table.foreign_keys if key.declared}


MODELS = (model("clients"), model("sales"), model("shop_days"))
TO_CLIENTS = {("buyer",): ("clients", ("client_no",))}


def test_tests_give_keys_joins_and_values(tables):
    found = tables(
        *MODELS,
        check("unique", "clients", "CLIENT_NO"),
        check("not_null", "clients", "client_no"),
        check("unique", "clients", "name"),
        check("unique_combination_of_columns", "shop_days", None, combination_of_columns=["shop", "day"]),
        check("relationships", "sales", "buyer", to="ref('shop', 'clients')", field="client_no"),
        check("accepted_values", "sales", "state", values=["open", "paid"]),
    )
    assert (found["clients"].primary_key, found["clients"].unique) == (("client_no",), (("name",),))
    assert found["shop_days"].unique == (("shop", "day"),)
    assert joins(found["sales"]) == TO_CLIENTS
    state = found["sales"].column("state")
    assert (state.labels, state.is_enum) == (("open", "paid"), False)


def test_a_test_that_promises_nothing_gives_nothing(tables):
    found = tables(
        *MODELS,
        check("unique", "sales", "buyer", {"where": "state = 'open'"}),
        check("unique", "sales", "shop", {"severity": "WARN"}),
        check("unique", "sales", "day", {"enabled": False}),
        check("unique", "sales", "total", {"error_if": "> 10"}),
        check("unique", "sales", "shop || day"),
        check("unique", "sales", "sale_no"),
        check("relationships", "clients", "client_no", to="ref('sales')", field="buyer"),
    )
    assert (found["sales"].unique, joins(found["clients"])) == ((("sale_no",),), {})


@pytest.mark.parametrize(
    "key", [{"to": "ref('clients')", "to_columns": ["client_no"]}, {"expression": '"wh"."main"."clients" (client_no)'}]
)
def test_contracts_give_keys_and_joins(tables, key):
    columns = {"buyer": {"constraints": [{"type": "foreign_key", **key}]}}
    sales = model("sales", columns=columns, constraints=[{"type": "primary_key", "columns": ["sale_no"]}])
    found = tables(model("clients"), sales)["sales"]
    assert (found.primary_key, joins(found)) == (("sale_no",), TO_CLIENTS)


def test_entities_give_joins(tables):
    entities = (
        semantic_model("clients", client=("primary", "client_no")),
        semantic_model("sales", client=("foreign", "buyer")),
    )
    found = tables(*MODELS, *entities)
    assert (joins(found["sales"]), joins(found["clients"])) == (TO_CLIENTS, {})


def test_an_entity_that_is_the_key_of_many_models_gives_no_joins(tmp_path):
    keyed = [entry for name in "abcd" for entry in (model(name), semantic_model(name, id=("primary", "id")))]
    path = write_manifest(tmp_path, *keyed, model("sales"), semantic_model("sales", id=("foreign", "buyer")))
    assert {one.kind for one in read_manifest(path).constraints} == {"unique"}


def test_a_model_of_a_developers_schema_is_found_and_a_source_does_not_take_its_place(tables):
    found = tables(
        model("sales", schema="dbt_ana", description="Clean"),
        source("till", "sales", description="Raw"),
        source("crm", "clients", description="Elsewhere"),
        model("clients", description="Ours"),
    )
    assert [found[name].comment for name in ("sales", "raw.sales", "clients")] == ["Clean", "Raw", "Ours"]


def test_a_description_does_not_erase_a_deprecation(tables):
    described = model("sales", columns={"total": {"description": "In cents"}})
    found = tables(described, model("takings", description="By day"), descriptions={"takings": "Daily takings"})
    assert (found["takings"].comment, found["takings"].deprecated) == ("Daily takings", "Use sales.")
    assert found["sales"].column("total").comment == "Deprecated: use net. In cents"
    assert tables(hide=("sales",))["takings"].deprecated == NO_REASON


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ({"deprecation_date": "2020-07-01T00:00:00+02:00"}, "Its support ended on 2020-07-01."),
        ({"deprecation_date": "2999-01-01T00:00:00"}, ""),
        ({"tags": ["Deprecated"]}, NO_REASON),
        ({"config": {"meta": {"deprecated": "use sales"}}}, "Use sales."),
        ({"meta": {"deprecated": False}}, ""),
        ({"description": "Old sales. [DEPRECATED] See sales"}, "See sales."),
        ({"description": "Replaces the DEPRECATED takings. Deprecated products are left out."}, ""),
        ({"version": 1, "latest_version": 2}, "It is an old version. Use sales."),
        ({"version": 10, "latest_version": 2}, ""),
    ],
)
def test_deprecation(tables, said, reason):
    found = tables(model("sales", alias="sales_v1", **said), model("sales", version=2, latest_version=2))
    assert (found["sales_v1"].deprecated, found["sales"].deprecated) == (reason, "")


def test_preferred_tables(tables):
    found = tables(
        model("clients", access="public"),
        model("sales"),
        model("sales_v1", tags=["certified"]),
        model("shop_days", access="public", meta={"preferred": False}),
        model("takings"),
        exposure("board", ["sales", "takings"]),
    )
    assert [name for name, table in found.items() if table.preferred] == ["clients", "sales", "sales_v1"]


def test_a_table_that_metrics_are_defined_on_is_preferred(tables):
    key, measured = semantic_model("sales")
    found = tables(model("clients"), model("sales"), (key, measured | {"depends_on": {"nodes": ["model.shop.sales"]}}))
    assert [name for name, table in found.items() if table.preferred] == ["sales"]


def test_settings_say_the_same_without_dbt(tables):
    found = tables(
        joins={"sales": {"buyer": "clients.client_no"}, "sales.shop, sales.day": "shop_days.shop, shop_days.day"},
        values={"sales.state": ["open", "paid"]},
        deprecated={"*_v1": "Use sales", "clients.name": "Ask the CRM"},
        preferred=["main.*"],
    )
    assert joins(found["sales"]) == TO_CLIENTS | {("shop", "day"): ("shop_days", ("shop", "day"))}
    assert found["sales"].column("state").labels == ("open", "paid")
    assert found["sales_v1"].deprecated == "Use sales."
    assert found["clients"].column("name").comment == "DEPRECATED. Ask the CRM."
    assert [name for name, table in found.items() if table.preferred] == ["clients", "sales", "shop_days"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"joins": {"sales.buyer": "clients.client_nr"}}, r"wh.joins` names clients.client_nr.*clients.client_no"),
        ({"joins": {"sales.buyer": "clients"}}, "names the table clients. Name a column"),
        ({"joins": {"sales.shop, sales.day": "shop_days.shop"}}, "as many columns"),
        ({"joins": {"sales.shop, takings.day": "shop_days.shop, shop_days.day"}}, "of one table"),
        ({"joins": {"sales.day": "*.day"}}, "may be in sales or shop_days"),
        ({"values": {"sales": ["a"]}}, "Name a column"),
        ({"preferred": ["sales.total"]}, "Name a table"),
        ({"deprecated": {"takngs": ""}}, "Did you mean takings"),
        ({"built_from": {"clients": ["raw.sale"]}}, "Did you mean raw.sales"),
        ({"built_from": {"clients": "raw.sales"}}, "or a list of tables"),
    ],
)
def test_mistakes_in_settings(tables, settings, message):
    with pytest.raises(SetupError, match=message):
        tables(**settings)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"nodes": {"mod', "cut short"),
        ('{"metadata": {"dbt_schema_version": "https://x/dbt/manifest/v13.json"}}', "version 13.*Upgrade Askrow"),
        ('{"metadata": {"dbt_schema_version": "https://x/dbt/run-results/v6.json"}}', "run-results file"),
        (None, "does not exist"),
    ],
)
def test_the_last_good_manifest_outlasts_a_bad_one_and_a_restart(warehouse, tmp_path, caplog, content, message):
    path = write_manifest(tmp_path, model("clients", description="Good"))

    def started(home):
        return Databases({"wh": DatabaseSettings(url=warehouse.url, dbt_manifest=path)}, {}, home=tmp_path / home)["wh"]

    def comment(database):
        database.refresh()
        return database.schema(Rights()).tables[0].comment

    running = started("home")
    assert comment(running) == "Good"
    assert running.manifest_file.read() is running.manifest_file.read()
    path.write_text(content) if content else path.unlink()
    assert [comment(running), comment(running), comment(started("home"))] == ["Good"] * 3
    assert [record.msg for record in caplog.records].count("dbt_manifest_unusable") == 2
    with pytest.raises(SetupError, match=message):
        comment(started("another"))
    write_manifest(tmp_path, model("clients", description="Better"))
    assert (comment(running), running.manifest_file.problem) == ("Better", "")


def test_upstream_reaches_sources_that_the_manifest_only_names(warehouse, tmp_path):
    old = model("sales", parents=["staged"], compiled_sql="SELECT 1")
    path = write_manifest(tmp_path, old, model("staged", parents=["till.rows"]), check("unique", "staged", "a"))
    project = warehouse.open(dbt_manifest=path).dbt
    assert [node.name for node in project.upstream("model.shop.sales")] == ["staged", "rows"]
    assert [test.name for test in project.tests("model.shop.staged")] == ["unique_staged_a"]
    assert project.nodes["model.shop.sales"].compiled_sql == "SELECT 1"


def test_a_manifest_with_any_value_changed_is_read_or_refused(tmp_path):
    entries = (
        model("sales", "SELECT 1", ["till.sales"], tags=["a"], version=1, latest_version=2, meta={"owner": "x"}),
        source("till", "sales", columns={"id": {"description": "x", "constraints": [{"type": "unique"}]}}),
        check("relationships", "sales", "buyer", to="ref('clients')", field="id"),
        exposure("board", ["sales"], owner={"name": "x"}),
        semantic_model("sales", sale=("primary", "id")),
    )
    good, rng, refused = write_manifest(tmp_path, *entries).read_text(), random.Random(0), 0
    for _ in range(300):
        inner = manifest = json.loads(good)
        while isinstance(inner, dict | list) and inner:
            holder, key = inner, rng.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
            inner = holder[key] if rng.random() < 0.85 else None
        holder[key] = rng.choice([None, 7, "", "x", [], ["model"], {}, {"a": 1}, True])
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        try:
            read = read_manifest(tmp_path / "manifest.json")
        except SetupError:
            refused += 1
        else:
            assert all(parent in read.nodes for node in read.nodes.values() for parent in node.parents)
    assert 0 < refused < 300
