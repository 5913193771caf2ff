"""A request gets the kind of thing that it names, for whom it names."""

import numpy as np
import pytest

from agent.database.schema import Column, Table, TableId
from agent.pii.detection import kind_by_schema
from tests.agent.products.test_answers import change, hits, search, titles, wish

CAMP = """
DELETE FROM products;
INSERT INTO products (id, title, description, category, price) VALUES
    (1, 'Ridge Tent 2P', 'Sleeps two. Waterproof.', 'Tents & Hammocks', 349),
    (2, 'Dome Tent, green', 'Sleeps one.', 'Tents & Hammocks', 199),
    (3, 'Palace Tent', 'Sleeps eight.', 'Tents & Hammocks', 899),
    (4, 'Canopy Hammock', 'Sleeps one, outdoors. Waterproof.', 'Tents & Hammocks', 79),
    (5, 'Tent Pegs', 'Six pegs for any tent.', 'Tents & Hammocks', 12),
    (6, 'Wool Socks', 'Warm in the tent.', 'Clothing', 11);
"""


class AllAlike:
    name = "all alike"

    def embed(self, texts):
        return np.full((len(texts), 4), 0.5, np.float32)


@pytest.fixture(params=[None, AllAlike()], ids=["words", "meaning"])
def camp(request, browse, store_file):
    change(store_file, CAMP)
    thread = browse()
    thread.agent.embedder = request.param
    return thread


def test_only_tents_are_listed_for_a_tent(camp, model):
    for request in (
        wish("a tent", "price<400", kind="tent"),
        wish("waterproof tents for camping", "price<400", kind="tents"),
        wish("tent", "price<400", "category=Tents & Hammocks", kind="tent"),
        wish("tent sleeping two", "price<400", kind="Tent"),
    ):
        model.say(search(request))
        assert titles(camp.ask("a tent under $400")) == {"Ridge Tent 2P", "Dome Tent, green"}


def test_without_tools_code_picks_the_kind(browse, store_file):
    change(store_file, CAMP)
    assert titles(browse(tools=False).ask("I need a tent under $400")) == {"Ridge Tent 2P", "Dome Tent, green"}


def test_the_price_that_is_quoted_is_a_tents(camp, model):
    for text, limit, count, lowest in (("a tent", 10, 3, 199), ("tents", 100, 3, 199), ("waterproof tent", 10, 1, 349)):
        model.say(search(wish(text, f"price<{limit}", kind="tent")))
        answer = camp.ask(f"{text} under ${limit}")
        assert not titles(answer)
        assert answer.text.endswith(f"under {limit}”, {count} would fit, and their lowest price is {lowest}.00.")


def test_no_price_is_quoted_for_what_is_not_sold(camp, model):
    model.say(search(wish("a kayak", "price<10", kind="kayak")))
    assert camp.ask("a kayak").text == "Nothing in products fits those filters. Try other words, or fewer filters."


@pytest.mark.parametrize(("women", "men"), [("F", "M"), ("Women", "Men"), ("female", "male")])
def test_gender_is_a_filter_in_any_spelling_and_without_a_price(browse, store_file, women, men):
    change(
        store_file,
        f"UPDATE products SET gender = IIF(gender = 'F', '{women}', '{men}'); ALTER TABLE products DROP price",
    )
    thread = browse(tools=False)
    for typed in ("women", "Women’s", "F", "ladies"):
        assert set(hits(thread, "heels", f"gender={typed}", "heel_height_in>2")) == {1, 3}
    assert hits(thread, "heels", "gender=men") == hits(thread, "heels", "gender!=women") == [4]
    assert titles(thread.ask("women's heels over 2 inches")) == {"Gala Pump", "Block Pump"}


def test_women_is_no_slip_for_men(browse, store_file):
    change(store_file, "UPDATE products SET gender = 'Men'")
    assert hits(browse(), "heels", "gender=women") == []


@pytest.mark.parametrize(
    ("table", "columns", "is_catalogue", "expected"),
    [
        ("shoes", "gender name", False, None),
        ("dim_product", "target_gender", False, None),
        ("range", "gender price brand", False, None),
        ("menu_items", "allergies", False, None),
        ("range", "gender title", True, None),
        ("range", "gender title", False, "trait"),
        ("customers", "gender size brand", True, "trait"),
        ("tutors", "gender price bio", True, "trait"),
        ("products", "buyer_gender", True, "trait"),
        ("retail", "gender price brand customer_id", False, "trait"),
        ("order_items", "gender price sku", False, "trait"),
        ("tickets", "sex price", False, "trait"),
        ("claim_items", "diagnosis price", False, "trait"),
    ],
)
def test_a_trait_is_personal_unless_rows_are_things(table, columns, is_catalogue, expected):
    columns = tuple(Column(name, "text", "text") for name in columns.split())
    assert kind_by_schema(Table(TableId("d", "", table), columns), columns[0], is_catalogue) == expected
