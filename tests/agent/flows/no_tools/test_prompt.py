"""What a model with no tools is shown. Whether that helps is measured by `benchmarks.accuracy`."""

import sqlite3
from contextlib import closing

import pytest
import sqlglot

from agent.flows.no_tools.worked_examples import example_for

FILMS = """
CREATE TABLE studios (studio_id INTEGER PRIMARY KEY, studio_name TEXT, star_id INTEGER REFERENCES films);
CREATE TABLE films (
    film_id INTEGER PRIMARY KEY, title TEXT, is_dubbed TEXT, last_update DATE, added DATE, released DATE,
    studio_id INTEGER REFERENCES studios
);
CREATE TABLE genres (genre_id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE film_genres (
    film_id INTEGER REFERENCES films, genre_id INTEGER REFERENCES genres, PRIMARY KEY (film_id, genre_id)
);
INSERT INTO studios VALUES (1, 'Northlight', 1);
INSERT INTO films (title, is_dubbed, studio_id) VALUES ('Ebb', 'T', 1), ('Flood', 'F', 1), ('Slack Water', 'F', 1),
    ('Neap', 'F', 1), ('Surge', 'T', 1), ('Swell', 'F', 1);
INSERT INTO genres VALUES (1, 'Horror'), (2, 'Comedy');
INSERT INTO film_genres VALUES (1, 1), (1, 2), (2, 1);
"""


@pytest.fixture
def films(converse, tmp_path):
    with closing(sqlite3.connect(tmp_path / "films.sqlite")) as connection:
        connection.executescript(FILMS)
    return converse(tools=False, url=f"sqlite:///{tmp_path}/films.sqlite")


def prompt_for(thread, model, question, sql="SELECT count(*) FROM films"):
    model.say(sql)
    thread.ask(question)
    return [message["content"] for message in model.requests[-1]["messages"]]


def test_a_lookup_gets_no_example_and_is_pointed_to_the_virtual_column(converse, model):
    sql = "SELECT count(*) FROM employees"
    for question in ("Who is the manager of Scyara?", "Who does Scyara report to?", "Who is Scyara's boss?"):
        _, asked = prompt_for(converse(tools=False), model, question, sql)
        assert "Select: employees.manager_name" in asked
    asked = prompt_for(converse(tools=False), model, "Who reports to Gruenberg?", sql)[-1]
    assert "Select:" not in asked and "Who has manager_name = 'Name_A'?" in asked


def test_a_sure_value_is_spelled_as_stored_in_the_question(films, model):
    asked = prompt_for(films, model, "How many films are from Northlite?")[-1]
    assert "Values: studios.studio_name = 'Northlight'\nQuestion: How many films are from 'Northlight'?" in asked


def test_of_two_keys_between_tables_one_with_a_role_must_be_named(films, model):
    assert "star_id =" not in prompt_for(films, model, "How many films has each studio?")[-1]
    assert "studios.star_id = films.film_id" in prompt_for(films, model, "Which film is the star of each studio?")[-1]


def test_what_to_group_by_is_named(films, model):
    asked = prompt_for(films, model, "What is the number of films per studio?")[-1]
    assert "Select and group by: studios.studio_name" in asked
    assert "group by" not in prompt_for(films, model, "Count the films, sorted by title")[-1]


def test_one_word_of_a_typed_name_is_taken_for_the_whole(films, model):
    model.say("SELECT is_dubbed FROM films WHERE title = 'Watter'")
    answer = films.ask("Is Slack Watter dubbed?")
    assert "title = 'Slack Water'" in answer.parts[0].query.sql


def test_flags_and_periods_are_spelled_out(films, model):
    asked = prompt_for(films, model, "How many dubbed films were released in March 2024?")[-1]
    assert "is dubbed: is_dubbed = 'T'" in asked
    assert "in March 2024: films.released >= '2024-03-01' AND films.released < '2024-04-01'" in asked
    assert "January: films.released >= " in prompt_for(films, model, "Which films were released in January?")[-1]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT count(*) FROM films WHERE genre_id IN (SELECT genre_id FROM genres)", [(2,)]),
        ("SELECT studio_name FROM studios WHERE is_dubbed = 'T'", [("Northlight",)]),
        ("SELECT count(*) FROM genres WHERE film_genres.film_id = 1", [(2,)]),
        (
            "SELECT DISTINCT f.film_id FROM films f JOIN film_genres g ON g.film_id = f.film_id ORDER BY film_id",
            [(1,), (2,)],
        ),
        ("SELECT name FROM studios WHERE id = 1", [("Northlight",)]),
        ("SELECT GenreName FROM genres WHERE id = 2", [("Comedy",)]),
        ("SELECT film.is_dubbed FROM films WHERE title = 'Ebb'", [("T",)]),
    ],
)
def test_slips_of_small_models_are_mended_with_no_second_call(films, model, sql, rows):
    model.say(sql)
    answer = films.ask("What about films?")
    assert (list(answer.parts[0].table.rows), len(answer.calls)) == (rows, 1)


@pytest.mark.parametrize(
    ("question", "joins", "shown"),
    [
        ("Which clinics have no nurses?", True, "NOT IN"),
        ("Which clinic has the most nurses?", True, "ORDER BY COUNT(*) DESC"),
        ("Which wards have at least 3 beds?", False, "HAVING"),
        ("Who earns more than the average?", False, "SELECT AVG"),
        ("What is the number of beds per ward?", False, "GROUP BY genre"),
        ("Which are the five oldest wards?", False, "LIMIT 3"),
        ("Show monthly admissions", False, "AS month"),
    ],
)
@pytest.mark.parametrize("dialect", ["sqlite", "mysql", "postgres"])
def test_the_example_has_the_questions_shape(question, joins, shown, dialect):
    example = example_for(question, dialect, joins, date="admitted")
    assert shown in example.sql
    assert all(
        column.name in example.tables for column in sqlglot.parse_one(example.sql, dialect).find_all(sqlglot.exp.Column)
    )
