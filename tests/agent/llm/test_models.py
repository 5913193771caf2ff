import os
import subprocess
import sys

import numpy as np
import pytest

from agent.config.models import ModelSettings, RouterSettings
from agent.core.budget import BudgetSettings
from agent.core.errors import SetupError, Unavailable
from agent.llm.embeddings import open_embedder
from agent.llm.models import Models
from agent.llm.providers import Endpoint
from bot.demo.local.ports import free_port
from tests.support.model_calls import KEY, ask, at, named, several
from tests.support.providers import Raw, refusal


@pytest.mark.parametrize(
    ("spec", "variables", "path", "header", "limit"),
    [
        (
            "openai:m",
            {"OPENAI_BASE_URL": "{}/v1", "OPENAI_API_KEY": KEY},
            "/v1/chat/completions",
            ("authorization", f"Bearer {KEY}"),
            "max_tokens",
        ),
        (
            "azure_openai:m",
            {"AZURE_OPENAI_ENDPOINT": "{}", "AZURE_OPENAI_API_KEY": KEY},
            "/openai/deployments/m/chat/completions?api-version=2024-10-21",
            ("api-key", KEY),
            "max_completion_tokens",
        ),
        (
            "anthropic:m",
            {"ANTHROPIC_BASE_URL": "{}", "ANTHROPIC_API_KEY": KEY},
            "/v1/messages",
            ("authorization", f"Bearer {KEY}"),
            "max_tokens",
        ),
        (
            "ollama:m",
            {"OLLAMA_HOST": "{}", "OPENAI_API_KEY": KEY},
            "/v1/chat/completions",
            ("authorization", "Bearer none"),
            "max_tokens",
        ),
        ("openai:m", {"OPENAI_BASE_URL": "{}"}, "/chat/completions", ("authorization", "Bearer none"), "max_tokens"),
    ],
)
def test_each_provider_at_the_wire(provider, monkeypatch, spec, variables, path, header, limit):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(provider.url))
    provider.respond = lambda request: ("Lookup", {"text": "x"})
    reply, call = ask(named(spec), max_tokens=50)
    [request] = provider.requests
    assert (request.path, request.headers[header[0]]) == (path, header[1])
    assert {name: value for name, value in request.body.items() if name.startswith("max_")} == {limit: 50}
    assert len(request.body["tools"]) == 1
    assert [(each["name"], each["args"]) for each in reply.tool_calls] == [("Lookup", {"text": "x"})]
    assert (call.model, call.step, call.input_tokens, call.output_tokens) == (spec, "write_sql", 100, 10)


