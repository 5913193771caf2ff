from agent.flows.no_tools.intents import asks_how, chart_asked


def test_a_kind_of_chart_is_not_read_into_a_grouping():
    assert [chart_asked(text) for text in ("sales by area chart", "product line graph", "area chart")] == [
        None,
        None,
        "area",
    ]


def test_asking_how():
    assert all(map(asks_how, ["How did you work that out?", "explain", "how was this calculated", "Show your work"]))
    assert not any(map(asks_how, ["Explain the drop in sales", "How did we do last year?"]))
