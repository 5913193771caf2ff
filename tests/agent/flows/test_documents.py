import json
import re

import pytest

from agent.core.answer import Source
from agent.core.errors import SetupError
from tests.support.scripted_model import answer, tool

COUNT = "SELECT count(*) AS n FROM employees"
VACATION = "How many vacation days?"
CITED = (Source(source="leave.md", location="Vacation"),)


@pytest.fixture
def start(converse, tmp_path):
    (tmp_path / "leave.md").write_text(
        "# Leave\n## Vacation\nYou get 25 days of vacation.\n"
        "## Bereavement\nTell Nancy Gruenberg (ng@example.com), who grants three days."
    )
    (tmp_path / "board.md").write_text("# Merger\nThe merger closes in June.")

    def start(**settings):
        sets = {"book": {"path": tmp_path / "leave.md"}, "board": {"path": tmp_path / "board.md", "roles": ["chiefs"]}}
        return converse(**{"documents": sets, "roles": {"chiefs": {"members": ["CEO"]}}} | settings)

    return start


def search(question=VACATION, **more):
    return tool("search_documents", question=question, **more)


def steps(reply):
    return [call.step for call in reply.calls]


def test_an_answer_is_graded_written_checked_and_cited(start, model):
    model.say(search(), "1", "You get 25 days [1].", "YES")
    reply = start().ask(VACATION, channel="C1")
    assert (reply.status, reply.text, reply.parts[0].sources) == ("answered", "You get 25 days.", CITED)
    assert steps(reply) == ["write_sql", "grade", "write", "grade"]
    assert not reply.private


def test_no_step_with_tools_sees_a_passage_and_the_thread_holds_the_answer_with_its_source(start, model):
    model.say(COUNT, search(), "1", "You get 25 days [1].", "YES", "The 25 days are from leave.md, under Vacation.")
    thread = start()
    thread.ask("How many employees are there?")
    thread.ask(VACATION)
    [part] = thread.ask("Where does that come from?").parts
    assert (part.text, part.query) == ("The 25 days are from leave.md, under Vacation.", None)
    assert [("tools" in request, "25 days of vacation" in json.dumps(request)) for request in model.requests] == [
        (True, False), (True, False), (False, True), (False, True), (False, True), (True, False),
    ]  # fmt: skip
    recounted = "From the documents (leave.md Vacation), with no query:\n<result>You get 25 days.</result>"
    assert model.requests[-1]["messages"][-2]["content"] == recounted


def test_an_explanation_of_a_document_answer_names_no_older_query(start, model):
    model.say(COUNT, search(), "1", "You get 25 days [1].", "YES", tool("reply", text="From leave.md.", explains=True))
    thread = start()
    thread.ask("How many employees are there?")
    thread.ask(VACATION)
    assert thread.ask("Where does that come from?").queries == ()


def test_a_search_that_finds_nothing_is_rewritten(start, model):
    model.say(search("How much PTO?"), "vacation", "1", "25 days [1].", "Yes.")
    reply = start().ask("How much PTO?")
    assert (reply.text, steps(reply)[1]) == ("25 days.", "rewrite")


def test_it_says_when_nothing_supports_an_answer(start, model):
    model.say(search("Vacation on Mars?"), "NONE", "vacation planets", "NONE")
    reply = start().ask("Vacation on Mars?")
    assert (reply.status, reply.parts[0].sources) == ("refused", ())
    assert "found nothing" in reply.text and "board" not in reply.text
    assert steps(reply) == ["write_sql", "grade", "rewrite", "grade"]


@pytest.mark.parametrize(
    "wrong",
    [
        ["You get 30 days [1]."],
        ["You get {30} days [1]."],
        ["You get 25 days."],
        ["You get 25 days [7]."],
        ["Book at https://example.com/login [1]."],
        ["You get 25 weeks [1].", "NO: weeks"],
    ],
)
def test_an_unsupported_answer_is_written_again_and_then_gives_way_to_a_quotation(start, model, wrong):
    thread = start()
    model.say(search(), "1", *wrong, "You get 25 days [1].", "YES")
    assert thread.ask(VACATION).text == "You get 25 days."
    model.say(search(), "1", *wrong, *wrong)
    (part,) = thread.ask(VACATION).parts
    assert (part.text, part.sources) == ("The closest passage says: “You get 25 days of vacation.”", CITED)


def test_an_answer_may_say_what_the_passages_leave_open(start, model):
    model.say(search(), "1", "You get 25 days [1]. The passages do not mention interns.", "YES")
    assert start().ask(VACATION).text == "You get 25 days. The passages do not mention interns."


