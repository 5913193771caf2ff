"""Each provider at the wire, through its own SDK."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from azure.core.credentials import AccessToken
from langchain_core.messages import HumanMessage

from agent.config.models import ModelSettings
from agent.config.privacy import PrivacySettings
from agent.config.settings import AgentSettings
from agent.core.budget import BudgetSettings
from agent.core.errors import Cancelled, NoReply, RateLimited, SetupError, Unavailable
from agent.database.databases import Databases
from agent.llm.embeddings import open_embedder
from agent.llm.parameters import uses_responses
from agent.llm.prompt import Prompt, system, tool_result, user
from agent.llm.providers import Endpoint
from agent.masking.gate import Gate
from agent.pii.personal import PersonalColumns
from tests.support.model_calls import KEY, PROVIDERS, Lookup, ask, at, budget_of, named, several
from tests.support.providers import HANG, SEALED, TRICKLE, Ended, Provider, Raw, refusal

CALL = "Lookup", {"text": "x"}


@pytest.fixture(scope="module")
def _served():
    with Provider() as server:
        yield server, {}


@pytest.fixture
def shared(_served, provider):
    """A server, and a model of each kind at it. Making a client takes longer than most tests."""
    server, models = _served
    server.requests.clear()
    server.hung_up.clear()
    return server, lambda kind: models.setdefault(kind, several(a=at(server, **PROVIDERS[kind])))


def holds(whole, part):
    if not isinstance(part, dict):
        return whole == part
    return all(holds(whole.get(name), value) for name, value in part.items())


def gate_to(models):
    personal = PersonalColumns(Databases.of(AgentSettings()), {})
    return Gate(models, personal, PrivacySettings(), budget_of(120), embedder=None, recognise=lambda text: ())


@pytest.mark.parametrize(
    ("kind", "sent"),
    [
        ("responses", {"store": False, "reasoning": {"effort": "medium"}, "max_output_tokens": 16384}),
        ("anthropic", {"output_config": {"effort": "medium"}, "max_tokens": 16384}),
        ("gemini", {"generationConfig": {"maxOutputTokens": 16384, "thinkingConfig": {"thinking_level": "MEDIUM"}}}),
        (
            "bedrock",
            {
                "inferenceConfig": {"maxTokens": 16384},
                "additionalModelRequestFields": {"output_config": {"effort": "medium"}},
            },
        ),
    ],
)
def test_reasoning_has_room_and_comes_back_to_its_own_model_alone(shared, other, kind, sent):
    server, _ = shared
    server.respond = lambda request: CALL if len(server.requests) < 3 else refusal(503, "down")
    gate = gate_to(several(0, first=at(server, **PROVIDERS[kind]), second=at(other, **PROVIDERS[kind], input_price=9)))
    prompt = Prompt(messages := [system("Be brief."), user("Hello")], [Lookup])
    for _ in range(3):
        reply = gate.ask("write_sql", lambda tools: prompt)
        messages += [reply, *(tool_result("Found.", call["id"]) for call in reply.tool_calls)]
    first, second, _ = (request.body for request in server.requests)
    assert holds(first, sent) and "temperature" not in json.dumps(first)
    assert '"additionalProperties": {"type": "integer"}' in json.dumps(first)
    assert SEALED in json.dumps(second)
    assert kind != "responses" or holds(first["tools"][0], {"type": "function", "name": "Lookup", "strict": False})
    [taken_over] = (json.dumps(request.body) for request in other.requests)
    assert SEALED not in taken_over and taken_over.count("Found.") == 2


def test_reasoning_that_the_provider_rejects_is_left_out(provider):
    models = several(a=at(provider, **PROVIDERS["responses"]))
    rejected = refusal(400, "The encrypted content for item rs_1 could not be verified.")
    provider.respond = lambda request: rejected if SEALED in json.dumps(request.body) else "OK"
    assert ask(models, messages=[HumanMessage("a"), ask(models)[0], HumanMessage("b")])[0].text == "OK"
    assert len(provider.requests) == 3


@pytest.mark.parametrize(
    ("settings", "step", "effort", "tokens"),
    [
        ({}, "write", "low", 16384),
        ({"reasoning_effort": "high"}, "write", "high", 32768),
        ({"reasoning_effort": "none"}, "repair", "none", 4096),
        ({"max_tokens": 4096}, "repair", "medium", 4096),
        ({"spec": "openai:gpt-4.1"}, "write_sql", None, 4096),
    ],
)
def test_effort_and_its_room(provider, settings, step, effort, tokens):
    ask(several(a=at(provider, **PROVIDERS["responses"] | settings)), step)
    body = provider.requests[0].body
    assert (body.get("reasoning", {}).get("effort"), body["max_output_tokens"]) == (effort, tokens)


def test_an_effort_that_the_operator_set_is_never_dropped(provider):
    provider.respond = lambda request: refusal(400, "Unsupported value: 'reasoning_effort' does not support 'max'")
    with pytest.raises(SetupError, match="does not support 'max'"):
        ask(several(a=at(provider, reasoning_effort="max")))
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, True), ({"api": "chat_completions"}, False), ({"base_url": "http://gateway.test"}, False)],
)
def test_which_api_is_the_default(settings, expected):
    model = ModelSettings(model="openai:gpt-5.4-mini", **settings)
    assert uses_responses(Endpoint(model), model, frozenset()) is expected


@pytest.mark.parametrize(
    ("version", "path"),
    [
        ("", "/openai/v1/responses?api-version=v1"),
        ("2025-04-01-preview", "/openai/responses?api-version=2025-04-01-preview"),
    ],
)
def test_a_model_on_azure_that_chat_completions_cannot_serve(provider, monkeypatch, version, path):
    def respond(request):
        if "/responses" in request.path:
            return CALL
        if request.body.get("reasoning_effort") == "none":
            return refusal(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model.")
        return refusal(400, "Function tools with reasoning_effort are not supported for m. Use /v1/responses.")

    monkeypatch.setenv("OPENAI_API_VERSION", version)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", provider.url)
    provider.respond = respond
    assert several(a=at(provider, "azure_openai:m")).probe(BudgetSettings()) == []
    assert [request.path == path for request in provider.requests] == [False, False, True, True]
    last = provider.requests[-1]
    assert (last.headers["api-key"], last.body["model"], last.body["store"]) == (KEY, "m", False)


def test_azure_workload_identity(provider, monkeypatch, tmp_path):
    """Microsoft's sign-in is replaced, and the rest is real."""

    class Identity:
        async def get_token(self, *scopes, **options):
            return AccessToken("-".join(scopes), 2**40)

    monkeypatch.setattr("azure.identity.aio.WorkloadIdentityCredential", Identity)
    for name in ("AZURE_CLIENT_ID", "AZURE_TENANT_ID", "AZURE_FEDERATED_TOKEN_FILE", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "other")
    ask(several(a=at(provider, "azure_openai:m", api_key=None)))
    headers = provider.requests[0].headers
    assert headers["authorization"] == "Bearer https://cognitiveservices.azure.com/.default"
    assert "api-key" not in headers


