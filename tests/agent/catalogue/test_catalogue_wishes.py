from random import Random

from agent.catalogue.tool import SearchCatalogue
from agent.inquiry import Inquiry
from agent.question import Question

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
    guess = SearchCatalogue.guess(Inquiry(Question(text=text), agent))
    return guess and [
        {f"{each.field}{each.op}{'|'.join(each.values)}" for each in request.filters} for request in guess[1].requests
    ]


def test_limits_are_read_from_plain_words(browse):
    agent = browse().agent
    assert {text: read(agent, text) for text in READ} == READ


def test_other_questions_and_limits_that_are_not_understood_are_left_to_sql(browse):
    agent = browse().agent
    assert [text for text in FOR_SQL if read(agent, text)] == []


def test_whatever_is_read_can_be_searched(browse):
    agent, chance = browse().agent, Random(3)
    words = [*" ".join(READ).split(), "'", '"', "{x}", "%", "size", "-", ";", "٣", "9" * 30]
    used = 0
    for _ in range(300):
        inquiry = Inquiry(Question(text="I need " + " ".join(chance.choices(words, k=chance.randint(1, 7)))), agent)
        if guess := SearchCatalogue.guess(inquiry):
            assert all(part.text for part in guess[1].use(inquiry).parts)
            used += 1
    assert used > 10
