import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st


def first(firm, text, role=""):
    mention = firm.link(text, role).mentions[0]
    return mention.text, mention.candidates[0].value, mention.candidates[0].sure


def values(firm, text, role=""):
    return {candidate.value for mention in firm.link(text, role).mentions for candidate in mention.candidates}


FOUND = [
    ("Who is the manager of Scyara?", "Scyara", "Ismael Sciarra", True),
    ("What does Nancy Gruenbreg earn?", "Nancy Gruenbreg", "Nancy Gruenberg", True),
    ("Who is Gietz's boss?", "Gietz", "William Gietz", True),
    ("When was Bill Gietz hired?", "Bill Gietz", "William Gietz", True),
    ("Who manages King, Steven?", "King, Steven", "Steven King", True),
    ("Where does Li Den work?", "Li Den", "Den Li", True),
    ("Where does Bjorn O Connell work?", "Bjorn O Connell", "Bjørn O'Connell", True),
    ("What did Luis Goncalves buy?", "Luis Goncalves", "Luís Gonçalves", True),
    ("Who works in IT Help Desk?", "IT Help Desk", "IT Helpdesk", True),
    ("How many people work in Purchsing?", "Purchsing", "Purchasing", True),
    ("What is the price of ACDC?", "ACDC", "AC/DC", True),
    ("What is the price of Greenday?", "Greenday", "Green Day", True),
    ("How much is U2?", "U2", "U2", True),
    ("How much is C++?", "C++", "C++", True),
    ("Who made Atomic Bomb?", "Atomic Bomb", "How To Dismantle An Atomic Bomb", False),
    ("Which customers are in the Big Apple?", "Big Apple", "New York", True),
    ("Где работает Ивонова?", "Ивонова", "Ольга Иванова", True),
    ("Where does Olga Ivanova work?", "Olga Ivanova", "Ольга Иванова", True),
    ("王伟在哪里", "王伟", "王伟", True),
    ("Who lives in Irland?", "Irland", "Ireland", True),
    ("Who lives in the United States?", "United States", "USA", True),
    ("What does King earn?", "King", "Janette King", False),
    ('What does "Scyara" earn?', "Scyara", "Ismael Sciarra", False),
]


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(("question", "typed", "value", "sure"), FOUND)
def test_finds_the_value_in_any_case(firm, case, question, typed, value, sure):
    assert first(firm, case(question)) == (case(typed), value, sure)


@pytest.mark.parametrize(
    "question",
    ["How many employees are there?", "who has been here the longest", "how long will it take", "show us", "", "?!"],
)
def test_a_question_with_no_name_mentions_nothing(firm, question):
    assert firm.link(question).mentions == ()


@pytest.mark.parametrize(
    "question", ["Who lives in Iceland?", "What does Maria Gietz earn?", "what does ben harris earn"]
)
def test_a_name_that_is_not_there_is_never_sure(firm, question):
    assert not any(candidate.sure for mention in firm.link(question).mentions for candidate in mention.candidates)


@pytest.mark.parametrize(
    ("question", "typed"),
    [
        ("What does Nancy Thornton earn?", ["Nancy"]),
        ("compare harris, okafor and pruitt", ["harris", "okafor", "pruitt"]),
        ("what does long earn", ["long"]),
        ("who is will's boss", ["will"]),
        ("where is will long", ["will long"]),
    ],
)
def test_every_exact_word_of_a_persons_name_is_recognised(firm, question, typed):
    assert sorted(mention.text for mention in firm.link(question).mentions) == typed


def test_an_initial_belongs_to_the_surname_after_it(firm):
    assert first(firm, "What does S. King earn?") == ("S. King", "Steven King", False)


def test_a_sound_alike_does_not_stop_a_nearer_value_from_being_sure(make_firm):
    firm = make_firm("CREATE TABLE places (name TEXT); INSERT INTO places VALUES ('Ireland'), ('Orlando'), ('Poland')")
    assert first(firm, "Who is in Irland?") == ("Irland", "Ireland", True)


