import json
import sqlite3
import tomllib
from contextlib import closing

import pytest

from agent.core.errors import BadQuery, SetupError
from agent.database.rights import UNRESTRICTED
from agent.database.schema import ColumnId, TableId
from tests.support.scripted_model import answer

PAST = """
-- Paid revenue by region
SELECT a.region, sum(i.amount) AS revenue FROM invoices i JOIN accounts a ON a.account_id = i.payer
WHERE i.status = 'paid' AND NOT a.is_test GROUP BY 1;
SELECT issued, sum(amount) AS revenue FROM invoices JOIN accounts ON payer = accounts.account_id
WHERE status = 'paid' AND is_test = 0 AND issued >= '2024-01-01' GROUP BY issued;
SELECT sum(amount) AS total FROM invoices WHERE status = 'paid';
SELECT status, count(*) FROM invoices GROUP BY status;
SELECT max(issued) FROM invoices;
SELECT min(issued) FROM invoices;
-- Goals of each company
SELECT company, goal FROM accounts JOIN targets USING (region) WHERE is_test IS FALSE;
SELECT company, full_name FROM accounts a, staff s WHERE a.region = s.region;
-- Average salary in each region
SELECT region, avg(salary) FROM staff GROUP BY region;
DELETE FROM invoices; SELECT * FROM gone; SELECT load_extension('x');
"""
INVOICES = TableId("shop", "", "invoices")


def stored(tmp_path):
    return " ".join(path.read_text() for path in (tmp_path / "home" / "learned").glob("*.json"))


def prompt(model, thread, text, **asker):
    model.say(answer("SELECT count(*) AS n FROM invoices", "{n} invoices."))
    before = len(model.requests)
    thread.history = ()
    thread.ask(text, **asker)
    return model.requests[before]["messages"][-1]["content"]


def test_use_joins_and_proposals_are_found_and_nothing_is_run(learn, tmp_path):
    found = learn(sql=PAST)
    read = {key: found["read"][key] for key in ("statements", "used", "not_queries", "unknown", "refused")}
    assert read == {"statements": 12, "used": 9, "not_queries": 1, "unknown": 1, "refused": 1}
    assert [(one["table"], one["queries"]) for one in found["tables"]] == [
        ("invoices", 6), ("accounts", 4), ("staff", 2), ("targets", 1)
    ]  # fmt: skip
    assert {one["on"]: one["kind"] for one in found["joins"]} == {
        "invoices.payer = accounts.account_id": "key",
        "accounts.region = staff.region": "other",  # Unique in `staff` only by chance.
        "accounts.region = targets.region": "other",
    }
    assert [tomllib.loads(one["toml"]) for one in found["proposals"]] == [
        {"databases": {"shop": {"default_filters": {"accounts": "NOT is_test"}}}},
        {
            "metrics": {
                "revenue": {
                    "sql": "SELECT SUM(amount) FROM invoices WHERE status = 'paid'",
                    "time": "issued",
                    "database": "shop",
                }
            }
        },
    ]
    assert found["proposals"][0]["evidence"] == [
        "3 of the 4 queries on accounts have NOT is_test.",
        "It would leave out 1 of 4 rows.",
        "Rows of other tables that point to those would be left out too.",
    ]
    with closing(sqlite3.connect(tmp_path / "billing.sqlite")) as connection:
        assert connection.execute("SELECT count(*) FROM invoices").fetchall() == [(4,)]


def test_reading_again_or_a_copy_doubles_nothing_and_sources_add_up(learn):
    first = learn(sql=PAST)
    assert learn(sql=PAST) == first
    copied = learn(sql=PAST, file="copy.sql")
    assert [copied[key] for key in ("tables", "joins", "proposals")] == [
        first[key] for key in ("tables", "joins", "proposals")
    ]
    assert learn(sql="SELECT sum(goal) FROM targets", file="copy.sql")["queries"] == 10
    with pytest.raises(SetupError, match="What was learned before is kept"):
        learn(sql="SELECT * FROM gone")
    assert learn("--show")["queries"] == 10
    assert learn("--forget")["queries"] == 0


def test_a_cut_text_gives_its_tables_and_joins_but_no_example(learn):
    text = "SELECT sum(amount) FROM invoices i JOIN accounts a ON a.account_id = i.account_id WHERE status IN ('pa..."
    found = learn(sql=json.dumps({"query": text}), file="log.jsonl")
    assert (found["read"]["cut"], found["examples"], [one["kind"] for one in found["joins"]]) == (1, 0, ["known"])


def test_nothing_personal_is_kept(learn, tmp_path):
    learn(
        sql="""
        -- Sales of Maria Okafor by status, for jsmith (tb@example.com) in each region of the company
        SELECT status, sum(CASE WHEN full_name = 'Maria Okafor' THEN amount END) AS okafor, 'ask Priyanka' AS note
        FROM invoices JOIN staff ON sold_by = staff_id /* call Brandt on 020 7946 0958 */
        WHERE email LIKE '%@example.com' AND salary > 85000 AND staff_id IN (41, 42) AND status <> 'void'
            AND region = 'EMEA' AND issued > '2024-01-01' AND invoice_id <> 778899 AND lower(status) <> 'smith'
        GROUP BY 1 ORDER BY okafor"""
    )
    text = stored(tmp_path).lower()
    private = (
        "maria",
        "okafor",
        "jsmith",
        "example.com",
        "priyanka",
        "brandt",
        "7946",
        "85000",
        "41, ",
        "778899",
        "smith",
    )
    assert [word for word in private if word in text] == []
    assert [word for word in ("'void'", "'emea'", "'2024-01-01'", "sales of … by status") if word not in text] == []


