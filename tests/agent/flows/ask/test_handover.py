"""What goes over the wire when a model thinks, and when one question passes between models."""

import json

import pytest

from tests.support.providers import Provider, Raw, refusal

COUNT = "SELECT count(*) AS n FROM employees"
NAMES = "SELECT last_name FROM employees"
DOWN = refusal(401, "no")


def answer(sql, says=""):
    return "answer", {"queries": [{"sql": sql, "says": says}]}


def thought(mark, name, arguments):
    blocks = [
        {"type": "thinking", "thinking": f"Okafor, or 987654321987? {mark}", "signature": f"signed-{mark}"},
        {"type": "tool_use", "id": f"toolu_{mark}", "name": name, "input": arguments},
    ]
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "tool_use"}
    return Raw(200, message | {"content": blocks, "usage": {"input_tokens": 100, "output_tokens": 10}})


@pytest.fixture
def start(converse):
    """Each keyword is a model's name, with its settings and its replies. The first is the cheapest."""
    with Provider() as first, Provider() as second:

        def start(**models):
            settings = {}
            for price, (server, (name, (own, *replies))) in enumerate(
                zip((first, second), models.items(), strict=False)
            ):
                server.respond = lambda request, replies=replies: replies.pop(0) if replies else DOWN
                settings[name] = {"base_url": server.url, "api_key": "key", "input_price": price * 9} | own
            return converse(models=settings, router={"quality": 0}), first.requests, second.requests

        yield start


CLAUDE, SMALL = {"model": "anthropic:m"}, {"model": "openai:m", "tools": False}


def test_thoughts_go_back_as_they_came_under_an_unchanged_past(start):
    replies = [thought("a", "preview", {"sql": COUNT}), thought("b", "preview", {"sql": NAMES})]
    thread, sent, _ = start(claude=(CLAUDE, *replies, answer(COUNT, "{n} people.")))
    assert thread.ask("How many?").text == "5 people."
    first, second, third = (request.body for request in sent)
    # A cache mark is no part of what the model reads, and one is added once a text has recurred.
    before, after = ([block | {"cache_control": None} for block in body["system"]] for body in (first, third))
    assert before == after and first["tools"] == third["tools"]
    assert third["messages"][:1] == first["messages"] and third["messages"][:3] == second["messages"]
    assert [message["content"] for message in third["messages"][1::2]] == [each.body["content"] for each in replies]


def test_thoughts_stay_in_the_conversation_that_they_belong_to(start):
    replies = thought("whole", *answer(NAMES)), thought("short", *answer("SELECT nope FROM employees"))
    thread, sent, _ = start(claude=(CLAUDE, *replies, answer(COUNT, "{n} people.")))
    assert thread.ask("How many?").text == "5 people."
    _, short, whole = (json.dumps(request.body) for request in sent)
    assert "signed-" not in short and "hire_date" not in short
    assert "signed-whole" in whole and "signed-short" not in whole and "toolu_short" in whole


@pytest.mark.parametrize("other", ["anthropic:other", "openai:other"])
def test_another_model_gets_the_calls_without_the_thoughts(start, other):
    thread, _, sent = start(
        claude=(CLAUDE, thought("a", "preview", {"sql": COUNT})), other=({"model": other}, answer(COUNT, "{n} people."))
    )
    result = thread.ask("How many?")
    assert (result.text, [call.model for call in result.calls]) == ("5 people.", ["claude", "other"])
    wire = json.dumps(sent[0].body)
    assert "toolu_a" in wire and "signed-a" not in wire and "987654321987" not in wire


@pytest.mark.parametrize("before", [(), (("preview", {"sql": NAMES}),)])
def test_a_model_with_no_tools_takes_over_with_its_own_prompt(start, before):
    thread, _, sent = start(large=({"model": "openai:m"}, *before), small=(SMALL, COUNT))
    assert thread.ask("How many employees?").text == "N: 5."
    [request] = sent
    assert "tools" not in request.body and "tool_calls" not in json.dumps(request.body)


def test_a_model_with_no_tools_is_not_asked_to_read_a_result(start):
    thread, _, sent = start(large=({"model": "openai:m"}, answer(COUNT)), small=(SMALL,))
    [part] = thread.ask("How many employees?").parts
    assert (part.text, sent) == ("N: 5.", [])
    assert "could not write" in part.notes[0]


def test_a_model_with_tools_repairs_a_small_models_query(start):
    thread, _, sent = start(small=(SMALL, "SELECT nope FROM employees"), large=({"model": "openai:m"}, COUNT))
    result = thread.ask("How many employees?")
    assert (result.text, [call.model for call in result.calls]) == ("N: 5.", ["small", "large"])
    assert "nope" in json.dumps(sent[0].body)