def test_another_name_for_a_country_is_not_sure_when_a_person_has_it(make_firm):
    firm = make_firm(
        "CREATE TABLE people (first_name TEXT, last_name TEXT, country TEXT);"
        "INSERT INTO people VALUES ('Tom', 'Holland', 'Netherlands')"
    )
    [mention] = firm.link("What about Holland?").mentions
    assert {(one.value, one.sure) for one in mention.candidates} == {("Netherlands", False), ("Tom Holland", False)}


def test_a_word_of_the_schema_is_no_part_or_slip_of_a_value(make_firm):
    firm = make_firm(
        "CREATE TABLE rivers (name TEXT); INSERT INTO rivers VALUES ('Nile River'), ('Rivera'), ('Rhine');"
    )
    assert firm.link("Which River is the longest?").mentions == ()
    assert first(firm, "How long is the Nile River?") == ("Nile River", "Nile River", True)


def test_a_code_that_repair_would_leave_is_not_sure(make_firm):
    firm = make_firm("CREATE TABLE stocks (ticker TEXT); INSERT INTO stocks VALUES ('Zorblat'), ('Quimby')")
    assert first(firm, "What is Zorblta worth?") == ("Zorblta", "Zorblat", False)
    assert [(one.value, one.sure) for one in firm.search("Zorblta")] == [("Zorblat", False)]


def test_keys_prose_and_secrets_are_not_indexed(firm):
    assert values(firm, "Swordfish, AB-101, a Rambling Account, or ng@example.com") == set()


def test_hidden_columns_give_no_candidates(firm):
    assert values(firm, "Is Scyara in Dublin, Ireland?", "outsider") == {"Ireland"}


def test_row_filters_apply_before_anything_is_called_sure(firm):
    assert values(firm, "What does Gietz earn?", "oslo") == set()
    assert first(firm, "What does King earn?", "oslo") == ("King", "Janette King", True)
    assert firm.search("Steven King", "oslo")[0].value == "Janette King"


def test_a_han_name_that_only_sounds_the_same_is_not_sure(firm):
    assert not any(candidate.sure for candidate in firm.search("王薇"))


@settings(max_examples=150)
@given(st.lists(st.one_of(st.text(max_size=8), st.sampled_from(["King", "O'Connell's", " ", "王", "the", '"']))))
def test_any_text_gives_mentions_that_lie_in_it_and_do_not_overlap(firm, pieces):
    text = " ".join(pieces)
    mentions = sorted(firm.link(text).mentions, key=lambda mention: mention.start)
    assert all(text[one.start : one.end] == one.text and 0 < len(one.candidates) <= 5 for one in mentions)
    assert all(one.end <= other.start for one, other in pairwise(mentions))
    assert len(firm.search(text)) <= 5


def test_a_person_is_found_among_many_who_share_each_word(make_firm, weaviate_settings):
    generator = random.Random(3)
    made_up = {"".join(generator.choices("bdfglmnprstaeiou", k=7)).title() for _ in range(500)}
    people = [("John", name) for name in made_up] + [(name, "Petersen") for name in made_up] + [("John", "Petersen")]
    firm = make_firm(
        "CREATE TABLE people (id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT);"
        f"INSERT INTO people (first_name, last_name) VALUES {', '.join(map(repr, people))}",
        weaviate=weaviate_settings,
    )
    assert first(firm, "Where is Jonh Petresen?") == ("Jonh Petresen", "John Petersen", True)
    assert firm.search("petersen john")[0].value == "John Petersen"


def test_both_indexes_rank_alike(firm, make_firm, weaviate_settings):
    other = make_firm(weaviate=weaviate_settings, synonyms={"New York": ["Big Apple"]})
    for question, *_ in FOUND:
        assert other.link(question) == firm.link(question)
