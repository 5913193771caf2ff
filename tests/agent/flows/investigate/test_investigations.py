import threading

import pytest

from agent.core.answer import ModelCall
from agent.core.budget import Budget, BudgetSettings
from agent.core.errors import BudgetSpent, Cancelled, SetupError
from agent.core.journal import Checkpoint, NoJournal
from agent.core.question import Asker, Audience, Question
from agent.database.database import Database
from agent.flows.investigate.graph import _is_last_call
from agent.flows.investigate.writing import LEFT_OUT, REFUTED, UNTESTED
from tests.support.scripted_model import Failure, together, tool

BY_YEAR = "SELECT strftime('%Y', order_date) AS year, sum(amount) AS sales FROM orders GROUP BY 1 ORDER BY 1"
BY_COUNTRY = (
    "SELECT country, sum(CASE WHEN order_date > '2023-12-31' THEN amount ELSE -amount END) AS change "
    "FROM orders GROUP BY 1 ORDER BY 2"
)
ELSEWHERE = (
    "SELECT sum(CASE WHEN order_date > '2023-12-31' THEN amount END) AS later, "
    "sum(CASE WHEN order_date > '2023-12-31' THEN amount ELSE -amount END) > {} AS holds "
    "FROM orders WHERE country <> 'Ireland'"
)
PAY = "SELECT first_name, last_name, salary FROM employees ORDER BY salary DESC LIMIT 2"
ROLES = {"hr": {"members": ["U1"]}, "everyone": {"hide": ["employees.salary"]}}


def begin(*queries, plan="I will compare the years by country."):
    return tool("investigate", plan=plan, queries=list(queries or [BY_YEAR]))


def query(sql, about="Sales by country"):
    return tool("query", about=about, sql=sql)


def report(least=-1, **changes):
    fields = {
        "finding": "Sales fell from {r1.sales[1]} to {r1.sales[2]}, nearly all of it in Ireland.",
        "points": [{"text": "Ireland changed by {change['Ireland']}.", "result": "r2"}],
        "uncertain": "The data does not say why.",
        "check": {"sql": ELSEWHERE.format(least), "says": "Elsewhere, sales held at {later}."},
        "chart": "r2",
        "next_questions": ["Which items sold less in Ireland?"],
    }
    return tool("report", **fields | changes)


class Journal(NoJournal):
    """Keeps a checkpoint as the workers do, as JSON."""

    def __init__(self):
        self.stored, self.shown = None, []

    def last(self):
        return self.stored and Checkpoint.model_validate_json(self.stored)

    def keep(self, checkpoint):
        self.stored = checkpoint.model_dump_json()

    def show(self, progress):
        self.shown.append(progress)


def ask(thread, journal, channel="", cancelled=None):
    question = Question(text="Why did sales fall?", asker=Asker(id="U1"), audience=Audience(channel=channel))
    return thread.agent.answer(question, cancelled, journal)


def last_told(model):
    return model.requests[-1]["messages"][-1]["content"]


def test_a_report_has_a_finding_points_a_check_and_the_query_of_each(converse, model):
    model.say(begin(), query(BY_COUNTRY), report())
    answer = converse().ask("Why did sales fall?")
    assert [(part.role, part.text) for part in answer.parts] == [
        ("", "Sales fell from 300.3 to 283.5, nearly all of it in Ireland."),
        ("point", "Ireland changed by -16.6."),
        ("check", "Elsewhere, sales held at 200."),
        ("caveat", "The data does not say why."),
    ]
    cited = [[answer.evidence[at].query.sql for at in part.cites] for part in answer.parts]
    assert cited == [[BY_YEAR, BY_COUNTRY], [BY_COUNTRY], [ELSEWHERE.format(-1)], []]
    assert answer.parts[0].chart.x == "country"
    assert answer.next_questions == ("Which items sold less in Ireland?",)
    assert (len(answer.calls), answer.parts[0].notes) == (3, ())


def test_metrics_and_default_filters_are_told_once_for_the_whole_report(converse, model, shop_url):
    settings = {
        "metrics": {"sales": {"sql": "SELECT sum(amount) FROM orders", "time": "order_date"}},
        "databases": {"shop": {"url": shop_url, "default_filters": {"orders": "amount > 0"}}},
    }
    model.say(
        begin(BY_YEAR, BY_COUNTRY), tool("why", figure="sales", during="2024"), report(finding="Sales were {r3.after}.")
    )
    notes = converse(**settings).ask("Why did sales fall?").parts[0].notes
    assert [note for note in notes if "metric" in note] == [
        "Defined metric: sales. Other figures are not defined metrics."
    ]
    assert len([note for note in notes if note.startswith("Leaves out")]) == 1


