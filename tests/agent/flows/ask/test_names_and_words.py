"""People are told apart, masked or not, and ordinary words are not taken for names."""

import pytest

from agent.database.rights import UNRESTRICTED
from tests.support.scripted_model import answer, tool

HOURS = "SELECT sum(hours) AS hours FROM lessons JOIN instructors USING (instructor_id) WHERE name = '{}'"
METRICS = {"hours": {"sql": "SELECT sum(hours) FROM lessons"}}


@pytest.fixture(scope="module")
def url(scratch):
    database = scratch("sqlite")
    database.execute(
        "CREATE TABLE instructors (instructor_id INTEGER PRIMARY KEY, name TEXT, town TEXT)",
        "CREATE TABLE customers (customer_id INTEGER PRIMARY KEY, name TEXT)",
        "CREATE TABLE lessons (instructor_id INTEGER REFERENCES instructors, hours INTEGER, held_on DATE)",
        """INSERT INTO instructors VALUES (1, 'David Holt', 'Hull'), (2, 'David Holt', 'York'),
            (3, 'Joan Learner', 'York'), (4, 'Mary Okafor', 'Marsh'), (5, 'Eve March', 'Spring Vale'),
            (6, 'Ian Voss', 'Corn Hall')""",
        "INSERT INTO customers VALUES (1, 'Zentrix Haulage'), (2, 'Bluepeak Freight'), (3, 'Orbital Couriers')",
        "INSERT INTO lessons VALUES (1, 5, '2024-05-02'), (2, 6, '2024-05-03'), (3, 8, NULL), (4, 1, NULL)",
    )
    return database.url


@pytest.fixture(params=[[], ["instructors.name"], ["instructors"]], ids=["masked", "column", "table"])
def school(converse, url, request):
    return converse(databases={"school": {"url": url, "not_personal": request.param}}, metrics=METRICS)


def test_a_shared_name_is_asked_about(school, model):
    model.say(answer(HOURS.format("David Holt"), "{hours} hours."))
    assert school.ask("Hours of David Holt?").text.startswith("2 people in instructors are called “David Holt”.")


def test_another_filter_tells_namesakes_apart_within_a_period(school, model):
    where = [{"dimension": "name", "values": ["David Holt"]}, {"dimension": "town", "values": ["York"]}]
    model.say(tool("query_metrics", metrics=["hours"], where=where, during="May 2024"), "{hours} hours.")
    assert school.ask("Hours of David Holt of York in May 2024?").text == "6 hours."


def test_one_person_is_not_taken_for_another(school, model):
    model.say(*[answer(HOURS.format("John Learner"), "{hours} hours.")] * 2)
    assert school.ask("Hours of John Learner?").status == "clarify"


def test_a_metric_by_name_is_sliced_again_by_the_key(school, model):
    def by(*dimensions):
        return tool("query_metrics", metrics=["hours"], by=dimensions, limit=1, says="At most {hours[1]}.")

    model.say(by("instructor.name"), by("instructor.name", "instructor_id"))
    [part] = school.ask("Who taught most?").parts
    assert "Slice by instructor_id too" in model.requests[1]["messages"][-1]["content"]
    assert (part.table.rows, "share a name" in str(part.notes)) == ((("Joan Learner", 3, 8),), False)


def test_the_reader_is_told_if_namesakes_stay_added_up(school, model):
    sql = "SELECT name, sum(hours) AS hours FROM lessons JOIN instructors USING (instructor_id) GROUP BY name"
    model.say(*[answer(sql, "Hours by instructor.")] * 2)
    assert "Some instructors share a name" in school.ask("Hours by instructor?").parts[0].notes[0]


