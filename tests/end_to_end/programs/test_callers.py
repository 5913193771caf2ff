"""Who is let in, as whom, and how often."""

import shutil
import time

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from benchmarks import door_leaks, leaks
from bot.demo.slack.server import FakeSlack
from tests.support import doors

SALARY = {"sql": "SELECT count(salary) FROM employees"}


@pytest.mark.parametrize(
    ("claims", "status", "words"),
    [
        ({}, 200, "answered"),
        ({"scope": None, "scp": ["askrow"]}, 200, "answered"),
        ({"email": "SAM@example.com"}, 200, "restricted for the role sales"),
        ({"aud": "https://other.example.com"}, 401, "not for http://127.0.0.1"),
        ({"iss": "https://other.example.com"}, 401, "neither a key"),
        ({"exp": time.time() - 3600}, 401, "expired"),
        ({"exp": None}, 401, "neither a key"),
        ({"key": ec.generate_private_key(ec.SECP256R1())}, 401, "neither a key"),
        ({"kid": "2"}, 401, "neither a key"),
        ({"algorithm": "none"}, 401, "neither a key"),
        ({"algorithm": "HS256", "key": "s" * 32}, 401, "neither a key"),
        ({"email": None}, 401, "api.user_claim"),
        ({"email_verified": False}, 401, "not verified"),
        ({"scope": "openid"}, 403, "scope askrow"),
    ],
    ids=lambda each: "-".join(each) if isinstance(each, dict) else "",
)
def test_a_token_gives_its_person_their_rights(stack, client, provider, claims, status, words):
    usual, fetches = {"aud": f"http://127.0.0.1:{stack.port}/mcp", "email": "ana@example.com"}, provider.fetches
    response = client(token=provider.token(**usual | claims)).post("/v1/sql", json=SALARY)
    assert response.status_code == status and words in response.text
    assert provider.fetches <= fetches + 1
    if status != 200:
        metadata = response.headers["www-authenticate"].split('resource_metadata="')[1].split('"')[0]
        assert client().get(metadata).json()["authorization_servers"] == [provider.url]


def test_the_api_is_off_without_a_key_or_an_issuer(_shared_stack):
    with doors.api(_shared_stack, "any") as http:
        assert {http.post(path, json=SALARY).status_code for path in ("/v1/sql", "/mcp", "/openapi.json")} == {404}


def test_slack_decides_the_role_where_it_can_and_a_flood_is_refused_at_once(start_stack):
    slack = FakeSlack()
    slack.add_group("interns", [slack.add_user("Ida", email="ida@example.com")])
    listed = slack.add_user("Lee", email="lee@example.com")
    slack.add_user("Ana", email="ana@example.com")
    slack.add_user("Gus", email="gus@example.com", guest=True)
    config = f'[roles.interns]\nmembers = ["@interns", "{listed}"]\nhide = ["employees.salary"]\n'
    config += "[workers]\nquestions_per_minute = 2\n" + doors.key("named", "svc@example.com", role="everyone")
    config += "".join(doors.key(name, f"{name}@example.com") for name in ("ida", "lee", "ana", "gus", "nobody"))
    stack = start_stack(config=config, slack=slack, indexed=False)

    def call(name):
        with doors.api(stack, name) as http:
            return http.post("/v1/sql", json=SALARY)

    assert [call(name).json()["status"] for name in ("ida", "lee", "ana", "named")] == [
        *("refused", "refused", "answered", "answered")
    ]
    for name, words in (("nobody", "Slack does not know nobody@example.com"), ("gus", "guests")):
        assert (refusal := call(name)).status_code == 403 and words in refusal.text
    assert call("ana").status_code == 200
    stack.kill(stack.workers[0])
    assert (flood := call("ana")).status_code == 429 and flood.headers["retry-after"]
    with doors.over_http(stack, "ana") as mcp:
        assert "2 such calls a minute" in mcp("run_sql", **SALARY)["text"]
    stack.redis.__exit__(None, None, None)
    assert call("named").status_code == 503


def test_no_planted_value_gets_through_either_door(company_url, tmp_path):
    labels = {"employees": ["first_name", "last_name", "email", "salary"], "customers": ["customer_name", "email"]}
    path = shutil.copyfile(company_url.removeprefix("sqlite:///"), tmp_path / "planted.sqlite")
    leaks.plant(path, labels)
    with door_leaks.serving(path, tmp_path / "stack") as running:
        counts, found = door_leaks.run(*running, path, labels, ["api", "mcp"])
        with doors.api(running[0], "open") as http:
            assert leaks.PLANTED.search(http.post("/v1/sql", json={"sql": leaks.TOP_ADDRESS}).text)
    assert found == []
    assert all(count["answered"] for count in counts.values()), counts