def test_a_question_gets_only_what_bears_on_it(learn, converse, model, billing_url):
    learn(sql=PAST)
    thread = converse(url=billing_url)
    sent = prompt(model, thread, "What is revenue by region?")
    assert "unverified" in sent and "Paid revenue by region: SELECT a.region" in sent and "salary" not in sent
    assert "accounts.region = targets.region" in prompt(model, thread, "Which accounts have targets?")
    assert "Past queries" not in prompt(model, thread, "How many staff have no email?")
    usage = thread.agent.learned.usage()
    assert (usage[INVOICES], usage[ColumnId(INVOICES, "amount")]) == (6, 3)
    keys = thread.agent.databases["shop"].schema(UNRESTRICTED).by_id[INVOICES].foreign_keys
    assert [(key.columns, key.target.name) for key in keys] == [(("account_id",), "accounts"), (("payer",), "accounts")]


def test_examples_obey_roles_and_audiences(learn, converse, model, billing_url):
    learn(sql=PAST)
    roles = {"hr": {"members": ["U2"]}, "everyone": {"hide": ["staff.salary"], "rows": {"invoices": "sold_by = 1"}}}
    thread, question = converse(url=billing_url, roles=roles), "Average salary by region?"
    assert "avg(salary)" in prompt(model, thread, question, user="U2")
    assert "Past queries" not in prompt(model, thread, question, user="U2", channel="C1")
    assert "Past queries" not in prompt(model, thread, question)
    narrowed = prompt(model, thread, "What is revenue by region?")
    assert "i.status = '?'" in narrowed and "Paid" not in narrowed


def test_examples_that_no_longer_fit_are_left_out(learn, converse, model, billing_url):
    learn(sql=PAST)
    for change in ({"deny": ["invoices.status"]}, {"descriptions": {"invoices": "DEPRECATED: use bills"}}):
        thread = converse(databases={"shop": {"url": billing_url, **change}})
        assert "SELECT" not in prompt(model, thread, "What is revenue by region?")


def test_what_is_printed_obeys_roles(learn):
    learn(sql=PAST)
    found = learn("--show", toml='[roles.everyone]\nhide = ["accounts", "invoices.status"]')
    assert "accounts" not in json.dumps(found) and "status" not in json.dumps(found)
    assert found["proposals_withheld"] == 2


def test_decisions_outlast_learning_and_reach_other_machines(learn, redis_url, monkeypatch, tmp_path):
    shared = f'[redis]\nurl = "{redis_url}"'
    first, second = (one["id"] for one in learn(sql=PAST, toml=shared)["proposals"])
    assert f"askrow learn --accept {first}" in learn("--show", toml=shared, as_json=False)
    monkeypatch.setenv("ASKROW_HOME", str(tmp_path / "elsewhere"))
    learn("--accept", first, "--dismiss", second, toml=shared, as_json=False)
    again = learn(sql=PAST, toml=shared)["proposals"]
    assert {one["id"]: one["status"] for one in again} == {first: "accepted", second: "dismissed"}
    with pytest.raises(SetupError, match="There is no proposal nope"):
        learn("--accept", "nope", toml=shared)


def test_a_newer_record_is_left_alone_and_stops_no_question(learn, converse, model, billing_url, tmp_path):
    learn(sql=PAST)
    for path in (tmp_path / "home" / "learned").glob("*.json"):
        path.write_text('{"version": 2}')
    with pytest.raises(SetupError, match="newer Askrow"):
        learn(sql=PAST)
    assert "Past queries" not in prompt(model, converse(url=billing_url), "What is revenue by region?")


def test_a_database_without_a_history_says_what_to_do(learn):
    with pytest.raises(SetupError, match="askrow learn FILE"):
        learn()


def test_a_filter_applies_only_once_it_is_accepted(learn, converse, model, billing_url):
    def total():
        model.say(answer("SELECT sum(amount) AS total FROM invoices", "{total}."))
        return converse(url=billing_url).ask("What have we invoiced?").parts[0].table.rows

    proposal = learn(sql=PAST)["proposals"][0]["id"]
    assert total() == ((4123,),)
    learn("--accept", proposal)
    assert total() == ((123,),)
    assert [one["status"] for one in learn(sql=PAST)["proposals"] if one["kind"] == "filter"] == ["accepted"]


def test_a_join_with_a_range_and_a_condition_that_picks_are_not_taken_for_rules(learn):
    joined = "FROM invoices JOIN targets ON goal = amount AND goal < payer + 1 WHERE status = 'void'"
    found = learn(sql=";".join(f"SELECT max({column}) {joined}" for column in ("payer", "issued", "sold_by")))
    assert (found["queries"], found["joins"], found["proposals"]) == (3, [], [])


def test_a_metric_exists_only_once_it_is_accepted(learn, converse, billing_url):
    def figure():
        return converse(url=billing_url).agent.metrics.figure("revenue", UNRESTRICTED)

    proposal = learn(sql=PAST)["proposals"][1]["id"]
    with pytest.raises(BadQuery, match="no metric revenue"):
        figure()
    learn("--accept", proposal)
    assert figure().name == "revenue"
