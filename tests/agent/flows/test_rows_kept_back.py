"""`privacy.show_rows = false`, with and without tools."""

import json
import re

import pytest

from tests.support.providers import Provider
from tests.support.scripted_model import answer, tool

STORED = r"France|Ireland|Seattle|Shipping|Stove|400\.2|Okafor|2023-01"
BY_COUNTRY = "SELECT country, sum(amount) AS total FROM orders GROUP BY country ORDER BY total DESC"
COUNT = "SELECT count(*) AS n FROM orders"
SCENES = {
    "rows": [("Sales by country?", [BY_COUNTRY]), ("How many orders has the first one?", [COUNT])],
    "a repaired name": [("Orders to Irelandd?", [f"{COUNT} WHERE country = 'Irelandd'"]), ("and in all?", [COUNT])],
    "a picked name": [("Orders to Iceland?", [f"{COUNT} WHERE country = 'Iceland'"]), ("1", []), ("and all?", [COUNT])],
    "an error": [("Odd orders?", ["SELECT json_extract('[]', country) AS x FROM orders", COUNT])],
}


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize(("tools", "masking"), [(True, True), (True, False), (False, True), (False, False)])
def test_no_stored_value_reaches_the_model(converse, model, scene, tools, masking):
    thread = converse(tools=tools, privacy={"show_rows": False, "masking": masking})
    for question, script in SCENES[scene]:
        model.say(*script)
        result = thread.ask(question)
    assert result.parts[0].table.rows == ((4,),)
    assert not re.findall(rf"\b(?:{STORED})\b", model.sent)


def test_no_tool_shows_one(converse, model):
    calls = tool("search_proper_nouns", text="Shiping"), tool("describe_tables", tables=["orders", "regions"])
    model.say(*calls, tool("preview", sql=BY_COUNTRY), COUNT)
    assert converse(privacy={"show_rows": False}).ask("Tell me").text == "N: 4."
    assert not re.findall(STORED, model.sent)


def test_a_repaired_name_still_works_in_a_follow_up(converse, model):
    def again(request):
        return re.search("I ran: (.*)", request["messages"][2]["content"])[1] + " AND amount > 90"

    model.say(f"{COUNT} WHERE country = 'Irelandd'", again)
    thread = converse(privacy={"show_rows": False})
    assert [thread.ask(text).text for text in ("Orders to Irelandd?", "Only over 90")] == ["N: 2.", "N: 1."]


def test_a_claim_that_a_zero_makes_false_is_not_posted(converse, model):
    model.say(answer(f"{COUNT} WHERE amount > 999", "Yes, we have {n}."))
    assert converse(privacy={"show_rows": False}).ask("Any huge orders?").text == "N: 0."


@pytest.mark.parametrize("show_rows", [True, False])
def test_a_hosted_embedder_is_a_model_too(converse, model, monkeypatch, show_rows):
    with Provider(lambda request: COUNT) as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        converse(embeddings="openai:e", privacy={"show_rows": show_rows}).ask("How many orders for camping?")
    embedded = json.dumps([request.body.get("input") for request in provider.requests])
    assert bool(re.search(STORED, embedded)) == show_rows
