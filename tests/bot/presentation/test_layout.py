from agent.core.answer import Answer, Draft, NameMatch, Part, Picture, Source
from agent.core.table import Heading, ResultTable
from bot.demo.slack.reading import text_of
from bot.presentation.layout import pages
from bot.slack.blocks import forms
from workers.chat import Button, Reply

SQL = "SELECT manager FROM employees WHERE last_name = 'Sciarra'"


def table(columns, rows, **more):
    headings = tuple(Heading(name=f"unit_price_{at}") for at in range(columns))
    return ResultTable(headings=headings, rows=[[1234.5] * columns] * rows, **more)


def reply(*parts):
    return Reply(answer=Answer(status="answered", parts=parts))


def section(**fields):
    return next(pages(reply(Part(text="It is so.", **fields)), 20)).sections[0]


def test_the_sentence_leads_and_the_repair_and_short_sql_follow():
    repair = NameMatch(mention="Scyara", value="Ismael Sciarra", table="employees", columns=(), score=0.8, sure=True)
    part = Part(
        text="Nancy Gruenberg.",
        notes=("Two people tie.",),
        table=table(1, 1),
        told=True,
        query=Draft(sql=SQL, verified="manager"),
        repairs=(repair, repair),
        tables=("employees",),
        filters=("last name is Sciarra",),
        seconds=0.012,
    )
    assert text_of(next(forms(reply(part)))).split("\n") == [
        "Nancy Gruenberg.",
        "Two people tie.",
        "✓ Verified query: manager · Read “Scyara” as Ismael Sciarra · From employees · Where last name is Sciarra"
        " · 1 row · 12 ms",
        SQL,
    ]


def test_long_sql_is_left_to_its_button_and_then_shown_whole():
    long = " UNION ".join([SQL] * 100)
    assert section(query=Draft(sql=long)).sql == ""
    assert text_of(next(forms(Reply(code=long)))) == long


def test_a_choice_too_long_for_its_button_is_also_written_out():
    labels = [f"{'very ' * 20}{ending}" for ending in ("old", "new")]
    shown = text_of(next(forms(Reply(text="Which?", choices=tuple(Button(label=one, action="a") for one in labels)))))
    assert all(label in shown for label in labels)


def test_what_is_cut_is_counted():
    assert section(table=table(2, 20)).quiet_line == "20 rows"
    assert section(table=table(30, 2)).quiet_line == "2 rows, first 20 of 30 columns (press CSV for all)"
    assert section(table=table(30, 340)).quiet_line == "First 20 of 340 rows, first 20 of 30 columns"
    assert section(table=table(1, 1000, truncated=True)).quiet_line == "First 20 of more than 1,000 rows"
    assert section(table=table(2, 0), filters=("x" * 9000,)).quiet_line.endswith("… · 0 rows")


def test_headings_and_numbers_are_readable_and_one_wide_row_is_turned():
    grid = section(table=table(2, 2)).grid
    assert (grid.headings, grid.rows[0], grid.right) == (["Unit price 0", "Unit price 1"], ["1,234.5"] * 2, [True] * 2)
    assert section(table=table(6, 1)).grid.rows[5] == ["Unit price 5", "1,234.5"]


def test_each_of_several_answers_has_its_table_though_slack_takes_one():
    form = next(forms(reply(Part(text="One.", table=table(1, 2)), Part(text="Two.", table=table(1, 3)))))
    kinds = [block["type"] for block in form["blocks"]]
    assert kinds == ["section", "rich_text", "context", "divider", "section", "table", "context"]


def test_only_plain_web_addresses_become_links_and_pictures():
    addresses = ["https://x.example/a.png", "javascript:alert(1)", "https://x.example/a|bank>", "https://a@x.example/"]
    shown = section(
        sources=tuple(Source(source=address) for address in addresses),
        pictures=tuple(Picture(url=address, title="A") for address in addresses),
    )
    assert [citation.linked for citation in shown.citations] == [True, False, False, False]
    assert [picture.url for picture in shown.pictures] == addresses[:1]