def test_a_caveat_about_one_point_stands_beside_it(converse, model):
    bonus = {"text": "The bonus averages {bonus}.", "result": "r3"}
    model.say(begin(BY_YEAR, BY_COUNTRY, "SELECT avg(bonus_pct) AS bonus FROM employees"), report(points=[bonus]))
    answer = converse().ask("Why did sales fall?")
    assert "(The average covers 2 of 5 employees" in answer.parts[1].text and answer.parts[0].notes == ()


def test_a_tie_names_its_place_and_is_told_only_if_its_result_is_cited(converse, model):
    tied = "SELECT first_name, salary > 0 AS paid FROM employees ORDER BY 2 DESC LIMIT 3"
    point = {"text": "One is {first_name[1]}.", "result": "r3"}
    for points in ([point], []):
        model.say(begin(BY_YEAR, BY_COUNTRY, tied), report(points=points))
        parts = converse().ask("Why did sales fall?").parts
        told = " ".join(text for part in parts for text in (part.text, *part.notes))
        assert told.count("2 more rows tie for the last of the 3 places, and are left out.") == len(points)


def test_the_queries_of_a_round_run_side_by_side(converse, model, monkeypatch):
    met, run = threading.Barrier(2, timeout=20), Database.run_or_check_again

    def meeting(self, checked, **limits):
        if checked.sql in (BY_YEAR, BY_COUNTRY):
            met.wait()
        return run(self, checked, **limits)

    monkeypatch.setattr(Database, "run_or_check_again", meeting)
    model.say(begin(BY_YEAR, BY_COUNTRY), report())
    assert converse().ask("Why did sales fall?").parts[1].text == "Ireland changed by -16.6."


def test_a_refuted_conclusion_goes_back_with_the_result_that_refutes_it(converse, model):
    model.say(begin(BY_YEAR, BY_COUNTRY), report(least=0), report(finding="Sales fell in both countries."))
    answer = converse().ask("Why did sales fall?")
    assert "The check does not hold" in last_told(model) and "later | holds" in last_told(model)
    assert (answer.text, answer.parts[0].notes) == ("Sales fell in both countries.", ())
    assert ELSEWHERE.format(0) in [each.sql for each in answer.queries]


@pytest.mark.parametrize("then", [[report(least=0), report(least=0)], [report(least=-1000)]])
def test_a_conclusion_that_is_kept_after_it_was_refuted_is_called_doubtful(converse, model, then):
    model.say(begin(BY_YEAR, BY_COUNTRY), report(least=0), *then)
    assert REFUTED in converse().ask("Why did sales fall?").parts[0].notes


@pytest.mark.parametrize(
    "sql",
    ["SELECT count(*) AS n, 1 = 1 AS holds FROM orders", "SELECT amount > 0 AS holds FROM orders", "SELECT x", ""],
)
def test_what_could_not_have_refuted_it_is_no_check(converse, model, sql):
    model.say(begin(BY_YEAR, BY_COUNTRY), *[report(check={"sql": sql, "says": "It holds."} if sql else None)] * 3)
    answer = converse().ask("Why did sales fall?")
    assert UNTESTED in answer.parts[0].notes
    assert "check" not in [part.role for part in answer.parts]


def test_no_figure_that_the_model_typed_is_shown_anywhere(converse, model):
    typed = report(
        points=[{"text": "Ireland lost 77 orders.", "result": "r2"}],
        uncertain="About 77% is unexplained.",
        next_questions=["Who placed the 77 orders?"],
    )
    model.say(begin(plan="Find the 77 orders."), query(BY_COUNTRY, about="The 77 orders"), typed, typed, typed)
    journal = Journal()
    answer = ask(converse(), journal)
    assert "You typed 77" in last_told(model)
    shown = [*(part.text for part in (*answer.parts, *answer.evidence)), *answer.next_questions, *journal.shown]
    assert not [text for text in shown if "77" in text]
    assert answer.parts[0].notes == (LEFT_OUT,)


