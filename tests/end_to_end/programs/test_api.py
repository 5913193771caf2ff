import csv
import io
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from httpx_sse import connect_sse
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.api.calls import MAX_WAITING
from tests.support.scripted_model import Failure, answer, tool

COUNT = answer("SELECT count(*) AS n FROM employees", "There are {n} employees.")
MANAGER = """SELECT m.first_name || ' ' || m.last_name AS manager, m.salary FROM employees e
JOIN employees m ON m.employee_id = e.manager_id WHERE e.last_name = '{}'"""
LATER = {"Prefer": "respond-async"}
WAIT = {"Prefer": "wait=60"}


def ask(http, question="How many employees are there?", headers=None, **more):
    return http.post("/v1/ask", json={"question": question, **more}, headers=headers)


def sql(http, query, headers=None):
    return http.post("/v1/sql", json={"sql": query}, headers=headers)


def problem(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()["detail"]


def test_the_json_is_that_of_the_command_line(stack, client):
    query = "SELECT last_name, salary, hire_date, 1.5 AS x FROM employees ORDER BY employee_id LIMIT 3"
    given = sql(client("open"), query).json()
    printed = json.loads(stack.run("sql", "--json", query))
    assert {name: given[name] for name in printed} == printed
    assert client("open").get(given["url"]).json() == given


def test_the_api_is_built_and_described_without_a_warning():
    code = "from bot.api.app import application, description; description(application(None))"
    ran = subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", code], capture_output=True, check=False)
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_a_thread_is_continued_only_by_its_key(stack, client):
    stack.model.respond = lambda request: COUNT
    first = ask(client("open"), "How many work here, zebra?").json()
    assert first["text"].startswith("There are ") and first["model_calls"] == 1
    for name, remembers in (("open", True), ("masked", False), ("bo", False)):
        stack.model.requests.clear()
        assert ask(client(name), "And now?", thread=first["thread"]).json()["thread"] == first["thread"]
        assert ("zebra" in stack.model.sent) == remembers


def test_a_masked_key_gets_placeholders_that_work_in_later_calls(stack, client):
    stack.model.say(
        lambda request: answer(
            MANAGER.format(request["messages"][-1]["content"].split()[-1].rstrip("?")), "It is {manager}, on {salary}."
        )
    )
    http = client("masked")
    given = ask(http, "Who is the manager of Scyara?")
    [[manager, salary]] = given.json()["rows"]
    [[real, pay]] = sql(client("open"), MANAGER.format("Sciarra")).json()["rows"]
    assert given.json()["text"] == f"It is {manager}, on {salary}."
    assert not any(value in given.text for value in (*real.split(), "Sciarra", str(pay), f"{pay:,}"))
    assert sql(http, MANAGER.format("Sciarra")).json()["rows"] == [[manager, salary]]
    by_name = f"SELECT count(*) FROM employees WHERE first_name || ' ' || last_name = '{manager}' AND salary = {salary}"
    assert sql(http, by_name).json()["rows"] == [[1]]
    assert "I do not know what" in sql(client("bo"), by_name).json()["text"]
    assert "only be compared" in sql(http, f"SELECT hex('{manager}') FROM employees").json()["text"]
    assert manager in http.get(f"{given.json()['url']}/csv").text


def test_a_masked_choice_can_be_picked_by_its_label(stack, client):
    doubtful = "SELECT job_title FROM employees WHERE last_name = 'Scarro'"
    stack.model.respond = lambda request: answer(doubtful)
    asked = ask(client("masked"), "What does Scarro do?").json()
    assert asked["status"] == "clarify" and "Sciarra" not in json.dumps(asked)
    picked = ask(client("masked"), asked["choices"][0], thread=asked["thread"]).json()
    assert (picked["status"], picked["model_calls"], len(picked["rows"])) == ("answered", 0, 1)


def test_polling_and_files_are_for_the_asker_alone(client, held):
    held(answer("SELECT category, count(*) AS n, '=1+1' AS x FROM products GROUP BY 1", "By category."))
    http, waiting = client("open"), ask(client("open"), headers=LATER)
    url = waiting.headers["location"]
    assert (waiting.status_code, waiting.json()["status"], http.get(url).status_code) == (202, "pending", 202)
    assert "no answer yet" in problem(http.get(f"{url}/csv"), 409)
    for other in (client("bo"), client("masked")):
        problem(other.delete(url), 404)
    held.release()
    given = http.get(url, headers=WAIT).json()
    rows = list(csv.reader(io.StringIO(http.get(f"{url}/csv").content.decode("utf-8-sig"))))
    assert rows == [given["columns"], *([name, str(n), "'=1+1"] for name, n, _ in given["rows"])]
    assert http.get(f"{url}/chart").content.startswith(b"\x89PNG")
    problem(http.get(f"{url}/csv?part=1"), 404)
    for path in ("", "/csv", "/chart", "/events"):
        problem(client("masked").get(url + path), 404)


def test_an_investigation_streams_masked_progress_and_can_be_stopped(stack, client, held):
    def investigate(request):
        name = request["messages"][-1]["content"].split()[-1].rstrip("?")
        return tool("investigate", plan=f"I will look at {name}.", queries=["SELECT count(*) AS n FROM orders"])

    stack.model.say(investigate)
    held("Never sent.")
    http = client("masked")
    url = ask(http, "What is up with Sciarra?", LATER).headers["location"]
    with connect_sse(http, "GET", f"{url}/events") as stream:
        events = stream.iter_sse()
        progress = next(each.json()["progress"] for each in events if each.json()["progress"])
        assert progress.startswith("Investigating… I will look at Name_")
        assert http.delete(url).status_code in (200, 202)
        last = list(events)[-1]
    assert (last.event, last.json()["cancelled"], last.json()["text"]) == ("answer", True, "Stopped.")


def test_a_caller_with_too_many_waiting_requests_can_still_queue_poll_and_cancel(stack, client, held):
    held(COUNT)
    http = client("open")
    url = ask(http, headers=LATER).headers["location"]
    unlimited = httpx.Limits(max_connections=None)
    with (
        httpx.Client(base_url=http.base_url, headers=http.headers, limits=unlimited, verify=False) as many,
        ExitStack() as opened,
    ):
        streams = [
            opened.enter_context(connect_sse(many, "GET", f"{url}/events")).iter_sse() for _ in range(MAX_WAITING)
        ]
        assert {next(each).event for each in streams} == {"progress"}
        for refused in (ask(http), http.get(url, headers=WAIT), http.get(f"{url}/events"), http.get(f"{url}/chart")):
            assert "Poll instead" in problem(refused, 429)
        assert sql(client("bo"), "SELECT 1").status_code == 200
        assert [each.status_code for each in (http.get(url), sql(http, "SELECT 1", LATER))] == [202, 202]
        assert http.delete(url).status_code in (200, 202)
        assert all(list(each)[-1].json()["cancelled"] for each in streams)


def test_a_large_result_comes_whole_by_every_route_and_is_polled_without_its_rows(stack, client):
    http = client("open")
    given = sql(
        http, "SELECT a.employee_id, 'a\u2028b\x85c, and more' AS x FROM employees a, employees b, products LIMIT 6000"
    ).json()
    with connect_sse(http, "GET", f"{given['url']}/events") as stream:
        assert [each.json() for each in stream.iter_sse()] == [given] and len(given["rows"]) == 6000
    assert not given["truncated"] and http.get(f"{given['url']}/csv").content.count(b"\n") == 6001
    assert stack.client.strlen(f"askrow:result:{given['id']}") < 20_000
    stack.client.delete(f"askrow:rows:{given['id']}")
    problem(http.get(given["url"]), 404)


def test_a_bot_that_stops_hands_back_the_questions_that_it_waits_for(stack, client, held):
    held(COUNT)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, client("open"))
        assert held.arrived.wait(60)
        [queued] = stack.client.zrange("askrow:waiting", 0, -1)
        with connect_sse(client("open"), "GET", f"/v1/questions/{queued}/events") as stream:
            stack.bot.stop(patience=30)
            stack.start_bot()
            last = list(stream.iter_sse())[-1]
    assert (waiting.result().status_code, last.event, last.json()["status"]) == (202, "problem", 503)
    held.release()
    assert client("open").get(waiting.result().headers["location"], headers=WAIT).json()["status"] == "answered"


