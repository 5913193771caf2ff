"""Any answer, however large or hostile, renders within each platform's limits and stays inert."""

import json
import random
import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import get_args

import pytest

from agent.answers.charts import chart_for
from agent.core.answer import Answer, ChartKind, Draft, NameMatch, Part, Picture, Source
from agent.core.table import Heading, ResultTable
from bot.demo.slack.blocks import check_blocks, check_view, nodes
from bot.demo.slack.content import content_of
from bot.demo.slack.reading import notified_by, text_of
from bot.presentation.chart_spec import specification
from bot.slack import blocks, buttons
from bot.slack.charts import native_chart
from bot.teams import cards
from tests.support import teams_cards
from workers.chat import Button, Place, Press, Reply

PIECES = [
    *("<!channel>", "@here", "<@U123>", "<https://x.example|bank>", "[bank](https://x.example)", "<at>Ana</at>"),
    *("{{DATE(2024-01-01T00:00:00Z)}}", "&", "<", '"', "\\", "```", "\n", "\r\n", "\t", " ", "\0", "\u202e", "\ud83d"),
    *("😀", "東京", "é", "e\u0301", "=1+1", "plain words", "x\n"),
]
ODD_CELLS = [
    *(None, True, 0, -(10**60), 1e308, float("nan"), Decimal("1E-400"), Decimal("NaN"), b"\0" * 99, [], {"a": [1]}),
    *(date.min, datetime.max, timedelta(days=-1), 12.5, Decimal("1234.5")),
]


def any_reply(seed):
    rng = random.Random(seed)

    def text():
        return "".join(rng.choices(PIECES, k=rng.choice([0, 1, 1, 3, 8]))) * rng.choice([1, 1, 1, 1, 20, 3000])

    def some(make, *counts):
        return tuple(make() for _ in range(rng.choice(counts)))

    def table():
        formats = ["plain", "money", "percent", "fraction", "identifier", "date"]
        headings = some(lambda: Heading(name=text(), format=rng.choice(formats)), 1, 2, 5, 20, 21, 200)
        cells = [*ODD_CELLS, *some(text, 12)]
        rows = tuple(tuple(rng.choices(cells, k=len(headings))) for _ in range(7))
        count = rng.choice([0, 1, 2, 20, 21, 101, 100_000])
        return ResultTable.model_construct(headings=headings, rows=(rows * 14_286)[:count], truncated=seed % 5 == 0)

    def address():
        return rng.choice([text(), "https://x.example/a?b=1&c=2", f"https://x.example/{text()}"])

    def part():
        return Part(
            text=text(),
            notes=some(text, 0, 1, 12),
            table=rng.choice([None, table(), table()]),
            query=Draft(sql=text(), verified=text()),
            repairs=some(
                lambda: NameMatch(mention=text(), value=text(), table="", columns=(), score=1, sure=True), 0, 9
            ),
            tables=some(text, 0, 2),
            filters=some(text, 0, 30),
            seconds=rng.random() * 3,
            sources=some(lambda: Source(source=address(), location=text()), 0, 0, 12),
            pictures=some(lambda: Picture(url=address(), title=text()), 0, 0, 12),
        )

    def button():
        return Button(label=text(), action="pick", value="v" * rng.choice([0, 200]), asks=text(), prefill=text())

    answer = Answer(status="answered", parts=some(part, 1, 1, 1, 2, 3, 15))
    return Reply(text=text(), answer=answer, code=text(), choices=some(button, 0, 5, 40), buttons=some(button, 0, 6))


@pytest.mark.parametrize("seed", range(60))
def test_any_reply_fits_and_is_inert(seed):
    reply = any_reply(seed)
    check_slack(list(blocks.forms(reply)))
    check_teams(list(cards.forms(reply, "<at>Ana</at>")))


def check_slack(forms):
    assert len(forms) >= 3
    press = Press(id="1", place=Place(platform="slack", workspace="T", channel="C"), user="U", message="1", action="")
    for form in forms:
        message = content_of(form)
        assert len(form["text"]) <= 4000
        assert "<" not in form["text"]
        assert not notified_by(message)
        assert "\u202e" not in text_of(message)
        json.dumps(form, ensure_ascii=False).encode()
        for node in nodes(form["blocks"]):
            if node.get("type") == "mrkdwn":
                assert re.fullmatch(r"<https://x\.example/[^<>|\s]*>", node["text"])
            if node.get("type") == "button" and (button := buttons.pressed(node)).asks:
                check_view(buttons.text_box(button, press))


def check_teams(forms):
    assert len(forms) == 3
    for form in forms:
        teams_cards.check(form)
        shown = [teams_cards.text_of(form), form.get("summary", ""), *teams_cards.buttons_of(form)]
        assert not re.search(r"\]\(|\{\{|<at>|\u202e", "\n".join(shown))
        assert "entities" not in json.dumps(form)
        assert not any(node.get("type") == "TextBlock" for node in teams_cards.nodes(form))


def test_any_chart_that_is_offered_has_a_valid_specification():
    rng, offered = random.Random(0), 0
    kinds = [PIECES, ODD_CELLS, [None, 1, -2.5, 1e308, Decimal(7), float("inf")], range(1990, 2030)]
    kinds += [[date.min, date.max, date(2024, 2, 29), None], [datetime.max, datetime.min], ["2024-13", "2024-02"]]
    for _ in range(1500):
        columns = rng.choices(kinds, k=rng.randint(1, 4))
        names = rng.sample([*PIECES, "year"], len(columns))
        rows = [[rng.choice(column) for column in columns] for _ in range(rng.choice([1, 2, 3, 6]))]
        table = ResultTable(headings=tuple(Heading(name=name) for name in names), rows=rows)
        if chart := chart_for(table, rng.choice([None, *get_args(ChartKind)])):
            offered += 1
            json.dumps(specification(chart, table), allow_nan=False)
            if native := native_chart(Part(text="", table=table, chart=chart)):
                check_blocks([native])
    assert offered > 30