def test_it_has_more_calls_than_a_question_unless_the_operator_set_a_limit(converse, model):
    model.say(begin(), *[query(BY_COUNTRY)] * 9, report())
    assert len(converse().ask("Why did sales fall?").calls) == 11

    model.say(begin(), query(BY_COUNTRY), report())
    answer = converse(budget={"model_calls": 3}).ask("Why did sales fall?")
    assert "Call `report` now" in last_told(model)
    assert answer.text.startswith("Sales fell from 300.3")


def test_at_the_end_of_its_budget_it_reports_what_it_has(converse, model):
    model.say(begin(), query(BY_COUNTRY), query(BY_COUNTRY))
    answer = converse(budget={"model_calls": 3}).ask("Why did sales fall?")
    assert (answer.status, answer.text) == ("answered", "I did not reach a conclusion. This is what I have so far.")
    assert answer.parts[0].notes[0].startswith("The budget ran out after 3 model calls")
    assert (answer.parts[2].text, answer.evidence[answer.parts[2].cites[0]].query.sql) == (
        "Sales by country",
        BY_COUNTRY,
    )


def test_a_faulty_call_does_not_hold_up_the_others(converse, model):
    model.say(begin(), together(query("SELECT nothing FROM orders"), tool("guess"), query(BY_COUNTRY)), report())
    converse().ask("Why did sales fall?")
    told = [message["content"] for message in model.requests[-1]["messages"][-3:]]
    assert "nothing" in told[0] and told[1] == "There is no tool named guess." and "Ireland" in told[2]


def test_who_may_read_it_is_judged_on_evidence_that_it_does_not_cite(converse, model):
    model.say(begin(BY_YEAR, BY_COUNTRY), report())
    assert not ask(converse(roles=ROLES), Journal(), channel="general").private

    model.say(begin(BY_YEAR, BY_COUNTRY, PAY, plan="I will look at salaries."), report())
    journal = Journal()
    assert ask(converse(roles=ROLES), journal, channel="general").private
    assert journal.shown == ["Investigating…"]


def test_progress_tells_the_plan_and_what_is_being_looked_at(converse, model):
    model.say(begin(), query(BY_COUNTRY), report())
    journal = Journal()
    ask(converse(), journal, channel="general")
    assert (
        journal.shown[-1] == "Investigating… I will compare the years by country.\n• Sales by country\n1 result so far."
    )


def test_a_follow_up_builds_on_the_evidence(converse, model):
    thread = converse()
    model.say(begin(BY_YEAR, BY_COUNTRY), report(), tool("reply", text="France changed by {r2.change['France']}."))
    thread.ask("Why did sales fall?")
    answer = thread.ask("And France?")
    assert (answer.text, answer.parts[0].query.sql) == ("France changed by -0.2.", BY_COUNTRY)


def test_a_colleague_with_fewer_rights_inherits_none_of_it(converse, model):
    thread = converse(roles=ROLES)
    model.say(begin(BY_YEAR, BY_COUNTRY, PAY), report(), "I can't tell.")
    thread.ask("Why did sales fall?")
    thread.ask("And then?", user="U2")
    assert "salary" not in str(model.requests[-1]) and "nearly all" not in str(model.requests[-1])


def test_a_later_try_resumes_from_the_stored_evidence(converse, model, monkeypatch):
    journal, top = Journal(), {"text": "{first_name[1]} {last_name[1]} leads.", "result": "r3"}
    model.say(begin(), together(query(BY_COUNTRY), query(PAY)), *[Failure(503)] * 3)
    monkeypatch.setattr("agent.llm.failover._PAUSES", (0, 0))
    assert ask(converse(roles=ROLES), journal, channel="general").retryable

    ran, run = [], Database.run_or_check_again
    monkeypatch.setattr(Database, "run_or_check_again", lambda *a, **k: ran.append(a[1].sql) or run(*a, **k))
    model.say(report(points=[top], uncertain="Name_B may know more."))
    answer = ask(converse(roles=ROLES), journal, channel="general")
    assert [part.text for part in answer.parts[1::2]] == ["Margaret Okafor leads.", "Margaret may know more."]
    assert (ran, len(answer.calls), answer.private) == ([ELSEWHERE.format(-1)], 3, True)
    assert "Okafor" not in model.sent


def test_evidence_from_other_rights_is_not_resumed(converse, model):
    journal = Journal()
    model.say(begin(PAY), tool("decline", reason="No."), "There is nothing to add.")
    ask(converse(), journal)
    assert ask(converse(roles={"everyone": ROLES["everyone"]}), journal).text == "There is nothing to add."
    assert "salary" not in str(model.requests[-1])