@pytest.mark.parametrize(
    ("kind", "reason", "says"),
    [
        ("chat", "length", "Raise `max_tokens`"),
        ("responses", "max_output_tokens", "Raise `max_tokens`"),
        ("anthropic", "max_tokens", "Raise `max_tokens`"),
        ("gemini", "MAX_TOKENS", "Raise `max_tokens`"),
        ("bedrock", "max_tokens", "Raise `max_tokens`"),
        ("chat", "content_filter", "declined"),
        ("responses", "refusal", "declined"),
        ("anthropic", "refusal", "declined"),
        ("gemini", "SAFETY", "declined"),
        ("bedrock", "guardrail_intervened", "declined"),
        ("anthropic", "model_context_window_exceeded", "cannot read this much"),
    ],
)
def test_a_cut_or_refused_reply_is_not_used_but_is_counted(shared, kind, reason, says):
    (server, model), budget = shared, budget_of(120)
    server.respond = lambda request: Ended("SELECT * FROM orders", reason)
    with pytest.raises(SetupError, match=says):
        ask(model(kind), budget=budget)
    # A model that was not known to reason gets one more try, with room to.
    assert len(server.requests) == len(budget.calls) == (2 if reason == "length" else 1)


def google(status, message, *details):
    return Raw(status, {"error": {"code": status, "message": message, "details": list(details)}})


