from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.answers.checks import check_figures, check_foresight
from agent.answers.references import Resolver, Unfit, Unforeseen
from agent.answers.sentences import fill
from agent.answers.typed_figures import Known
from agent.core.answer import Draft
from agent.core.evidence import Evidence
from agent.core.table import Heading, ResultTable


def result(rows, /, *, truncated=False, ordered=True, **formats):
    headings = tuple(Heading(name=name, format=form) for name, form in formats.items())
    return Evidence(Draft(sql=""), ResultTable(headings=headings, rows=rows, truncated=truncated), ordered=ordered)


SALES = result(
    [("Germany", Decimal(410), 7), ("France", Decimal(390), 5), ("Ireland", Decimal(200), 5)],
    country="plain",
    revenue="money",
    orders="plain",
)
CHANGE = result([(-0.0559, 1, None)], change="fraction", n="plain", missing="plain")
KNOWN = Known(
    prose=("Which 3 countries had over 5000 orders in Q4?", "NRR: MRR from accounts that paid 12 months earlier"),
    names=frozenset({"Boeing 747", "11"}),
    days=frozenset({date(2026, 11, 1), date(2026, 11, 30)}),
    counts=frozenset({3}),
)


def posted(template, evidence=SALES, known=KNOWN, **others):
    results = {**others, "r9": evidence}
    sentence = fill(template, Resolver(results, ["r9"], factors={Decimal(12)}))
    check_figures(sentence, known, results)
    return sentence.text


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{country[1]} leads with {revenue[1]/sum(revenue)}%.", "Germany leads with 41%."),
        ("{100*revenue[1]/sum(revenue)}%", "41%"),
        ("France had {revenue['france']}, {revenue[1]-revenue[2]} less.", "France had 390.00, 20.00 less."),
        ("The top two make {sum(revenue[1:2])/sum(revenue):%}.", "The top two make 80%."),
        ("{rows} countries: {list(country,'und')}.", "3 countries: Germany, France und Ireland."),
        ("{country[-1]} has {orders[-1]} {orders[-1]|plural:order/orders}.", "Ireland has 5 orders."),
        ("${revenue[1]*12} a year, or {revenue[1]/orders[1]} an order", "$4,920.00 a year, or 58.57 an order"),
        ("It {revenue[2]/revenue[1]-1|sign:rose/fell} by {revenue[2]/revenue[1] - 1}%", "It fell by 4.88%"),
        ("{avg(orders)} {min(orders)} {max(orders)}", "5.67 5 7"),
        ("France trails Germany by {revenue[1]-revenue[2]}.", "France trails Germany by 20.00."),
        ("{revenue[1]} for Germany and {revenue[2]} for France", "410.00 for Germany and 390.00 for France"),
    ],
)
def test_code_fills_in_cells_and_does_the_arithmetic(template, text):
    assert posted(template) == text


def test_another_result_is_named():
    assert posted("{r1.n} and {r1.rows} and {rows}", r1=CHANGE) == "1 and 1 and 3"
    with pytest.raises(Unfit, match="no column"):
        posted("{n}", r1=CHANGE)


def test_a_column_may_have_any_name():
    odd = result([(1, 2, 3, 4)], **{"class": "plain", "count(*)": "plain", "unit price": "plain", "rows": "plain"})
    assert posted("{class} {count(*)} {unit price} {unit_price[1]+count[1]} {rows}", odd) == "1 2 3 5 4"


@pytest.mark.parametrize(
    "words",
    [
        "from accounts that paid 12 months earlier",
        "over 5,000 orders",
        "with over $5000 orders",
        "in Q4 of FY27",
        "in November 2026",
        "from 1 to 30 November",
        "am 1. November und del 1 al 30 de noviembre",
        "since 2026-11-01",
        "2026年11月",
        "for the Boeing 747",
        "all three",
    ],
)
def test_numbers_of_the_question_the_glossary_and_the_period_may_be_typed(words):
    assert posted(words) == words


@pytest.mark.parametrize(
    "template",
    [
        "Churn was 11%",
        "Churn was 11",
        "Churn was 12%",
        "We lost 12 customers",
        "We made $2026",
        "Revenue was 410.00",
        "about 0.4k",
        "USD410",
        "Seven orders",
        "٤١٠ orders",
        "since 2026-11-02",
        "on 2 November",
        "{orders[1]|plural:one order/70 orders}",
        "{11}",
        "{revenue[1]*0+11}",
        "{revenue[1]+11}",
        "{-revenue[1]}",
        "It {revenue[2]-revenue[1]|sign:moved/moved} by {revenue[2]-revenue[1]}",
        "{revenue[1]|sign:-/+}{revenue[1]}",
        "{0-revenue[1]}",
        "{abs(revenue[1])}",
        "-{revenue[1]}",
        "{revenue[1]}M",
        "{orders[1]}0",
        "{orders[1]}%",
        "{revenue[4]}",
        "{revenue}",
        "{__import__('os')}",
        "{revenue[1]",
        "France had {revenue[1]}.",
        "France had {revenue[2]}, and France {revenue[1]}.",
        "France and Germany had {revenue[1]} and {revenue[2]}.",
        "{country[2]} had {revenue[1]}.",
        "France had {revenue[1]} and Germany {revenue[2]}.",
        "{revenue[2]} for Germany, and {revenue[1]} for France.",
    ],
)
def test_a_figure_that_is_not_its_cell_is_turned_down(template):
    with pytest.raises(Unfit):
        posted(template)


