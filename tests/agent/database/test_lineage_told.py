"""What is told of where a table comes from, and to whom."""

import pytest

from agent.core.errors import BadQuery
from agent.database.lineage.account import lineage_of
from agent.database.rights import Rights
from tests.support.manifests import exposure, model, source, write_manifest

STAGED = """
with source as (select * from "dev"."raw"."staff"),  -- Ask Jane Roe.
renamed as (select id as person_id, trim(nm) as name, sal as salary from source where nm <> 'Zabriskie')
select * from renamed
"""
PEOPLE = """
select p.*, coalesce(sum(s.cents) / 100, 0) as sold
from dev_staging.stg_people p left join billing.sales s on s.seller = p.person_id group by all
"""


@pytest.fixture(scope="module")
def told(scratch, tmp_path_factory):
    database = scratch("duckdb")
    database.execute(
        "CREATE SCHEMA raw",
        "CREATE SCHEMA staging",
        "CREATE TABLE raw.staff (id INT, nm TEXT, sal INT)",
        "CREATE TABLE raw.unused (id INT)",
        "CREATE TABLE staging.stg_people (person_id INT, name TEXT, salary INT)",
        "CREATE TABLE people (person_id INT, name TEXT, salary INT, sold INT)",
        "CREATE TABLE bonuses (person_id INT)",
        "CREATE TABLE ranks (who INT)",
        "CREATE TABLE copies (who INT)",
        "CREATE VIEW best AS SELECT max(sold) AS most FROM people",
    )
    manifest = write_manifest(
        tmp_path_factory.mktemp("dbt"),
        source("hr", "staff", loader="fivetran", description="Holds sal, the yearly pay"),
        source("till", "sales", schema="billing"),
        model("stg_people", STAGED, ["hr.staff"], schema="dev_staging"),
        model("people", PEOPLE, ["stg_people", "till.sales"], meta={"owner": "Data team"}),
        model("bonuses", "", ["people"], raw_code="{{ config(a='b') }} select person_id from {{ ref('people') }}"),
        model("ranks", "", ["bonuses"], raw_code="select {{ rank_of('x') }} as who from {{ ref('bonuses') }}"),
        exposure("Payroll", ["bonuses"], url="https://bi.example/1", owner={"name": "Ana"}),
    )
    opened = {}

    def tell(table, column="", hide=(), rows=(), **settings):
        if str(settings) not in opened:
            opened[str(settings)] = database.open(dbt_manifest=manifest, allow=["main.*"], **settings)
        lines = lineage_of(opened[str(settings)], Rights(hide=hide, rows=rows), table, column)
        parts = ((line.text, line.prose, line.sql and line.sql.sql("duckdb", comments=False)) for line in lines)
        return "\n".join(" ".join(filter(None, each)) for each in parts)

    return tell


def test_a_column_is_followed_to_its_source_through_tables_outside_allow(told):
    assert told("people", "NAME").splitlines()[1:6] == [
        "Owner: Data team",
        "people.name is a copy of staging.stg_people.name.",
        "staging.stg_people.name is computed from raw.staff.nm.",
        "  Expression: TRIM(nm) AS name",
        "raw.staff.nm has no known origin further up.",
    ]
    assert "from “hr” loaded by fivetran. It cannot be queried." in told("people", "name")


def test_a_view_and_a_source_that_the_database_does_not_show_are_followed(told):
    text = told("best", "most")
    assert "best.most is computed from people.sold." in text
    assert "people.sold is computed from billing.sales.cents." in text


def test_a_template_is_read_only_if_it_needs_no_dbt(told):
    assert "bonuses.person_id is a copy of people.person_id." in told("bonuses", "person_id")
    assert "ranks.who cannot be traced further" in told("ranks", "who")
    assert "dbt has not compiled it" in told("ranks")


def test_what_uses_a_table(told):
    assert told("people").splitlines()[-3:] == [
        "It is used by bonuses, best.",
        "Through other tables, it feeds ranks.",
        "bonuses feeds the dashboard Payroll. https://bi.example/1, owner Ana",
    ]


def test_settings_say_where_a_table_comes_from(told):
    built = {"copies": "SELECT id + 1 AS who FROM raw.unused", "ranks": ["copies"]}
    assert "copies.who is computed from raw.unused.id." in told("copies", "who", built_from=built)
    assert "ranks is built from copies.\ncopies is built from raw.unused." in told("ranks", built_from=built)


@pytest.mark.parametrize(
    ("rules", "secrets"),
    [
        ({"hide": ("people.salary",)}, ["salary", "sal,", "sal "]),
        ({"hide": ("raw.*",)}, ["staff", "fivetran", "nm"]),
        ({"deny": ["stg_people"]}, ["stg_people"]),
        ({"hide": ("billing.*",)}, ["sales", "cents", "till"]),
        ({"hide": ("*.cents",)}, ["cents"]),
        ({"hide": ("bonuses",)}, ["bonuses", "Payroll"]),
        ({"rows": (("people", "person_id = 1"),)}, ["Zabriskie"]),
    ],
)
def test_what_is_restricted_is_never_named(told, rules, secrets):
    def everything(**rules):
        for table in ("people", "best", "bonuses", "ranks", "stg_people", "raw.staff", "billing.sales"):
            for column in ("", "name", "sold", "salary", "sal", "most", "cents"):
                try:
                    yield told(table, column, **rules)
                except BadQuery as error:
                    yield str(error).replace(table, "").replace(column, "")

    assert all(any(secret in text for text in everything()) for secret in secrets)
    restricted = "\n".join(everything(**rules))
    assert [secret for secret in secrets if secret in restricted] == []
    assert "people is a dbt model" in restricted


def test_a_table_that_is_hidden_or_feeds_nothing_is_like_one_that_is_not_there(told):
    for table in ("bonuses", "raw.unused", "nothing"):
        with pytest.raises(BadQuery, match=rf"^There is no table {table}\.$"):
            told(table, hide=("bonuses",))
