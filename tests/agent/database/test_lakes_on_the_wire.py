"""Trino's and Databricks' real drivers against fakes: signing in, limits, tags and the cost of reading a schema."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from agent.config.databases import DatabaseSettings
from agent.core.errors import SetupError, Unavailable
from agent.core.work import in_background
from agent.database.database import Database
from agent.database.engines.opening import open_engine
from agent.database.rights import Rights
from agent.database.schema import ForeignKey, TableId
from tests.support.fake_databricks import FakeDatabricks, arrow

ANYONE = Rights()


def engine_for(url, **settings):
    return open_engine("db", DatabaseSettings(url=url, **settings))


def reply_to(sql, replies):
    return next((rows for mark, rows in replies.items() if mark in sql), [])


class Coordinator(BaseHTTPRequestHandler):
    def do_POST(self):
        sql, count = self.rfile.read(int(self.headers["Content-Length"])).decode(), self.server.tables
        self.server.requests.append((sql, self.headers))
        rows = reply_to(
            sql,
            {
                "SHOW CATALOGS": [["hive"]],
                "SHOW SCHEMAS": [[f"s{n}"] for n in range(50)],
                ".columns": [[f"s{n % 50}", f"t{n}", "n", "bigint", "yes", None, None] for n in range(count)],
                ".tables": [[f"s{n % 50}", f"t{n}", "BASE TABLE"] for n in range(count)],
            },
        )
        text = {"name": "n", "type": "varchar", "typeSignature": {"rawType": "varchar", "arguments": [{"value": 9}]}}
        body = {"id": "q", "infoUri": "", "stats": {}, "columns": [text] * len([*rows, "1"][0]), "data": rows}
        if self.path == "/token":
            body = {"access_token": f"issued-{len(self.server.requests)}", "expires_in": self.server.lifetime}
        self.send_response(401 if self.headers["Authorization"] == "Bearer expired" else 200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def trino():
    with ThreadingHTTPServer(("127.0.0.1", 0), Coordinator) as server:
        server.requests, server.tables, server.lifetime = [], 1, 3600
        server.url = f"trino://ana@127.0.0.1:{server.server_port}/hive/s0"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_trino_reads_5000_tables_in_six_queries(trino):
    trino.tables = 5000
    assert (len(engine_for(trino.url).read().tables), len(trino.requests)) == (5000, 6)


def test_a_trino_query_carries_its_limits_zone_and_tag_beside_the_options_of_an_old_url(trino):
    url = f'{trino.url}?session_properties={{"join_distribution_type": "BROADCAST"}}&client_tags=["bi"]'
    database = Database("db", DatabaseSettings(url=url, timeout_seconds=9, cost={"per_query": "2 GB"}))
    database.run(database.check("SELECT n FROM t0", Rights(time_zone="Asia/Tokyo")))
    sql, headers = trino.requests[-1]
    assert sql == "/* askrow */ SELECT n FROM hive.s0.t0"
    assert set(unquote(headers["X-Trino-Session"]).split(",")) == {
        "join_distribution_type=BROADCAST",
        "query_max_run_time=10s",
        "query_max_scan_physical_bytes=2000000000B",
    }
    assert (headers["X-Trino-Time-Zone"], headers["X-Trino-Client-Tags"]) == ("Asia/Tokyo", "bi,askrow")


@pytest.mark.parametrize(("lifetime", "tokens"), [(3600, 1), (0, 2)])
def test_an_oauth_token_is_kept_until_it_ages(trino, lifetime, tokens):
    trino.lifetime = lifetime
    oauth = {"client_id": "app", "client_secret": "s", "token_url": f"http://127.0.0.1:{trino.server_port}/token"}
    engine = engine_for(trino.url, options={**oauth, "allow_insecure_auth": True})
    engine.ask("SELECT 1"), engine.ask("SELECT 1")
    used = {headers["Authorization"] for sql, headers in trino.requests if "SELECT" in sql}
    assert len(used) == tokens and all(one.startswith("Bearer issued-") for one in used)


def test_a_token_file_is_read_anew(trino, tmp_path):
    engine = engine_for(trino.url, options={"access_token_file": "token", "allow_insecure_auth": True})
    with pytest.raises(SetupError, match="Cannot read token"):
        engine.ask("SELECT 1")
    (tmp_path / "token").write_text("expired\n")
    with pytest.raises(SetupError, match="refused the account"):
        engine.ask("SELECT 1")
    (tmp_path / "token").write_text("fresh\n")
    assert engine.ask("SELECT 1") == []


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("trino://ana@127.0.0.1:1", {}, "names no catalog"),
        ("trino://ana@127.0.0.1:1/hive", {"acess_token": "x"}, "Did you mean access_token"),
        ("trino://ana@127.0.0.1:1/hive", {"client_secret": "x"}, "needs client_id"),
        ("databricks://token:x@127.0.0.1:1", {}, "needs a host and an http_path"),
        ("databricks://127.0.0.1:1?http_path=/a", {}, "no way to sign in"),
    ],
)
def test_settings_that_cannot_work_name_their_cure(url, options, message):
    with pytest.raises(SetupError, match=message):
        engine_for(url, options=options).read()


@pytest.mark.parametrize("scheme", ["clickhouse", "clickhousedb", "clickhousedb+connect"])
def test_a_clickhouse_that_is_down_is_an_outage(scheme):
    from bot.demo.local.ports import free_port

    with pytest.raises(Unavailable, match="Cannot reach"):
        engine_for(f"{scheme}://ana:pass@127.0.0.1:{free_port()}/shop").read()


class Unity:
    """Catalogs as Databricks documents them: `main`, and the Hive metastore, which has no information_schema."""

    tables = 2

    def __init__(self, opening):
        Unity.opening = opening

    def run(self, key, request):
        names = [("sales", f"t{n}") for n in range(self.tables)]
        rows = reply_to(
            request.statement,
            {
                "current_catalog": [("main", "sales")],
                "current_timezone": [("Etc/UTC",)],
                "SHOW CATALOGS": [("main",), ("hive_metastore",)],
                "SHOW SCHEMAS IN `main`": [("sales",), ("information_schema",)],
                "SHOW SCHEMAS": [("old_a",)],
                ".columns": [(*name, "id", "bigint", True, None, None) for name in names],
                ".tables": [(*name, "MANAGED", None, None) for name in names],
                ".key_column_usage": [
                    ("sales", "t0", "pk", "PRIMARY KEY", "id", None, None, None, None),
                    ("sales", "t1", "fk", "FOREIGN KEY", "id", "main", "sales", "t0", "id"),
                ],
            },
        )
        return arrow(rows, len([*rows, "1"][0]))

    def list(self, kind, schema):
        rest = ("TABLE", "Kept") if kind == "tables" else ("day", 91, "DATE", 0, 0, 0, 0, 1, "")
        return arrow([("hive_metastore", alike, "t", *rest) for alike in (schema, "oldxa")], 3 + len(rest))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with FakeDatabricks(tmp_path_factory.mktemp("databricks"), Unity) as workspace:
        workspace.url = f"databricks://token:good-token@{workspace.address}?{workspace.query}&catalog=main"
        yield workspace


@pytest.fixture
def workspace(running):
    running.paths.clear(), running.statements.clear()
    return running


def test_databricks_reads_5000_tables_and_their_keys_in_five_queries(workspace, monkeypatch):
    monkeypatch.setattr(Unity, "tables", 5000)
    first, second, *rest = engine_for(workspace.url).read().tables
    assert (len(rest), len(workspace.statements)) == (4998, 5)
    assert (first.primary_key, second.foreign_keys) == (
        ("id",),
        (ForeignKey(("id",), TableId("db", "", "t0"), ("id",)),),
    )


def test_the_hive_metastore_is_read_without_an_information_schema(workspace):
    table = engine_for(workspace.url, catalogs=["hive_metastore"]).read().tables[-1]
    assert (table.id.label, table.comment, table.columns[0].kind) == ("hive_metastore.old_a.t", "Kept", "date")


def test_a_databricks_session_is_limited_tagged_and_left_in_its_own_zone(workspace):
    database = Database("db", DatabaseSettings(url=workspace.url, timeout_seconds=9, max_rows=7))
    queries = [database.check("SELECT id FROM t0", rights) for rights in (Rights(time_zone="Asia/Tokyo"), ANYONE)]
    workspace.statements.clear()
    for query in queries:
        database.run(query)
    sent = [one.statement.removeprefix("/* askrow */ ") for one in workspace.statements]
    ours = "SELECT id FROM main.sales.t0"
    assert sent == ["SELECT current_timezone()", "SET TIME ZONE 'Asia/Tokyo'", ours, "SET TIME ZONE 'Etc/UTC'", ours]
    last = workspace.statements[-1]
    assert (Unity.opening.configuration["STATEMENT_TIMEOUT"], last.resultRowLimit) == ("10", 8)
    assert "app:askrow" in last.confOverlay["query_tags"]
    assert not any("telemetry" in path or "feature" in path for path in workspace.paths)


@pytest.mark.parametrize(("state", "asleep"), [("RUNNING", False), ("STOPPED", True), ("STARTING", True)])
def test_asking_whether_a_warehouse_sleeps_opens_no_session(workspace, state, asleep):
    workspace.state = state
    with in_background():
        assert engine_for(workspace.url).asleep() is asleep
    assert workspace.paths == ["/api/2.0/sql/warehouses/abc123"]


def test_a_service_principal_signs_in_and_a_wrong_secret_is_told(workspace, monkeypatch):
    import httpx

    def post(url, **options):
        return httpx.Client(verify=ssl.create_default_context(cafile=workspace.certificate)).post(url, **options)

    monkeypatch.setattr(httpx, "post", post)
    url = workspace.url.replace("token:good-token@", "")
    assert engine_for(url, options={"client_id": "app", "client_secret": "app-secret"}).read().catalog == "main"
    with pytest.raises(SetupError, match="Check client_id"):
        engine_for(url, options={"client_id": "app", "client_secret": "wrong"}).read()
    with pytest.raises(SetupError, match="status 401"):
        engine_for(workspace.url.replace("good-token", "bad-token")).read()
