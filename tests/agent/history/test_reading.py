import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.core.errors import SetupError
from agent.database.engines.history import PastQuery
from agent.history.shapes import shapes_of
from agent.history.sources import queries_in
from agent.history.statements import statements
from agent.history.templates import untemplated


def read(text, dialect="postgres"):
    return [one and one.sql for _, one in statements(text, dialect)]


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("SELECT ';' FROM a; -- it's over\nDELETE FROM a;;", ["SELECT ';' FROM a", None]),
        (
            "SELECT 1\nSELECT 2 UNION ALL\nSELECT 3\nGO\n\\timing on\nSELECT 4",
            ["SELECT 1", "SELECT 2 UNION ALL SELECT 3", "SELECT 4"],
        ),
        (
            "WITH a AS (SELECT 1)\nSELECT * FROM a\nWITH b AS (SELECT 2) SELECT 3",
            ["WITH a AS (SELECT 1) SELECT * FROM a", "WITH b AS (SELECT 2) SELECT 3"],
        ),
        ("CREATE VIEW v AS (SELECT x FROM a); CREATE TABLE t (n int)", ["(SELECT x FROM a)", None]),
        ("INSERT INTO t (n) SELECT x FROM a", ["SELECT x FROM a"]),
        ('declare "SQL_CUR1" cursor with hold for SELECT x FROM a', ["SELECT x FROM a"]),
        (
            "SELECT x::date FROM a WHERE j ? 'k' AND y = $1 AND z > :z AND w IN (?, %s)",
            ["SELECT x::date FROM a WHERE j ? 'k' AND y = '?' AND z > '?' AND w IN ('?', '?')"],
        ),
        ("SELECT $t$a;b$t$, E'\\';', 'c:\\', x - 1, t1.x", ["SELECT $t$a;b$t$, E'\\';', 'c:\\', x - 1, t1.x"]),
    ],
)
def test_statements_are_told_apart(text, queries):
    assert read(text) == queries


def test_a_mysql_digest_becomes_sql():
    digest = "SELECT DISTINCTROW `date_format` ( `a` . `d` , ? ) FROM `a` WHERE `s` IN (...) AND `d` > ? - INTERVAL ? SQL_TSI_DAY"  # noqa: E501
    assert read(digest, "mysql") == [
        "SELECT DISTINCT date_format(`a`.`d`, '?') FROM `a` WHERE `s` IN ('?') AND `d` > '?' - INTERVAL '?' day"
    ]


def test_the_comment_above_a_query_is_its_title():
    text = "-- All my queries\n\n-- ====\n-- Title: Sales\n-- More\nSELECT 1; -- about the first\nSELECT 2; \n/* Costs */ SELECT 3"  # noqa: E501
    assert [one.title for _, one in statements(text, "postgres")] == ["Sales", "", "Costs"]


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*"'\"`;()\n $?\\", "--", "/*", "select ", "with ", "{{", "}}", "{% else %}", "1"])))
def test_any_text_is_read_and_only_queries_come_of_it(parts):
    for _, one in statements(untemplated("".join(parts))[0], "postgres"):
        assert one is None or "select" in one.sql or "with" in one.sql


def test_values_that_vary_are_left_blank_and_shared_ones_stay():
    texts = [
        f"select * from a where s = 'paid' and n IN ({', '.join('1234'[: n + 1])}) and id = {n + 7}" for n in range(4)
    ]
    [shape] = shapes_of(map(PastQuery, texts), "postgres").by_id.values()
    assert (shape.runs, shape.sql) == (4, "select * from a where s = 'paid' and n IN ('?') and id = '?'")


def test_askrows_own_are_known_in_a_file_but_not_by_the_word_alone():
    text = """DECLARE "askrow" CURSOR FOR SELECT a FROM t; SELECT /*+ QB_NAME(askrow) */ b FROM t;
        /* askrow */ SELECT c FROM t; WITH askrow_cte_1 AS (SELECT 1) SELECT 2; SELECT d FROM askrow.t"""
    shapes = shapes_of([PastQuery(text)], "postgres")
    assert (shapes.own, [one.sql for one in shapes.by_id.values()]) == (4, ["SELECT d FROM askrow.t"])


def test_a_dbt_project_is_read_without_rendering(tmp_path):
    model = """{{ config(materialized='table') }}{# Paid invoices #}
        {% set limit = 5 %}
        select * from {{ ref("shop", 'invoices', v=2) }} join {{ source('raw', 'fees') }} using (id)
        where d > '{{ var("start") }}' {% if is_incremental() %} and d > (select max(d) from {{ this }}) {% endif %}
        {%- if target.name == 'prod' %} and a {% elif other %} and b {% else %} and c {% endif %}"""
    files = {"dbt_project.yml": "", "models/a.sql": model, "models/cents_by_day.SQL": "select {{ cents('x') }} from b"}
    for name, text in (files | {"target/a.sql": "select 1", "models/bad.sql": "a\0b"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    warnings = []
    shapes = shapes_of(queries_in(tmp_path, warnings.append), "postgres").by_id.values()
    assert [(one.sql, one.first.title, one.cut) for one in shapes] == [
        ("select * from invoices join raw.fees using (id) where d > '?' and a", "Paid invoices", False),
        ("select '?' from b", "cents by day", True),
    ]
    assert ["bad.sql is not plain text" in warning for warning in warnings] == [True]


QUERY = "SELECT a, b\nFROM t"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("h.csv", f'Report\r\n\r\nUSER;Query Text;Calls\r\nann;"{QUERY}";"1,200"\r\n;;\r\n'.encode("utf-16")),
        ("h.txt", b"DIGEST_TEXT\tCOUNT_STAR\nSELECT a, b\\nFROM t\t1200\n"),
        ("h.csv", f'query,calls,status\n"{QUERY}",1.2E+03,SUCCESS\nSELECT typo,5,FAILED\n'.encode()),
        ("h.jsonl", (json.dumps({"QUERY_TEXT": QUERY, "calls": 1200}) + "\n\n").encode("utf-8-sig")),
        ("h", json.dumps({"rows": [{"sql": QUERY, "executionCount": "1200"}]}, indent=1).encode()),
    ],
)
def test_exports_are_read_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert list(queries_in(tmp_path / name, print)) == [PastQuery(QUERY, 1200)]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("h.csv", "a,b\n1,2", "has no column of SQL"),
        ("h.csv", "query,calls\nSELECT a, b FROM t,3", "line 2: there are more cells"),
        ("h.jsonl", '{"query": "SELECT 1"}\n{"query": ', "line 2: this is not valid JSON"),
        ("h.json", '[{"a": 1}]', "has no column of SQL"),
    ],
)
def test_a_bad_export_is_refused_with_its_cure(tmp_path, name, content, complaint):
    (tmp_path / name).write_text(content)
    with pytest.raises(SetupError, match=complaint):
        list(queries_in(tmp_path / name, print))