def test_a_cut_result_has_no_total_and_no_last_row():
    cut = result([(1,), (2,)], truncated=True, n="plain")
    assert posted("{n[2]}", cut) == "2"
    for template in ("{sum(n)}", "{rows}", "{n[-1]}"):
        with pytest.raises(Unfit, match="cut"):
            posted(template, cut)


@pytest.mark.parametrize(
    ("template", "evidence"),
    [
        ("Sales rose by {change}.", CHANGE),
        ("{n} people work here.", CHANGE),
        ("It is {missing}.", CHANGE),
        ("We stock hacksaws.", SALES),
        ("{country[-1]} has the fewest, {orders[-1]}.", SALES),
        ("{name[1]} leads.", result([("a", 2), ("b", 2)], name="plain", n="plain")),
        ("{name[1]} leads.", result([("a", 2), ("b", 1)], ordered=False, name="plain", n="plain")),
    ],
)
def test_a_sentence_that_came_before_its_result_must_suit_it(template, evidence):
    with pytest.raises(Unforeseen):
        check_foresight(fill(template, Resolver({"r": evidence}, ["r"])), {"r": evidence})


@given(st.text(min_size=1, max_size=150).map(str.strip).filter(bool))
def test_a_value_is_never_read_as_a_reference(value):
    evidence = result([(value + "{b}", "x")], a="plain", b="plain")
    assert fill("<{a}>", Resolver({"r": evidence}, ["r"])).text == f"<{value}{{b}}>"


_PIECES = [
    *"{}{}[]():|/*+-$%,.' 012",
    "a",
    "b",
    "r.",
    "rows",
    "sum",
    "list",
    "sign:",
    "if:",
    "plural:",
    "1e999",
    "None",
]


@given(
    st.lists(st.sampled_from(_PIECES), max_size=12).map("".join),
    st.lists(st.one_of(st.none(), st.floats(), st.integers(), st.booleans(), st.text(max_size=3)), max_size=3),
)
def test_any_sentence_is_filled_or_turned_down(inside, cells):
    evidence = result([(cell, 0) for cell in cells], a="plain", b="plain")
    for template in (inside, f"{{{inside}}}", f"{{a[1]{inside}}}", f"{{sum(a[{inside}])}}"):
        try:
            assert isinstance(posted(template, evidence), str)
        except Unfit as unfit:
            assert str(unfit)


@pytest.mark.parametrize(
    ("stored", "written"),
    [("NA", "NA"), ("paid_search", "paid search"), ("Mid Market", "mid-market"), ("Walk-in", "Walk-ins")],
)
def test_a_row_is_known_by_its_name_as_people_write_it(stored, written):
    regions = result([(stored, 61), ("EMEA", 44)], region="plain", n="plain")
    assert (
        posted(f"{written} has {{n[1]}}, then EMEA with {{n[2]}}.", regions) == f"{written} has 61, then EMEA with 44."
    )
    with pytest.raises(Unfit, match="another row"):
        posted(f"{written} has {{n[2]}}.", regions)


def test_a_small_word_is_not_the_code_that_it_spells():
    countries = result([("US", 61), ("DE", 44)], country="plain", n="plain")
    assert posted("It brought us {n[2]}.", countries) == "It brought us 44."


def test_a_list_names_a_repeated_text_once_and_keeps_every_figure():
    plans = result([("Team", 5), ("Solo", 5), ("Team", 7)], plan="plain", seats="plain")
    assert posted("{list(plan,'and')}", plans) == "Team (×2) and Solo"
    assert posted("{list(seats,'and')}", plans) == "5, 5 and 7"


def test_a_figure_that_every_row_has_may_stand_beside_any_of_them():
    evidence = result([("North", 5), ("South", 5)], region="plain", orders="plain")
    assert posted("Each has {orders[1]}, South too.", evidence) == "Each has 5, South too."


@pytest.mark.parametrize("stored", [date.fromisoformat, str])
def test_the_first_and_last_of_some_dates(stored):
    days = result([(stored(day),) for day in ("2026-03-09", "2025-11-30", "2026-01-02")], opened="date")
    assert posted("{min(opened)} to {max(opened)}", days) == posted("{opened[2]} to {opened[1]}", days)


def test_a_figure_in_brackets_belongs_to_the_words_before_it():
    assert posted("Next come the French ({revenue[2]}) and Ireland ({revenue[3]}).") == (
        "Next come the French (390.00) and Ireland (200.00)."
    )


@pytest.mark.parametrize(
    "template",
    [
        "Ireland ({revenue[2]}) and France ({revenue[3]}).",
        "{revenue[2]} came from Ireland ({orders[3]}).",
        "Germany has {revenue[1]} and Ireland {revenue[2]}.",
    ],
)
def test_the_writer_is_told_which_figure_is_misplaced(template):
    with pytest.raises(Unfit, match=r"^\{revenue\[2\]\} stands beside the name of another row"):
        posted(template)


@pytest.mark.parametrize(
    ("currency", "written", "text"),
    [
        ("USD", "${n}", "$5.00"),
        ("USD", "{n} USD", "$5.00"),
        ("USD", "USD {n}", "$5.00"),
        ("CHF", "CHF {n}", "CHF5.00"),
        ("INR", "₹{n}", "₹5.00"),
        ("CAD", "CA${n}", "CA$5.00"),
    ],
)
def test_a_currency_is_never_doubled(currency, written, text):
    table = ResultTable(headings=(Heading(name="n", format="money", currency=currency),), rows=((5,),))
    assert posted(f"It is {written} now.", Evidence(Draft(sql=""), table)) == f"It is {text} now."