@pytest.mark.parametrize("reply", ["The passage does not say [1].", "That is not specified.", "There is no mention."])
def test_a_writer_may_decline_in_its_own_words(start, model, reply):
    model.say(search(), "1", reply)
    assert start().ask(VACATION).status == "refused"


def test_an_open_refusal_names_no_restricted_set(start, model):
    model.say(search("Vacation on Mars?"), "NONE", "vacation planets", "NONE")
    reply = start().ask("Vacation on Mars?", user="CEO", channel="C1")
    assert reply.status == "refused" and "board" not in reply.text


def test_each_step_feeds_the_router(start, model, monkeypatch):
    thread, outcomes = start(), []
    monkeypatch.setattr(thread.agent.models, "record", lambda call, success: outcomes.append((call.step, success)))
    model.say(search("PTO?"), "vacation", "Hm.", "30 days [1].", "25 days [1].", "YES")
    thread.ask("PTO?")
    assert outcomes[:5] == [("grade", False), ("rewrite", True), ("write", False), ("grade", True), ("write", True)]


@pytest.mark.parametrize(("calls", "text"), [(1, "The closest passage"), (2, "25 days.")])
def test_a_small_budget_still_gives_an_answer(start, model, calls, text):
    model.say(search(), "25 days [1].")
    assert start(budget={"model_calls": calls}).ask(VACATION).text.startswith(text)


def test_stored_names_in_passages_are_masked_and_put_back(start, model):
    def repeat(request):
        return re.search(r"Tell .*days", request["messages"][-1]["content"])[0] + " [1]."

    model.say(search("bereavement"), "1", repeat, "YES")
    assert start().ask("Bereavement?").text == "Tell Nancy Gruenberg (ng@example.com), who grants three days."
    assert not re.search("Nancy|Gruenberg|ng@example", model.sent)


def test_a_set_is_only_for_its_roles(start, model):
    thread = start()
    model.say(search("merger", set="board"), "merger")
    assert thread.ask("When is the merger?").status == "refused"
    assert not re.search("June|- board", model.sent)
    model.say(search("merger", set="board"), "1", "In June [1].", "YES")
    reply = thread.ask("When is the merger?", user="CEO", channel="C1")
    assert (reply.text, reply.private) == ("In June.", True)


def test_a_role_that_does_not_exist_is_a_mistake(start):
    with pytest.raises(SetupError, match=r"no \[roles.chiefs\]"):
        start(roles={}).agent.validate()


def both(sql, says=""):
    return {"tool_calls": search()["tool_calls"] + answer(sql, says)["tool_calls"]}


@pytest.mark.parametrize(
    ("tools", "script"),
    [
        (True, [both(COUNT, "{n}."), "1", "25 days [1].", "YES"]),
        (True, [both(COUNT), "1", "25 days [1].", "YES", "We are {n}."]),
        (True, [both("SELECT nope FROM employees"), "1", "25 days [1].", "YES", COUNT]),
        (False, [COUNT, "25 days."]),
    ],
)
def test_a_question_for_both_gets_both(start, model, tools, script):
    model.say(*script)
    data, written = start(tools=tools).ask("How many vacation days do I get, and how many employees are there?").parts
    assert (data.table.rows[0][0], written.text, written.sources) == (5, "25 days.", CITED)


def test_code_picks_the_source_for_a_model_with_no_tools(start, model):
    thread = start(tools=False)
    model.say("You get 25 days.", COUNT)
    reply = thread.ask(VACATION)
    assert (reply.text, reply.parts[0].sources, steps(reply)) == ("You get 25 days.", CITED, ["write"])
    assert thread.ask("How many employees are there?").parts[0].query


@pytest.mark.parametrize(
    "invented", ["Yes, 30 days of vacation.", "Vacation is unlimited for senior managers.", "Yes."]
)
def test_a_small_models_invention_is_not_posted(start, model, invented):
    model.say(invented)
    assert start(tools=False).ask("Do I get 30 days of vacation?").text.startswith("The closest passage says")


@pytest.mark.parametrize(("tools", "script"), [(True, [search(), "1", "25 days [1].", "YES"]), (False, ["25 days."])])
def test_documents_need_no_database(start, model, tools, script):
    thread = start(tools=tools, databases={})
    thread.agent.validate()
    thread.agent.refresh()
    model.say(*script)
    assert thread.ask(VACATION).text == "25 days."
    assert thread.agent.suggestions(thread.history[0].asker) == ()


def test_with_no_database_a_role_with_no_documents_is_told_so(start, model, tmp_path):
    model.say(search("merger"))
    sets = {"board": {"path": tmp_path / "board.md", "roles": ["chiefs"]}}
    assert start(databases={}, documents=sets).ask("When is the merger?").status == "refused"
