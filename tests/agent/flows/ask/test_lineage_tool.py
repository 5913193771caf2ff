from tests.support.scripted_model import answer, tool

BUILT = {
    "orders": "SELECT employee_id, salary * 1.37 AS amount, 1 AS q4_v2 FROM employees /* for Jane Roe */ "
    "WHERE last_name <> 'Zabriskie' AND salary <> 91234 AND 'Gruenberg' <> 'x' AND 'Paid' = 'Paid'"
}
ASK = tool("lineage", table="orders")


def test_it_is_offered_only_where_something_is_known(converse, model):
    model.say("Hello.")
    converse().ask("Where do orders come from?")
    assert "lineage" not in str(model.requests[0]["tools"])


def test_the_model_reads_masked_sql_and_may_repeat_its_numbers(converse, model, shop_url):
    model.say(ASK, tool("reply", text="It is the salary times 1.37, beside q4_v2."))
    reply = converse(databases={"shop": {"url": shop_url, "built_from": BUILT}}).ask("How is an order's amount made?")
    assert reply.parts[0].text == "It is the salary times 1.37, beside q4_v2."
    told = model.requests[1]["messages"][-1]["content"]
    assert "salary * 1.37 AS amount" in told and "'Paid'" in told
    assert not any(secret in told for secret in ("Zabriskie", "Gruenberg", "91234", "Jane"))


def test_an_answer_is_private_if_everyone_would_have_been_told_less(converse, model, shop_url):
    roles = {"finance": {"members": ["U1"]}, "everyone": {"hide": ["employees.salary"]}}
    thread = converse(databases={"shop": {"url": shop_url, "built_from": BUILT}}, roles=roles)
    count = answer("SELECT COUNT(*) AS n FROM orders", "{n}.")
    model.say(count, ASK, count, ASK, count)
    assert [thread.ask("How many orders?", channel="C1").private for _ in range(2)] == [False, True]
    assert not thread.ask("How many orders?", user="U2", channel="C1").private
    assert "Its SQL is withheld" in model.requests[-1]["messages"][-1]["content"]
    assert "salary" not in str(model.requests[-1])