def test_an_idempotency_key_gives_the_same_question(stack, client):
    stack.model.respond, once = lambda request: COUNT, {"Idempotency-Key": "first"}
    first, second = (ask(client("open"), headers=once).json() for _ in range(2))
    assert first == second and len(stack.model.requests) == 1
    assert "another request" in problem(ask(client("open"), "And orders?", once), 422)
    assert ask(client("bo"), headers=once).json()["id"] != first["id"]
    stack.wait_until_idle()
    stack.client.delete(f"askrow:result:{first['id']}")
    problem(ask(client("open"), headers=once), 410)


def test_a_refusal_and_a_failure_are_answers(stack, client):
    assert sql(client("open"), "DELETE FROM orders").json()["status"] == "refused"
    assert "restricted for the role sales" in sql(client("sales"), "SELECT salary FROM employees").json()["text"]
    stack.model.respond = lambda request: Failure(401)
    assert ask(client("open")).json()["status"] == "failed"


@pytest.mark.parametrize(
    ("sent", "status", "words"),
    [
        ({"json": {}}, 422, "question: Field required"),
        ({"json": {"question": " "}}, 422, "question: It is empty"),
        ({"json": {"question": "x" * 4001}}, 422, "at most 4000"),
        ({"json": {"question": "x", "sql": "y"}}, 422, "sql: Extra"),
        ({"content": '{"question": "\\ud800"}', "headers": {"Content-Type": "application/json"}}, 422, "question"),
        ({"content": "{", "headers": {"Content-Type": "application/json"}}, 422, "not JSON"),
        ({"data": {"question": "x"}}, 415, "Content-Type"),
        ({"json": {"question": "x" * 1_000_001}}, 413, "1,000,000 bytes"),
        ({"content": iter([b" " * 600_000] * 2)}, 413, "1,000,000 bytes"),
        ({"json": {"question": "x"}, "headers": {"Origin": "https://evil.example"}}, 403, "api.origins"),
        ({"json": {"question": "x"}, "headers": {"Authorization": "Basic b3Blbg=="}}, 401, "Bearer TOKEN"),
        ({"json": {"question": "x"}, "headers": {"Authorization": "Bearer open-toke"}}, 401, "neither a key"),
    ],
)
def test_a_bad_request_names_its_cause(stack, client, sent, status, words):
    assert words in problem(client("open").post("/v1/ask", **sent), status)
    assert stack.model.requests == []