def test_one_provider_key_never_goes_to_another_models_address(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ask(several(own=ModelSettings(model="openai:m", base_url=provider.url)))
    assert KEY not in str(provider.requests[0].headers)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":9000", "http://127.0.0.1:9000/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("gpu:9000", "http://gpu:9000/v1"),
        ("https://gpu.example.com/v1/", "https://gpu.example.com/v1"),
    ],
)
def test_forms_of_ollama_host(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert Endpoint(ModelSettings(model="ollama:smol:latest")).url == url


def test_a_call_is_priced_and_its_connection_reused(provider):
    models = several(a=at(provider, input_price=2, output_price=10))
    assert [ask(models)[1].cost for _ in range(2)] == [pytest.approx(0.0003)] * 2
    assert len({request.port for request in provider.requests}) == 1


@pytest.mark.parametrize(
    ("spec", "parameter", "message"),
    [
        ("ollama:m", "tools", "registry.ollama.ai/library/m:latest does not support tools"),
        ("openai:m", "tools", '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        ("openai:m", "temperature", "Unsupported value: 'temperature' does not support 0.0 with this model."),
        ("anthropic:m", "temperature", "`temperature` is deprecated for this model."),
        ("openai:m", "stop", "Unsupported parameter: 'stop' is not supported with this model."),
        ("openai:m", "max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("azure_openai:m", "max_completion_tokens", "Unrecognized request argument supplied: max_completion_tokens"),
    ],
)
def test_a_refused_parameter_is_dropped_and_remembered(provider, spec, parameter, message):
    provider.respond = lambda request: refusal(400, message) if parameter in request.body else "OK"
    models = several(a=at(provider, spec))
    assert [ask(models, stop=[";"])[0].text for _ in range(2)] == ["OK", "OK"]
    assert [parameter in request.body for request in provider.requests] == [True, False, False]
    assert 4096 in provider.requests[-1].body.values()


@pytest.mark.parametrize("spec", ["openai:m", "azure_openai:m"])
def test_a_model_that_takes_tools_only_without_reasoning(provider, spec):
    refused = refusal(
        400,
        "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
        "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    )
    provider.respond = lambda request: "OK" if request.body.get("reasoning_effort") == "none" else refused
    models = several(a=at(provider, spec))
    assert [ask(models)[0].text for _ in range(2)] == ["OK", "OK"]
    assert ["tools" in request.body for request in provider.requests] == [True] * 3


def completion(content, finish_reason, **more):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return Raw(200, {"choices": [choice], **more})


@pytest.mark.parametrize(("thought", "ending"), [("", "length"), (None, "stop"), ("<think>First, I", "length")])
def test_a_model_that_reasons_is_given_room_to_reply(provider, thought, ending):
    provider.respond = lambda request: "OK" if request.body["max_tokens"] > 90 else completion(thought, ending)
    assert ask(several(a=at(provider)), stop=[";"], max_tokens=90)[0].text == "OK"
    assert ["stop" in request.body for request in provider.requests] == [True, False]


@pytest.mark.parametrize("usage", [{}, {"usage": None}, {"usage": {}}, {"usage": {"prompt_tokens": 0}}])
def test_tokens_are_estimated_where_a_server_does_not_count(provider, usage):
    provider.respond = lambda request: completion("SELECT 1", "stop", **usage)
    call = ask(several(a=at(provider)))[1]
    assert call.input_tokens > 0 and call.output_tokens > 0


@pytest.mark.parametrize("spec", ["openai:m", "anthropic:m"])
@pytest.mark.parametrize(
    ("reply", "kind", "says"),
    [
        (refusal(401, f"Incorrect API key provided: {KEY}"), SetupError, "rejected the key"),
        (refusal(403, KEY), SetupError, "closed to this key"),
        (refusal(404, "The model `m` does not exist"), SetupError, "was not found"),
        (refusal(410, "The model has been retired"), SetupError, "name a current one"),
        (refusal(429, "insufficient_quota"), SetupError, "out of credit"),
        (refusal(429, "slow down", retry_after=600), Unavailable, "rate limit"),
        (refusal(400, "This model's maximum context length is 8 tokens"), SetupError, "cannot read this much"),
        (refusal(400, f"bad {KEY}\n" + "word " * 900), SetupError, "HTTP 400): bad … word"),
        (refusal(529, "Overloaded", retry_after=600), Unavailable, "is down (HTTP 529)"),
    ],
)
def test_failures_name_the_cause_and_no_secret(provider, spec, reply, kind, says):
    provider.respond = lambda request: reply
    with pytest.raises(kind) as raised:
        ask(several(a=at(provider, spec)))
    message = str(raised.value)
    assert says in message and spec in message and KEY not in message and len(message) < 300
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ("", "No model is set"),
        ("gpt-5", "provider:model"),
        ("openai:m", "Set OPENAI_API_KEY"),
        ("anthropic:m", "Set ANTHROPIC_API_KEY"),
        ("azure_openai:m", "Set AZURE_OPENAI_ENDPOINT"),
        ("google_genai:m", "Set GOOGLE_API_KEY"),
        ("bedrock:anthropic.claude-sonnet-5", "Set AWS_REGION"),
        ("opnai:m", "is not a model provider"),
        ("upstage:m", "Install langchain-upstage"),
    ],
)
def test_a_model_that_cannot_start(spec, says):
    with pytest.raises(SetupError, match=says):
        ask(named(spec))
    assert says in named(spec).probe(BudgetSettings())[0].text


@pytest.mark.parametrize(("setting", "says"), [({"base_url": "gpu:80"}, "not an http"), ({"api_key": "k€y"}, "no key")])
def test_a_mistyped_address_or_key(provider, setting, says):
    with pytest.raises(SetupError, match=says):
        ask(several(a=at(provider, **setting)))


def test_a_model_that_is_not_running():
    host = f"127.0.0.1:{free_port()}"
    with pytest.raises(Unavailable, match=f"cannot be reached at {host}") as raised:
        ask(several(a=ModelSettings(model="openai:m", base_url=f"http://me:hunter2@{host}")))
    assert "hunter2" not in str(raised.value)


def test_an_address_that_is_not_a_model(provider):
    provider.respond = lambda request: Raw(200, "<html>Welcome</html>")
    with pytest.raises(Unavailable, match="cannot read"):
        ask(several(a=at(provider)))


def test_a_brief_outage_is_waited_out(provider):
    provider.respond = lambda request: "OK" if len(provider.requests) > 1 else refusal(503, "busy")
    assert ask(several(a=at(provider)))[0].text == "OK"


@pytest.mark.parametrize("failure", [refusal(500, "down"), refusal(429, "", retry_after=60), refusal(401, "no")])
def test_failover_and_the_failed_model_rests(provider, other, failure):
    models = several(0, cheap=at(provider), dear=at(other, "anthropic:m", input_price=5))
    provider.respond = lambda request: failure
    assert [ask(models)[1].model for _ in range(3)] == ["dear"] * 3
    assert len(provider.requests) == 1


def test_steps_and_escalation(provider):
    models = several(
        0,
        grader=at(provider, steps=["grade"]),
        small=at(provider, input_price=1),
        large=at(provider, input_price=9, steps=["write_sql", "repair"]),
    )
    chosen = [ask(models, "grade"), ask(models), ask(models, "repair", failed="small"), ask(models, "write")]
    assert [call.model for _, call in chosen] == ["grader", "small", "large", "small"]


def test_outcomes_move_the_choice(provider):
    models = several(1, a=at(provider), b=at(provider))
    call = ask(models)[1]
    for _ in range(40):
        models.record(call.model_copy(update={"model": "a"}), False)
        models.record(call.model_copy(update={"model": "b"}), True)
    assert {ask(models)[1].model for _ in range(5)} == {"b"}


def test_the_model_setting_picks_one_of_the_tables(provider, other):
    tables = {"a": at(provider, "openai:first"), "b": at(other, "openai:second")}
    assert [ask(Models(name, tables, RouterSettings()))[1].model for name in ("b", "openai:second")] == ["b", "b"]
    assert not provider.requests


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_worker_forked_after_preloading(provider, pytestconfig):
    script = """
import os, sys, threading
from agent.llm.models import Models
from agent.config.models import RouterSettings
from agent.core.budget import BudgetSettings
models = Models("openai:m", {}, RouterSettings())
models.preload()
assert "langchain_openai" in sys.modules and threading.active_count() == 1
if not os.fork():
    os._exit(sum(each.is_fatal for each in models.probe(BudgetSettings())))
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    environment = os.environ | {"OPENAI_BASE_URL": provider.url}
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=pytestconfig.rootpath, check=True)
    assert len(provider.requests) == 1


def test_hosted_embeddings(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    embedder = open_embedder("openai:e", tmp_path)
    vectors = embedder.embed(["a", "b", "a"])
    assert vectors.dtype == np.float32 and np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert (vectors[0] == vectors[2]).all() and provider.requests[0].body["input"] == ["a", "b", "a"]
    provider.respond = lambda request: refusal(401, "no")
    with pytest.raises(Unavailable, match="rejected the key"):
        embedder.embed(["a"])
    assert open_embedder("none", tmp_path) is None


def test_local_embeddings_keep_their_order(tmp_path):
    try:
        vectors = open_embedder("local", tmp_path).embed(["a young dog that barks", "invoice", "puppy"])
    except Unavailable as error:
        pytest.skip(str(error))
    assert vectors[0] @ vectors[2] > vectors[0] @ vectors[1] + 0.2
