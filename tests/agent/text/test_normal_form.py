import pytest

from agent.text.normal_form import normal_form


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Who is the manager of {x}?", "Who is the manager of the manager of {x}?"),
        ("Which customers have no orders?", "Which orders have no customers?"),
        ("Orders shipped but not paid", "Orders paid but not shipped"),
        ("Revenue in {x}", "US revenue in {x}"),
        ("Revenue in {x}", "show us revenue in {x}"),
        ("Count grade products", "Count grade A products"),
        ("How many customers?", "How many customers in IN?"),
        ("What is the price of {x}?", "What is the cost of {x}?"),
        ("Price of {x}", "List price of {x}"),
        ("Ads revenue", "Display ads revenue"),
        ("Orders of {x} items", "Orders of {x}+ items"),
        ("Orders of {x} items", "Orders of ≥ {x} items"),
        ("What is the average order amount?", "What is the average order amount there?"),
        ("What is the average order amount?", "What is the average order amount for that?"),
        ("How many products?", "How many of that product?"),
        ("Which products cost under {x}?", "Do all products cost under {x}?"),
        ("Who is our top seller?", "Who are our top sellers?"),
        ("Who hires {x}?", "Who hires for {x}?"),
        ("Who was paid the most?", "Who paid the most?"),
        ("Average total per day", "Total average per day"),
    ],
)
def test_questions_that_differ(one, other):
    assert normal_form(one, dated=False) != normal_form(other, dated=False)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Who manages {x}?", "who's {x}'s boss"),
        ("Which plan has the lowest price?", "What is the cheapest plan?"),
        ("Tickets that are open", "TICKETS THAT ARE OPEN!"),
        ("Invoices over ${x}", "Could you show us the invoices above {x}"),
    ],
)
def test_questions_that_are_the_same(one, other):
    assert normal_form(one, dated=False) == normal_form(other, dated=False)