def test_a_listed_origin_may_call_from_a_page(client):
    page = {"Origin": "https://tools.example.com"}
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    for response in (client().options("/v1/sql", headers=page | asked), sql(client("open"), "SELECT 1", page)):
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, page["Origin"])


@settings(max_examples=25)
@given(text=st.text(min_size=1).filter(str.strip))
def test_any_text_comes_back_as_it_went(_served, text):
    from tests.support.doors import api

    text = text.replace("\0", "0").replace("\r", "r")
    with api(_served, "open") as http:
        assert sql(http, "SELECT '{}' AS x".format(text.replace("'", "''"))).json()["rows"] == [[text]]


def test_a_client_that_is_generated_from_the_description_does_a_whole_job(stack, client, tmp_path, monkeypatch):
    (tmp_path / "openapi.json").write_text(client().get("/openapi.json").text)
    (tmp_path / "config.json").write_text(
        '{"post_hooks": [], "content_type_overrides": {"image/png": "application/octet-stream"}}'
    )
    options = ["--path", "openapi.json", "--config", "config.json", "--meta", "none", "--fail-on-warning"]
    subprocess.run([sys.executable, "-m", "openapi_python_client", "generate", *options], check=True)
    monkeypatch.syspath_prepend(tmp_path)
    from askrow_client import AuthenticatedClient, models
    from askrow_client.api.default import ask, cancel_question, download_csv, get_question, run_sql

    stack.model.respond = lambda request: COUNT
    with AuthenticatedClient(f"http://127.0.0.1:{stack.port}", token="open-token", verify_ssl=False) as generated:
        pending = ask.sync(client=generated, body=models.Ask("How many employees?"), prefer="respond-async")
        answered = get_question.sync(pending.id, client=generated, prefer="wait=60")
        counted = run_sql.sync(client=generated, body=models.OwnSql("SELECT count(*) FROM employees"))
        assert isinstance(pending, models.Pending) and answered.rows == counted.rows
        assert download_csv.sync(answered.id, client=generated).split() == ["\ufeffn", str(counted.rows[0][0])]
        assert cancel_question.sync(answered.id, client=generated).cancelled is False
        assert get_question.sync("none", client=generated).status == 404


