"""Tables of several catalogs: how SQL, rules, views and dbt name them."""

import pytest

from agent.config.databases import DatabaseSettings
from agent.core.errors import BadQuery, Restricted, SetupError
from agent.database.catalog import Catalog
from agent.database.dbt.manifest import Manifest, Node
from agent.database.dbt.project import Project
from agent.database.engines.catalogs import chosen_catalogs, chosen_schemas, read_catalogs
from agent.database.engines.opening import open_engine
from agent.database.guard.guard import Guard
from agent.database.rights import Rights
from agent.database.rules.following import Migration, covers_of, fingerprint
from agent.database.rules.memory import Cover
from agent.database.schema import Column, Table, TableId, in_catalog
from agent.database.spelling import Spelling

ANYONE = Rights()
LABELS = ("orders", "hr.staff", "raw.raw", "lake.sales.orders", "lake.hr.staff", "lake.web.clicks")


def table(label, definition=""):
    catalog, schema, name = ["", "", *label.split(".")][-3:]
    columns = (Column("id", "INT", "integer"), Column("pay", "INT", "integer"))
    return Table(
        TableId("db", in_catalog(catalog, schema), name), columns, is_view=bool(definition), definition=definition
    )


def catalog_of(*more, dialect="trino", default="prod", labels=LABELS):
    return Catalog([*map(table, labels), *more], Spelling(dialect, ()), "sales", ("db",), default)


def check(sql, rights=ANYONE, *more, **options):
    return Guard("db", catalog_of(*more, **options), DatabaseSettings(url="unused")).check(sql, rights, {})


@pytest.mark.parametrize(
    ("written", "shown", "sent"),
    [
        ("orders", "orders", "prod.sales.orders"),
        ("hr.staff", "hr.staff", "prod.hr.staff"),
        ("prod.hr.staff", "hr.staff", "prod.hr.staff"),
        ("lake.hr.staff", "lake.hr.staff", "lake.hr.staff"),
        ("lake.orders", "lake.sales.orders", "lake.sales.orders"),
        ("web.clicks", "lake.web.clicks", "lake.web.clicks"),
        ("clicks", "lake.web.clicks", "lake.web.clicks"),
    ],
)
def test_a_name_means_the_default_catalog_first_and_is_sent_in_full(written, shown, sent):
    query = check(f"SELECT id FROM {written}")
    assert (query.sql, query.executed) == (f"SELECT id FROM {shown}", f"SELECT id FROM {sent}")
    assert [one.label for one in query.tables] == [shown]


@pytest.mark.parametrize(
    "written",
    [
        "prod.web.clicks",
        "other.hr.staff",
        "lake.raw.raw",
    ],
)
def test_a_catalog_that_is_named_is_never_swapped_for_another(written):
    with pytest.raises(BadQuery):
        check(f"SELECT id FROM {written}")


def test_namesakes_of_two_catalogs_are_joined_and_told_apart():
    query = check("SELECT lake.hr.staff.pay FROM hr.staff JOIN lake.hr.staff ON prod.hr.staff.id = lake.hr.staff.id")
    assert [{column.label for column in each} for each in query.lineage] == [{"lake.hr.staff.pay"}]


@pytest.mark.parametrize("written", ["`my-lake.web.clicks`", "`my-lake`.web.clicks", "my-lake.web.clicks", "clicks"])
def test_a_bigquery_project_is_named_in_any_of_its_spellings(written):
    query = check(f"SELECT id FROM {written} c", dialect="bigquery", labels=["my-lake.web.clicks"])
    assert query.executed == "SELECT id FROM `my-lake`.web.clicks c"


