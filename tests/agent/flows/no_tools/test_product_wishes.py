import sqlite3
from contextlib import closing
from random import Random

from agent.core.question import Question
from agent.flows.context import RunContext
from agent.flows.no_tools.products.requests import requests_in
from agent.flows.products.search import search_products

READ = {
    "Women’s heels over 2 inches": [{"category=Heels", "gender=F", "heel_height_in>2"}],
    "heels with heel height above 2.5, in stock": [{"category=Heels", "heel_height_in>2.5", "stock>0"}],
    "something light for running, under $60": [{"price<60"}],
    "boots for men between 100 and $1,200.50": [{"category=Boots", "gender=M", "price>=100", "price<=1,200.50"}],
    "a rain jacket, no more than 60 dollars": [{"category=Jackets", "price<=60"}],
    "jackets $40-$60 in size medium": [{"category=Jackets", "price>=40", "price<=60", "sizes=M"}],
    "Do you have red or black pumps for €90 or less?": [{"colour=Red|Black", "price<=90"}],
    "Which boots would you recommend for rain?": [{"category=Boots"}],
    "What do you have for running under 30?": [{"price<30"}],
    "Show me something for the office in black": [{"colour=Black"}],
    "I need heels, but not black": [{"category=Heels", "colour!=Black"}],
    "looking for heels to go with a black jacket": [{"category=Heels"}],
    "Can I get a rain jacket under $70?": [{"category=Jackets", "price<70"}],
    "What's a good jacket for running?": [{"category=Jackets"}],
    "I need a kayak under $500": [{"price<500"}],
    "a light shell for men below $65": [{"gender=M", "price<65"}],
    "I want red heels and a jacket under $60": [{"category=Heels", "colour=Red"}, {"category=Jackets", "price<60"}],
}
FOR_SQL = [
    "How many heels are under $100?",
    "Average price of jackets",
    "Which products cost more than $100?",
    "Show me orders over $100",
    "I need the orders for red heels",
    "What is the price of the Gala Pump?",
    "Show me the best selling boots",
    "jackets sold last month",
    "I need a day off",
    "Show me the products",
    "Show me the stock of jackets by colour",
    "Is the Storm Jacket in stock?",
    "heels under 5 cm",
    "jackets from 2023",
]


def read(agent, text):
    guess = requests_in(RunContext(Question(text=text), agent), text)
    return guess and [
        {f"{each.field}{each.op}{'|'.join(each.values)}" for each in request.filters} for request in guess[1]
    ]


def test_limits_are_read_from_plain_words(browse):
    agent = browse().agent
    assert {text: read(agent, text) for text in READ} == READ


def test_other_questions_and_limits_that_are_not_understood_are_left_to_sql(browse):
    agent = browse().agent
    assert [text for text in FOR_SQL if read(agent, text)] == []


def test_brands_and_materials_are_limits_and_a_sleeping_bag_is_no_bag(browse, store_file):
    with closing(sqlite3.connect(store_file)) as connection:
        connection.executescript(
            """ALTER TABLE products ADD brand TEXT; ALTER TABLE products ADD material TEXT;
            INSERT INTO products (title, category, brand, material) VALUES
                ('Ember Sleeping Bag', 'Camping', 'North Peak', 'Wool; Nylon'), ('Dry Bag', 'Bags', 'On', 'Nylon')"""
        )
    expected = {
        "I need a sleeping bag made of wool": [{"material=Wool"}],
        "I need a North Peak jacket": [{"brand=North Peak", "category=Jackets"}],
        "I need a dry bag for running on trails": [{"category=Bags"}],
        "Show me camping products": [{"category=Camping"}],
    }
    agent = browse().agent
    assert {text: read(agent, text) for text in expected} == expected


def test_a_follow_up_to_a_query_is_left_to_sql(browse, model):
    thread = browse(tools=False)
    model.say(*["SELECT count(*) AS n FROM orders"] * 3)
    for text in ("How many heels were sold?", "What about jackets?", "only black boots"):
        assert thread.ask(text).calls
    assert not thread.ask("Now show me leather boots").calls


def test_whatever_is_read_can_be_searched(browse):
    agent, chance = browse().agent, Random(3)
    words = [*" ".join(READ).split(), "'", '"', "{x}", "%", "size", "-", ";", "٣", "9" * 30]
    used = 0
    for _ in range(300):
        ctx = RunContext(Question(text="I need " + " ".join(chance.choices(words, k=chance.randint(1, 7)))), agent)
        if guess := requests_in(ctx, ctx.question.text):
            assert all(part.text for part in search_products(ctx, guess[1]).parts)
            used += 1
    assert used > 10