def test_released_names_reach_the_model_and_only_those_of_people_count_as_people(converse, model, url):
    thread = converse(databases={"school": {"url": url, "not_personal": ["instructors.name", "customers.name"]}})
    model.say(answer(HOURS.format("Mary Okafor"), "{hours}."))
    thread.ask("Hours of Mary Okafor?")
    assert "Hours of Mary Okafor?" in model.requests[0]["messages"][-1]["content"]
    resources = thread.agent
    tables = resources.databases["school"].schema(UNRESTRICTED).tables
    assert [table.id.name for table in tables if resources.names.person_columns(table.id)] == ["instructors"]
    assert not resources.names.personal_words(["Mary Okafor was late."])


@pytest.mark.parametrize(
    ("terms", "question", "is_sent"),
    [
        ({}, "how many lessons has a learner had?", False),
        ({"pupil": {"means": "Who is taught", "synonyms": ["learner"]}}, "how many lessons has a learner had?", True),
        ({"learner": "Who is taught"}, "how many lessons have learners had?", True),
        ({"learner": "Who is taught"}, "how many lessons has Mrs Learner given?", False),
    ],
)
def test_a_term_of_the_company_is_a_name_only_where_it_is_used_as_one(converse, model, url, terms, question, is_sent):
    model.say(answer("SELECT count(*) AS n FROM lessons", "{n}."))
    converse(url=url, terms=terms).ask(question)
    assert (question in model.requests[0]["messages"][-1]["content"]) == is_sent


@pytest.mark.parametrize(
    ("question", "hint", "is_given"),
    [
        ("How many lessons were there in March?", "Marsh", False),
        ("How many lessons were there in Marssh?", "Marsh", True),
        ("How many lessons were there in Spring?", "Spring Vale", True),
    ],
)
def test_a_month_is_no_slip_for_a_stored_value(converse, model, url, question, hint, is_given):
    model.say(answer("SELECT count(*) AS n FROM lessons", "{n}."))
    converse(url=url).ask(question)
    assert (f"'{hint}'" in model.requests[0]["messages"][-1]["content"]) == is_given


@pytest.mark.parametrize(
    ("question", "is_sent"),
    [
        ("How many lessons by the end of March?", True),
        ("How many lessons on the 3rd of March?", True),
        ("How many lessons had the pupils of March?", False),
    ],
)
def test_a_part_of_a_month_is_nobody(converse, model, url, question, is_sent):
    model.say(answer("SELECT count(*) AS n FROM lessons", "{n}."))
    converse(url=url).ask(question)
    assert (question in model.requests[0]["messages"][-1]["content"]) == is_sent


@pytest.mark.parametrize(
    ("question", "read"), [("Did lessons at Corn fall?", {"Corn"}), ("Lessons at Corn hal?", {"Corn hal"})]
)
def test_the_verb_after_a_name_is_not_a_part_of_it(converse, model, url, question, read):
    model.say(answer("SELECT count(*) AS n FROM instructors WHERE town = 'Corn Hall'", "{n}."))
    assert {each.mention for each in converse(url=url).ask(question).parts[0].repairs} == read


@pytest.mark.parametrize(
    ("shown", "question", "is_told"),
    [
        ("CASE town WHEN 'Hull' THEN 'East' WHEN 'Ripon' THEN 'North' END", "Regions?", False),
        ("CASE WHEN town = 'Hull' THEN 'East' WHEN town = 'Ripon' THEN 'North' END", "Regions?", False),
        ("CASE town WHEN 'Hull' THEN 'East' WHEN 'Ripon' THEN 'North' END", "Hull or Ripon?", True),
        ("CASE town WHEN 'Thirsk' THEN 'East' WHEN 'Ripon' THEN 'North' END", "Regions?", True),
        ("CASE town WHEN 'Hull' THEN 1 WHEN 'Ripon' THEN 2 END", "Regions?", True),
    ],
)
def test_a_label_for_a_value_that_no_row_has_is_no_news(converse, model, url, shown, question, is_told):
    model.say(*[answer(f"SELECT {shown} AS region FROM instructors", "The regions.")] * 2)
    part = converse(url=url).ask(question).parts[0]
    assert ("Ripon" in f"{part.text} {part.notes}") == is_told