@pytest.mark.parametrize(
    ("rule", "restricts", "opens"),
    [
        ("staff", "hr.staff lake.hr.staff", "hr.staff"),
        ("hr.*", "hr.staff lake.hr.staff", "hr.staff"),
        ("db.hr.staff", "hr.staff lake.hr.staff", "hr.staff"),
        ("prod.hr.staff", "hr.staff", "hr.staff"),
        ("db.lake.hr.*", "lake.hr.staff", "lake.hr.staff"),
        ("clicks", "lake.web.clicks", "lake.web.clicks"),
        ("lake.*", " ".join(LABELS[3:]), " ".join(LABELS[3:])),
        ("prod.*", " ".join(LABELS[:3]), " ".join(LABELS[:3])),
        ("pr*.*", " ".join(LABELS[:3]), ""),
    ],
)
def test_a_rule_that_restricts_covers_every_catalog_and_one_that_opens_the_nearest(rule, restricts, opens):
    named = [{one.label for one in catalog_of().tables_named(rule, opens=each)} for each in (False, True)]
    assert named == [set(restricts.split()), set(opens.split())]


@pytest.mark.parametrize("rule", ["raw.*", "r*.*"])
def test_a_schema_with_the_name_of_the_default_catalog_keeps_its_rules(rule):
    assert [one.label for one in catalog_of(default="raw").tables_named(rule)] == ["raw.raw"]


@pytest.mark.parametrize(
    ("dialect", "reads", "hidden", "is_open"),
    [
        ("bigquery", "hr.staff", "lake.hr.staff", False),
        ("bigquery", "hr.staff", "prod.hr.staff", True),
        ("bigquery", "prod.hr.staff", "prod.hr.staff", False),
        ("bigquery", "raw.raw", "orders", False),
        ("trino", "hr.staff", "prod.hr.staff", False),
        ("trino", "lake.hr.staff", "prod.hr.staff", True),
        ("trino", "clicks", "prod.hr.staff", True),
    ],
)
def test_a_view_follows_the_table_that_it_reads_and_is_closed_in_doubt(dialect, reads, hidden, is_open):
    view, role = table("lake.web.v", f"SELECT id, pay FROM {reads}"), Rights(hide=(hidden,))
    if is_open:
        assert check("SELECT pay FROM v", role, view, dialect=dialect).tables == (view.id,)
    else:
        with pytest.raises(Restricted):
            check("SELECT pay FROM v", role, view, dialect=dialect)


def test_a_dbt_model_is_the_table_of_its_own_catalog():
    places = {"a": "lake", "b": "a_developers_copy"}
    nodes = {
        key: Node(id=key, kind="model", name=key, relation="staff", schema_name="hr", database=database)
        for key, database in places.items()
    }
    project = Project(Manifest(nodes=nodes), catalog_of())
    assert [project.table(key).label for key in places] == ["lake.hr.staff", "hr.staff"]


def test_what_a_rule_covered_is_remembered_by_catalog():
    tables, covered = catalog_of().tables, table("lake.hr.staff").id
    stored = [Cover.model_validate_json(one.model_dump_json()) for one in covers_of([covered], tables)]
    followed = Migration("db", [*map(fingerprint, tables.values())], tables).follow(stored)
    assert [now for _, _, now in followed] == [{covered}]


def test_schemas_narrow_only_the_catalog_that_they_name():
    settings = DatabaseSettings(url="unused", catalogs=("LAKE", "crm"), schemas=("hr", "lake.web"))
    catalogs = chosen_catalogs("db", settings, "prod", ["crm", "lake", "prod", "system"])
    asked = []
    schemas = {catalog: ["hr", "information_schema", "web"] for catalog in catalogs}
    read_catalogs("db", settings, "trino", schemas, lambda *some: asked.append(some) or [])
    assert asked == [("prod", ["hr"]), ("lake", ["web"]), ("crm", ["hr", "web"])]
    with pytest.raises(SetupError, match=r"catalogs` names LAKE.*Did you mean lakes"):
        chosen_catalogs("db", settings, "prod", ["prod", "lakes"])
    with pytest.raises(SetupError, match="is for Trino"):
        open_engine("db", DatabaseSettings(url="sqlite://", catalogs=("lake",)))


@pytest.mark.parametrize(
    ("dialect", "read"), [("tsql", "system"), ("postgres", "db_sales sys system"), ("clickhouse", "db_sales sys")]
)
def test_each_engine_has_its_own_system_schemas(dialect, read):
    assert chosen_schemas("db", (), ["INFORMATION_SCHEMA", "db_sales", "sys", "system"], dialect) == read.split()
