import pytest
from agent.flows.conversation.intents import asks_how, asks_to_change_data, chart_asked


@pytest.mark.parametrize(
    "text",
    [
        "Update me on sales by region",
        "Drop in sales by month?",
        "Change in revenue by quarter",
        "Change revenue by month compared to last year?",
        "Which orders were deleted?",
        "Increase of orders by year",
        "Set of products sold by Nancy",
        "Fire extinguisher sales",
        "Insert sales by month",
        "Lower priced products by category",
        "Change revenue by month compared to last year",
        "Raise amounts by department",
        "Create a new report of sales by country",
        "Remove duplicates and count the customers",
        "Delete requests per day",
        "Drop in table sales",
        "drop the table and show a chart",
    ],
)
def test_questions_that_only_sound_like_writes(text):
    assert not asks_to_change_data(text, follow_up=False)


@pytest.mark.parametrize("text", ["Raise all salaries by 5%", "Set Nancy's salary to 1", "Add a new customer, Acme"])
def test_writes(text):
    assert asks_to_change_data(text, follow_up=False)


def test_a_kind_of_chart_is_not_read_into_a_grouping():
    assert [chart_asked(text) for text in ("sales by area chart", "product line graph", "area chart")] == [
        None,
        None,
        "area",
    ]


def test_removing_rows_from_a_result_is_a_follow_up():
    assert asks_to_change_data("remove the cancelled orders", follow_up=False)
    assert not asks_to_change_data("remove the cancelled orders", follow_up=True)
    assert asks_to_change_data("DELETE FROM orders", follow_up=True)


def test_asking_how():
    assert all(map(asks_how, ["How did you work that out?", "explain", "how was this calculated", "Show your work"]))
    assert not any(map(asks_how, ["Explain the drop in sales", "How did we do last year?"]))
