import json
import sqlite3
from collections import Counter
from contextlib import closing
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from mcp import MCPError

from tests.support import doors, roles
from tests.support.scripted_model import answer, tool


def whole_job(mcp, stack):
    tools = mcp.tools()
    assert set(tools) >= {"ask", "run_sql", "search_proper_nouns", "find_tables", "query_metrics", "why"}
    assert all(each.annotations.read_only_hint and each.output_schema for each in tools.values())

    found = mcp("find_tables", text="What revenue did each product category make?")
    assert "category" in found["definitions"] and "company (sqlite)" in found["text"]
    assert any(line.startswith("Metric revenue") for line in found["context"])
    assert "salary" in mcp("describe_tables", tables=["employees"])["definitions"]
    assert "category" in " ".join(mcp("find_metrics", text="revenue")["metrics"])

    [[total]] = mcp("query_metrics", metrics=["revenue"])["rows"]
    by_hand = mcp("run_sql", sql="SELECT sum(amount) FROM orders")
    assert by_hand["rows"] == [[total]] and any("cancelled" in note for note in by_hand["notes"])
    assert mcp("run_sql", sql="SELECT 1")["rows"] == [[1]]

    name = mcp("search_proper_nouns", text="Scyara")["names"][0]
    assert name["value"].startswith("Name_") and name["table"] == "employees"
    own = mcp(
        "run_sql", sql=f"SELECT job_title, last_name FROM employees WHERE last_name = '{name['value'].split()[-1]}'"
    )
    repaired = mcp("run_sql", sql="SELECT job_title, last_name FROM employees WHERE last_name = 'Scyara'")
    assert own["rows"] == repaired["rows"] and repaired["notes"][0].startswith("Read “")

    change = mcp("why", figure="revenue", during="last month")
    assert [[pytest.approx(change["after"])]] == mcp("query_metrics", metrics=["revenue"], during="last month")["rows"]
    [passage] = mcp("search_documents", text="How many days of leave?")["passages"]
    assert "28 days" in passage["text"] and stack.model.requests == []

    stack.model.say(answer("SELECT count(*) AS n FROM employees", "There are {n}."), "Yes.")
    asked = mcp("ask", question="How many employees are there?")
    assert asked["text"] == f"There are {asked['results'][0]['rows'][0][0]}."
    assert mcp("ask", question="Really?", thread=asked["thread"])["text"] == "Yes."
    assert "How many employees" in json.dumps(stack.model.requests[-1])
    assert "Sciarra" not in json.dumps([name, own, repaired, passage]) and mcp.progress


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_whole_job_over_http(stack, mode):
    with doors.over_http(stack, "masked", mode=mode) as mcp:
        whole_job(mcp, stack)


def test_a_whole_job_over_standard_input_is_audited(stack):
    with doors.over_stdio({name: value for name, value in stack.env.items() if value}, "--as", "op@example.com") as mcp:
        whole_job(mcp, stack)
    entries = [json.loads(line) for line in stack.run("audit", "--json", "--user", "op@example.com").splitlines()]
    assert {(each["platform"], each["channel"]) for each in entries} == {("mcp", "stdio")}
    assert [each["action"] for each in entries[:2]] == ["find_tables", "describe_tables"] and entries[-2]["sql"]


def test_a_key_that_is_not_masked_gets_real_values(stack):
    with doors.over_http(stack, "open") as mcp:
        assert "Sciarra" in mcp("search_proper_nouns", text="Scyara")["names"][0]["value"]
        assert "Ismael Sciarra" in mcp("search_documents", text="Who approves leave?")["passages"][0]["text"]
        assert "Name_" not in json.dumps(mcp("find_tables", text="Who is the manager of Sciarra?"))


def test_mistakes_go_back_to_the_model_and_results_stay_small(stack):
    with doors.over_http(stack, "open") as mcp:
        assert mcp("run_sql", query="SELECT 1", sql=None)["text"].startswith("sql: Field required.")
        assert mcp("run_sql", sql="DROP TABLE orders")["status"] == "refused"
        assert "revenue" in mcp("query_metrics", metrics=["revenu"])["text"]
        assert "not a period" in mcp("why", figure="revenue", during="whenever")["text"]
        inflated = "SELECT sum(p.stock) FROM products p JOIN orders o ON o.product_id = p.product_id"
        assert any("stock" in note for note in mcp("run_sql", sql=inflated)["notes"])
        many = mcp("run_sql", sql="SELECT order_id FROM orders")
        assert (len(many["rows"]), many["truncated"]) == (100, True)
        wide = mcp(
            "run_sql", sql="SELECT group_concat(a.description) FROM products a, employees b GROUP BY b.employee_id"
        )
        assert wide["truncated"] and len(json.dumps(wide)) < 18_000 and "Cells are cut" in " ".join(wide["notes"])
        with pytest.raises(MCPError, match="no such tool"):
            mcp("sql", sql="SELECT 1")


def test_progress_is_reported_and_a_cancelled_call_stops(stack, held):
    stack.model.say(tool("investigate", plan="I will count.", queries=["SELECT count(*) AS n FROM orders"]))
    held("Never sent.")
    with doors.over_http(stack, "bo") as mcp:
        call = mcp.start("ask", question="How are we doing?")
        stack.bot.wait_until(lambda: "Investigating… I will count." in mcp.progress)
        call.cancel()
        stack.wait_until_idle(30)
    assert json.loads(stack.run("audit", "--json").splitlines()[-1])["outcome"] == "cancelled"


def test_a_role_gets_a_refusal_or_the_result_of_a_copy_through_both_doors(stack, client):
    queries, answered, http = roles.Queries(6, "sqlite"), Counter(), client("sales")
    with closing(sqlite3.connect(":memory:")) as copy, doors.over_http(stack, "sales") as mcp:
        copy.executescript(";".join((*roles.SCHEMA, *roles.ONLY_THE_ROLES_DATA, *roles.VIEWS)))
        for sql in (queries.query() for _ in range(30)):
            results = {"api": http.post("/v1/sql", json={"sql": sql}).json(), "mcp": mcp("run_sql", sql=sql)}
            for door, result in results.items():
                if result["status"] == "answered":
                    given, allowed = Counter(map(tuple, result["rows"])), Counter(copy.execute(results["api"]["sql"]))
                    assert given <= allowed if result["truncated"] else given == allowed, sql
                    answered[door] += 1
    assert min(answered["api"], answered["mcp"]) > 15


def test_the_official_client_finds_the_identity_provider_and_signs_in(stack, provider):
    from mcp.client.auth import AuthorizationCodeResult, OAuthClientProvider
    from mcp.shared.auth import OAuthClientMetadata

    kept = {}

    class Storage:
        async def get_tokens(self):
            return kept.get("tokens")

        async def set_tokens(self, tokens):
            kept["tokens"] = tokens

        async def get_client_info(self):
            return kept.get("client")

        async def set_client_info(self, info):
            kept["client"] = info

    async def browse(url):
        kept["back"] = dict(parse_qsl(urlsplit(httpx.get(url, verify=False).headers["location"]).query))

    async def come_back():
        return AuthorizationCodeResult(**kept["back"])

    about = OAuthClientMetadata(redirect_uris=["http://127.0.0.1/back"], token_endpoint_auth_method="none")
    auth = OAuthClientProvider(f"http://127.0.0.1:{stack.port}/mcp", about, Storage(), browse, come_back)
    provider.email = "sam@example.com"
    with doors.over_http(stack, auth=auth) as mcp:
        assert "restricted for the role sales" in mcp("run_sql", sql="SELECT salary FROM employees")["text"]
