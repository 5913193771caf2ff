import json
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner

from agent.database.databases import Databases
from agent.database.default_filters.applying import with_default_filters
from agent.database.rights import Rights
from bot.cli.main import askrow
from bot.settings.loading import load_settings
from tests.support.manifests import model, source, write_manifest

LAYERED = """
CREATE SCHEMA raw; CREATE SCHEMA marts;
CREATE TABLE raw.account (id INT, is_test BOOLEAN);
CREATE TABLE marts.dim_accounts AS FROM (VALUES (1, false, 0), (2, NULL, NULL), (3, true, 0))
    v(account_id, is_test, is_deleted);
CREATE TABLE marts.fct_invoices AS FROM (VALUES (1, 10), (2, 20), (3, 40)) v(account_id, amount);
CREATE TABLE marts.experiments AS FROM (VALUES (true, 7, true)) v(is_test, test, passed_test);
CREATE VIEW marts.totals AS SELECT sum(amount) AS amount FROM marts.fct_invoices;
CREATE VIEW marts.real_accounts AS SELECT count(*) AS n FROM marts.dim_accounts WHERE NOT is_test AND is_deleted = 0;
CREATE TABLE budget (amount INT);
"""
FLAT = "CREATE TABLE till (a INT); CREATE TABLE visits (a INT); CREATE TABLE clean (a INT); CREATE TABLE sales (a INT)"


def init(script, *options):
    with duckdb.connect("wh.duckdb") as connection:
        connection.execute(script)
    result = CliRunner().invoke(askrow, ["init", "wh.duckdb", *options], catch_exceptions=False)
    return " ".join(result.output.split()), load_settings()


def test_it_proposes_the_marts_and_leaves_out_test_rows():
    output, settings = init(LAYERED)
    written = settings.databases["wh"]
    assert (written.allow, written.preferred) == (("main.*", "marts.*"), ("marts.*",))
    assert list(written.default_filters) == ["marts.dim_accounts"]
    assert written.deprecated == {
        "marts.totals": "It may count test accounts and deleted accounts. Use marts.fct_invoices."
    }
    assert "1 in raw" in output and "is_test IS NOT TRUE" in output
    database = Databases.of(settings)["wh"]
    filtered = with_default_filters(database.check("SELECT sum(amount) FROM fct_invoices", Rights()), database)
    assert database.run(filtered.query).rows == ((30,),)


@pytest.mark.parametrize("options", [(), ("--dbt", "data/transform")])
def test_it_finds_a_dbt_project_and_keeps_what_no_mart_holds(tmp_path, options):
    project = tmp_path / "data" / "transform"
    manifest = write_manifest(
        project / "out",
        source("shop", "till", schema="main"),
        source("shop", "visits", schema="main"),
        model("clean", parents=["shop.till"], original_file_path="models\\staging\\clean.sql"),
        model("sales", parents=["clean"]),
    )
    (project / "dbt_project.yml").write_text("name: shop\ntarget-path: out\n")
    Path("manifest.json").write_text(json.dumps({"name": "A web app"}))
    output, settings = init(FLAT, *options)
    written = settings.databases["wh"]
    assert (written.dbt_manifest, written.allow) == (manifest, ("main.sales", "main.visits"))
    assert 'dbt_manifest = "data/transform/out/manifest.json"' in Path("askrow.toml").read_text()
    assert "Warning" not in output


def test_a_project_without_a_manifest_is_pointed_out():
    Path("dbt_project.yml").write_text("name: [")
    output, settings = init(FLAT)
    assert "has no manifest. Run `dbt compile`" in output
    assert (settings.databases["wh"].dbt_manifest, settings.databases["wh"].allow) == (None, ())


def test_rows_with_a_time_of_deletion_are_left_out_and_what_points_to_them_stays():
    output, settings = init("""
        CREATE TABLE users (id INT PRIMARY KEY, is_test BOOLEAN, deleted_at TIMESTAMP);
        CREATE TABLE orders (user_id INT REFERENCES users, amount INT, date_deleted DATE, undeleted_at DATE);
        INSERT INTO users VALUES (1, false, NULL), (2, false, '2026-01-01'), (3, true, NULL);
        INSERT INTO orders VALUES (1, 1, NULL, '2026-01-01'), (2, 2, NULL, NULL), (3, 4, NULL, NULL),
            (1, 8, '2026-01-01', NULL);
    """)
    assert "users: deleted_at IS NULL (rows that point to the others still count)" in output
    database = Databases.of(settings)["wh"]
    query = database.check("SELECT (SELECT count(*) FROM users), sum(amount) FROM orders", Rights())
    assert database.run(with_default_filters(query, database).query).rows == ((1, 3),)


def test_a_seed_that_models_read_as_a_source_is_a_copy():
    write_manifest(
        Path(),
        model("till", resource_type="seed"),
        source("shop", "till", schema="main"),
        model("sales", parents=["shop.till"]),
    )
    _, settings = init(FLAT)
    assert settings.databases["wh"].allow == ("main.clean", "main.sales", "main.visits")