def test_it_can_be_stopped_between_rounds(converse, model):
    cancelled = threading.Event()
    model.say(begin(), lambda request: cancelled.set() or query(BY_COUNTRY))
    with pytest.raises(Cancelled):
        ask(converse(), Journal(), cancelled=cancelled)


def test_it_is_not_offered_to_a_model_that_may_not_read_rows(converse, model):
    model.say("I can't tell.")
    converse(privacy={"show_rows": False}).ask("Why did sales fall?")
    assert "investigate" not in [each["function"]["name"] for each in model.requests[0]["tools"]]


def test_a_lasting_outage_keeps_the_evidence_and_its_audience(converse, model, monkeypatch):
    monkeypatch.setattr("agent.llm.failover._PAUSES", (0, 0))
    model.say(begin(PAY), query(BY_COUNTRY), *[Failure(503)] * 3)
    answer = ask(converse(roles=ROLES), Journal(), channel="general")
    assert (answer.status, answer.retryable, answer.private) == ("failed", True, True)
    assert [each.sql for each in answer.queries] == [PAY, BY_COUNTRY]
    assert answer.parts[2].text == "Sales by country"


@pytest.mark.parametrize("error", [BudgetSpent, SetupError])
def test_a_round_that_is_cut_short_keeps_the_results_that_it_had(converse, model, monkeypatch, error):
    ran, run = threading.Event(), Database.run_or_check_again

    def failing(self, checked, **limits):
        if checked.sql == BY_YEAR:
            ran.wait(20)
            raise error("No more.")
        ran.set()
        return run(self, checked, **limits)

    monkeypatch.setattr(Database, "run_or_check_again", failing)
    model.say(begin(BY_YEAR, BY_COUNTRY))
    answer = converse().ask("Why did sales fall?")
    assert ([each.sql for each in answer.queries], answer.parts[0].notes) == ([BY_COUNTRY], ("No more.",))


def test_bare_sql_is_a_query_and_an_empty_reply_is_called_so(converse, model):
    model.say(begin(), "", f"```sql\n{BY_COUNTRY}\n```", report())
    assert converse().ask("Why did sales fall?").parts[1].text == "Ireland changed by -16.6."
    assert model.requests[2]["messages"][-1]["content"] == "The reply was empty."


def test_a_last_report_counts_although_a_query_came_beside_it(converse, model):
    model.say(begin(BY_YEAR, BY_COUNTRY), together(query(PAY), report()))
    assert converse(budget={"model_calls": 2}).ask("Why did sales fall?").text.startswith("Sales fell from 300.3")


def test_a_short_reading_of_texts_does_not_hide_that_the_tokens_are_running_out():
    budget = Budget(BudgetSettings(tokens=50_000))
    for step, tokens in (("write_sql", 30_000), ("read", 1000)):
        budget.calls.append(ModelCall(model="m", step=step, input_tokens=tokens, output_tokens=0, seconds=0))
    assert _is_last_call(budget)


def test_a_conclusion_stays_refuted_for_the_worker_that_takes_over(converse, model):
    journal = Journal()
    model.say(begin(BY_YEAR, BY_COUNTRY), report(least=0), tool("decline", reason="No."), report(least=-1000))
    ask(converse(), journal)
    assert REFUTED in ask(converse(), journal).parts[0].notes


def test_a_check_may_name_its_own_threshold_and_no_other_querys(converse, model):
    def check(says):
        return report(check={"sql": ELSEWHERE.format(-12), "says": says})

    model.say(
        begin(BY_YEAR, BY_COUNTRY, "SELECT count(*) AS n FROM orders WHERE amount > 77"),
        check("Elsewhere, sales were 77."),
        check("Elsewhere, sales fell by less than 12."),
    )
    assert converse().ask("Why did sales fall?").parts[2].text == "Elsewhere, sales fell by less than 12."


def test_a_point_that_rests_on_a_cut_result_says_so(converse, model, monkeypatch):
    monkeypatch.setattr("agent.flows.tools.rounds.MAX_ROWS", 2)
    point = {"text": "Tents sell.", "result": "r3"}
    model.say(begin(BY_YEAR, BY_COUNTRY, "SELECT item FROM order_lines"), report(points=[point]))
    text = converse().ask("Why did sales fall?").parts[1].text
    assert text == "Tents sell. (This rests on the first 2 rows of a longer result.)"