def amazon(status, kind, message):
    return Raw(status, {"message": message}, {"x-amzn-ErrorType": kind})


QUOTA = "You exceeded your current quota, please check your plan and billing details."
REFUSING = {"choices": [{"message": {"role": "assistant", "refusal": "No."}, "finish_reason": "stop"}]}


@pytest.mark.parametrize(
    ("kind", "reply", "error", "says"),
    [
        ("gemini", google(400, "API key not valid.", {"reason": "API_KEY_INVALID"}), SetupError, "rejected the key"),
        ("gemini", google(404, "models/m is not found"), SetupError, "was not found"),
        ("gemini", google(400, "Bad field."), SetupError, "Bad field"),
        ("gemini", google(429, QUOTA, {"quotaId": "RequestsPerDay"}, {"retryDelay": "9s"}), SetupError, "its quota"),
        ("gemini", google(429, QUOTA, {"quotaId": "PerMinute"}, {"retryDelay": "300s"}), RateLimited, "rate limit"),
        ("gemini", google(503, "Overloaded"), Unavailable, "is down"),
        ("gemini", Raw(200, {"promptFeedback": {"blockReason": "SAFETY"}}), SetupError, "declined"),
        ("bedrock", amazon(403, "UnrecognizedClientException", "Invalid."), SetupError, "rejected the key"),
        ("bedrock", amazon(403, "AccessDeniedException", "No."), SetupError, "closed to this key"),
        ("bedrock", amazon(400, "ValidationException", "The model identifier is invalid."), SetupError, "not found"),
        ("bedrock", amazon(400, "ValidationException", "Use a profile."), SetupError, "Use a profile"),
        ("bedrock", amazon(429, "ThrottlingException", "Too many tokens per day"), SetupError, "its quota"),
        ("bedrock", amazon(503, "ServiceUnavailableException", "Busy"), Unavailable, "is down"),
        ("anthropic", refusal(400, "You have reached your specified API usage limits."), SetupError, "spending limit"),
        ("chat", refusal(429, "Request too large for m on tokens per min"), SetupError, "this one request"),
        ("chat", refusal(429, "Slow down", retry_after=86400), SetupError, "its quota"),
        ("chat", refusal(400, "content_filter"), SetupError, "declined"),
        ("chat", Raw(200, REFUSING), SetupError, "declined"),
    ],
)
def test_errors_in_each_providers_form(shared, monkeypatch, kind, reply, error, says):
    monkeypatch.setattr("agent.llm.failover._PAUSES", ())
    server, model = shared
    server.respond = lambda request: reply
    with pytest.raises(error, match=says):
        ask(several(a=at(server, **PROVIDERS[kind])) if error is RateLimited else model(kind))
    assert len(server.requests) == 1


@pytest.mark.parametrize("kind", PROVIDERS)
def test_stop_and_the_deadline_close_the_connection(shared, monkeypatch, kind):
    monkeypatch.setattr("agent.llm.failover._POLL_SECONDS", 0.01)
    (server, model), budget = shared, budget_of(120)
    server.respond = lambda request: budget.cancelled.set() or HANG
    with pytest.raises(Cancelled):
        ask(model(kind), budget=budget)
    assert server.hung_up.wait(30)
    server.hung_up.clear()
    budget = budget_of(120)
    server.respond = lambda request: budget.resume((), 119.9) or TRICKLE
    with pytest.raises(NoReply, match=r"did not answer in .* Try again"):
        ask(model(kind), budget=budget)
    assert server.hung_up.wait(30)