def test_schemathesis_finds_no_server_error_and_nothing_that_the_description_lacks(stack):
    stack.model.respond = lambda request: "I only answer questions about data."
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    checks += ",response_headers_conformance"
    options = ["-H", "Authorization: Bearer bo-token", "-c", checks, "-n", "5", "--seed", "1", "--phases", "fuzzing"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"http://127.0.0.1:{stack.port}/openapi.json", *options]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == 0 and "7 passed" in ran.stdout, ran.stdout + ran.stderr


def test_usage_audit_and_forget_cover_callers(stack, client, provider):
    http = client(token=provider.token(f"http://127.0.0.1:{stack.port}", email="zed@example.com"))
    stack.model.say(answer("SELECT last_name FROM employees ORDER BY 1 LIMIT 1", "It is {last_name}."))
    given = ask(http, "Who comes first?").json()
    stack.wait_until_idle()
    [entry] = map(json.loads, stack.run("audit", "--json", "--user", "zed@example.com").splitlines())
    assert (entry["id"], entry["platform"], entry["channel"], entry["rows"]) == (given["id"], "api", "token", 1)
    usage = {"door": "api", "credential": "token", "user": "zed@example.com", "calls": 1, "unanswered": 0}
    assert usage | {"tokens": entry["tokens"]} in json.loads(stack.run("usage", "--json"))["callers"]
    assert "zed@example.com" in stack.run("usage")
    assert len(sql(http, "SELECT o.* FROM orders o, products LIMIT 3000").json()["rows"]) == 3000
    stack.wait_until_idle()
    assert "Placeholders" in stack.run("forget", "zed@example.com")
    problem(http.get(given["url"]), 404)
    assert not [name for name in stack.client.scan_iter("askrow:rows:*") if "zed@" in stack.client.get(name)]
    assert not [name for name in stack.client.scan_iter() if b"zed@" in stack.client.dump(name) + name.encode()]
    assert not stack.client.keys(f"*{given['rows'][0][0]}")


def test_a_question_survives_a_killed_worker_and_a_killed_bot(stack, client, held):
    held(COUNT)
    stack.model.respond, once = lambda request: COUNT, {"Idempotency-Key": str(time.time())}
    waiting = ask(client("open"), headers=LATER | once).json()
    assert held.arrived.wait(60)
    stack.kill(stack.bot)
    stack.kill(stack.workers[0])
    stack.start_bot()
    stack.start_worker()
    given = ask(client("open"), headers=once).json()
    assert (given["id"], given["status"]) == (waiting["id"], "answered")
    assert stack.run("audit", "--json").count(given["id"]) == 1
    assert not any("-token" in json.dumps(line) for line in stack.logs())