@pytest.mark.parametrize(("kind", "count"), [("chat", 120), ("bedrock", 40)])
def test_more_calls_at_once_than_a_default_pool_holds(shared, kind, count):
    (server, model), everyone = shared, threading.Barrier(count, timeout=60)
    server.respond, models = lambda request: str(everyone.wait()), model(kind)
    with ThreadPoolExecutor(count) as pool:
        assert len(set(pool.map(lambda _: ask(models)[0].text, range(count)))) == count


@pytest.mark.parametrize("spec", ["openai:m", "anthropic:m"])
def test_only_the_budget_limits_the_wait_for_a_reply(spec):
    timeout = Endpoint(ModelSettings(model=spec, api_key="key")).client_arguments()["timeout"]
    assert timeout.read is None and timeout.connect


@pytest.mark.parametrize(("kind", "mark"), [("anthropic", "cache_control"), ("bedrock", "cachePoint")])
def test_only_what_recurs_is_marked_for_the_cache(shared, kind, mark):
    server, model = shared
    server.respond = lambda request: "OK"
    for schema in ("Tables A", "Tables B", "Tables A"):
        ask(model(kind), messages=[system("Rules.\nMore rules.", schema), user("Hello")])
    systems = [request.body["system"] for request in server.requests]
    assert [json.dumps(each).count(mark) for each in systems] == [1, 1, 2]
    assert [block["text"] for block in systems[0] if "text" in block] == ["Rules.\nMore rules.", "Tables A"]


@pytest.mark.parametrize(("prices", "cost"), [({}, 100 + 100 + 250), ({"cached_input_price": 5e5}, 100 + 500 + 250)])
def test_cached_tokens_have_their_own_prices(provider, prices, cost):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200}
    provider.respond = lambda request: Raw(200, {"content": [], "usage": usage | {"output_tokens": 1}})
    call = ask(several(a=at(provider, "anthropic:m", input_price=1e6, **prices)))[1]
    assert (call.input_tokens, call.cost) == (1300, pytest.approx(cost))


def test_bedrock_signs_with_the_machines_credentials(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_ENDPOINT_URL", provider.url)
    assert ask(named("bedrock_converse:amazon.nova-pro-v1:0"))[0].text == "OK"
    vectors = open_embedder("bedrock:amazon.titan-embed-text-v2:0", tmp_path).embed(["a"])
    assert vectors[0] == pytest.approx([0.6, 0.8])
    assert all("Credential=AKIATEST/" in request.headers["authorization"] for request in provider.requests)


def test_gemini_embeddings(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", provider.url)
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    assert open_embedder("google_genai:gemini-embedding-001", tmp_path).embed(["a"])[0] == pytest.approx([0.6, 0.8])


@pytest.mark.parametrize(("spec", "extra"), [("google_genai:m", "gemini"), ("bedrock:m", "bedrock")])
def test_a_missing_extra_is_named(monkeypatch, spec, extra):
    monkeypatch.setattr("agent.llm.providers.find_spec", lambda name: None)
    with pytest.raises(SetupError, match=rf"uv tool install 'askrow\[{extra}\]'"):
        ask(named(spec))


@pytest.mark.parametrize(
    ("respond", "is_fatal", "says"),
    [
        (lambda body: "OK", False, "did not call the tool"),
        (lambda body: refusal(400, "m does not support tools") if "tools" in body else "OK", False, "cannot call"),
        (lambda body: refusal(400, "No such role") if len(body["messages"]) > 1 else CALL, True, "No such role"),
    ],
)
def test_the_probe_tries_a_tool_and_its_result(provider, respond, is_fatal, says):
    provider.respond = lambda request: respond(request.body)
    [finding] = several(a=at(provider)).probe(BudgetSettings())
    assert finding.is_fatal is is_fatal and says in finding.text
